"""A whole discriminant analysis: everything that the report shows. Its words are in `reporting`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.categories import number_positions
from gausskit.data.labels import shown_order
from gausskit.data.sample import Sample, merge_samples, sample_capacity
from gausskit.data.schema import Schema
from gausskit.data.source import Source
from gausskit.data.spelling import typing_of
from gausskit.features.feature_map import IDENTITY
from gausskit.features.indicators import numbers_alone
from gausskit.fitting.method import Method
from gausskit.linalg.medians import class_medians, usual_distances
from gausskit.linalg.scatter import ClassScatter, PooledScatter
from gausskit.messages import distinct
from gausskit.model.discriminant import Discriminant
from gausskit.model.estimate import Basis
from gausskit.model.levels import level_counts
from gausskit.stats.atypical import typicality_of_rows
from gausskit.stats.box import box_m
from gausskit.stats.normality import normality
from gausskit.stats.selection import Selection, stepwise
from gausskit.stats.separation import f_tests, wilks
from gausskit.stats.shares import LevelCounts
from gausskit.stats.study import Study
from gausskit.stats.table import Table, TestResult
from gausskit.types import Floats, Indices, Mask
from gausskit.validation.comparison import Comparison
from gausskit.validation.holding_out import LeftOut, hold_out
from gausskit.validation.unavailable import Unavailable, attempt

_MOST_ROWS = 10_000
"""Rows on which models are judged. They give an error rate a standard error of at most 0.005."""

_LEAST_ROWS = 500
"""However wide the data. Fewer would tell the models apart only by chance."""

_MOST_CLASSES = 200
"""With more, the page could not be read, and the target is probably a measurement."""

_COUNT_DECIMALS = 6
"""A count that comes from a mean is whole but for rounding."""

_NEARLY_ALL = 0.95
"""With this many cases for each row, a p-value is hardly changed."""

_FAMILY_LEVEL = 0.05
"""The chance of any false finding among a set of tests, by Bonferroni's rule."""


def is_clear(p_values: Floats) -> Mask:
    """Which of these tests are significant, allowing for how many there are."""
    return p_values < _FAMILY_LEVEL / len(p_values)


@dataclass(frozen=True)
class Analysis:
    """Models are fitted to all of `source`, and judged on `sample`: every row, unless they are many."""

    source: Source
    models: Comparison
    repeated: float
    """The share of the rows that repeat an earlier one."""
    study: Study | Unavailable

    @classmethod
    def of(cls, source: Source) -> Analysis:
        source = source.numbered()
        drawn = source.reduce(_sample, merge_samples)
        if len(drawn.classes) > _MOST_CLASSES:
            raise ValueError(
                f"A report takes at most {_MOST_CLASSES} classes, and there are {len(drawn.classes):,}. "
                "Check that the target is not a measurement."
            )
        if source.labels_are_text:
            typing = typing_of(drawn.classes)
            drawn = drawn.relabelled(typing(drawn.classes))
            source = source.typed(typing)
        source = drawn.batch() if drawn.whole else source
        models = Comparison.of(source, drawn)
        repeated = 1 - len(models.panel.sample.codes) / len(drawn.codes)
        return cls(source, models, repeated, attempt(lambda: Study.from_source(source, PooledScatter)))

    @property
    def sample(self) -> Sample:
        return self.models.panel.sample

    @property
    def basis(self) -> Basis:
        return self.models.panel.basis

    @property
    def has_independent_rows(self) -> bool:
        """As the tests assume. A few copies do them no harm."""
        return self.basis.n_cases >= _NEARLY_ALL * float(self.sample.weights.sum())

    @property
    def model(self) -> Discriminant:
        """LDA, by which the data is described."""
        return self.models.lda.fitted.model

    @property
    def schema(self) -> Schema:
        return self.models.lda.fitted.schema

    @cached_property
    def numbers(self) -> Indices:
        """The features that are measurements, and not levels."""
        return number_positions(self.model.moments.names, self.model.moments.n_features)

    @property
    def class_order(self) -> Indices:
        return shown_order(self.model.classes, self.schema.label_order)

    @property
    def variables(self) -> Table:
        """Each measurement over all the classes."""
        moments = self.model.moments.select(self.numbers)
        figures = {
            "mean": moments.grand_mean,
            "sd": np.sqrt(moments.total_variances),
            "least": moments.low,
            "greatest": moments.high,
        }
        columns: dict[str, Any] = {"variable": list(moments.columns)}
        columns |= {name: np.where(moments.is_empty, np.nan, values) for name, values in figures.items()}
        if (missing := self.sample.batch().frequencies @ np.isnan(self.sample.values[:, self.numbers])).any():
            columns["missing"] = missing.round()
        return Table("Variables", columns)

    @property
    def levels(self) -> Table | None:
        weights = level_counts(self.model.moments).sum(axis=0).round(_COUNT_DECIMALS)
        return LevelCounts(self.model.moments.columns, weights).table()

    @property
    def incomplete(self) -> float:
        """The share of the sampled rows that lack a cell in some column in use."""
        return float(np.isnan(self.sample.values[:, self.model.screening.kept]).any(axis=1).mean())

    @property
    def wild_notes(self) -> tuple[str, ...]:
        """On the cells that some model took for missing."""
        return distinct(*(found.fitted.features.notes for found in self.models.usable))

    def tested[Value](self, test: Callable[[Study], Value]) -> Value | Unavailable:
        study = self.study
        return study if isinstance(study, Unavailable) else attempt(lambda: test(study))

    @cached_property
    def wilks(self) -> TestResult | Unavailable:
        return self.tested(wilks)

    @cached_property
    def f_tests(self) -> Table | Unavailable:
        return self.tested(f_tests)

    @cached_property
    def stepwise(self) -> Selection | Unavailable:
        if self.model.screening.scarce:
            return Unavailable(
                "With more columns than rows, it would find a perfect separation by chance alone."
            )
        return self.tested(stepwise)

    @cached_property
    def box_m(self) -> TestResult | Unavailable:
        return self.tested(lambda _: box_m(Study.from_source(self.source, ClassScatter)))

    @cached_property
    def normality(self) -> list[TestResult | Unavailable]:
        """Mardia's test for each class."""
        rows = self.sample.kept
        members = (np.flatnonzero(rows.codes == k) for k in range(len(rows.classes)))
        return [attempt(partial(normality, rows.take(own))) for own in members]

    @property
    def not_normal(self) -> Mask:
        """For each class, whether it clearly departs from normality."""
        return is_clear(
            np.array([1 if isinstance(test, Unavailable) else test.pvalue for test in self.normality])
        )

    @cached_property
    def typicality(self) -> Floats:
        """Each row's p-value in the class that suits it best, when left out of the recommended model."""
        left_out = self.models.recommended.left_out
        features = self.models.recommended.fitted.features
        rows = self.sample.kept
        if self.schema.categories:  # a rare level lies many standard deviations out, yet is no slip
            if isinstance(by_numbers := attempt(self._left_out_by_numbers), Unavailable):
                return np.ones(len(self.sample.codes))
            left_out = by_numbers
            features = IDENTITY
            rows = numbers_alone(rows)
        return typicality_of_rows(left_out, features, rows, self.models.panel)

    def _left_out_by_numbers(self) -> LeftOut:
        panel = self.models.panel.alone(numbers_alone(self.sample.kept).rows)
        model = Method(self.models.recommended.fitted.recipe).fit(panel.sample.kept).model
        return hold_out(model, panel)

    @property
    def atypical(self) -> Indices:
        """The rows so far from every class that even one would be a surprise, the farthest first."""
        order = self.typicality.argsort(kind="stable")
        return order[is_clear(self.typicality[order])]

    def oddest_columns(self, rows: Indices) -> Indices:
        """For each of these rows, the column in which it lies farthest from its class."""
        values = self.sample.values[:, self.numbers]
        # Means and standard deviations would be drawn towards the very cells that are sought.
        residuals = values - class_medians(values, self.sample.codes)[self.sample.codes]
        with np.errstate(all="ignore"):
            distances = np.nan_to_num(np.abs(residuals[rows]) / usual_distances(residuals))
        return self.numbers[distances.argmax(axis=1)]


def _sample(batch: Batch) -> Sample:
    return Sample.of(batch, sample_capacity(batch.rows.shape[1], _LEAST_ROWS, _MOST_ROWS))
