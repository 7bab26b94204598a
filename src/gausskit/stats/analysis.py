"""A whole discriminant analysis: everything that the report shows. Its words are in `reporting`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.sample import Sample, merge_samples, sample_capacity
from gausskit.data.source import Source
from gausskit.data.spelling import typing_of
from gausskit.linalg.scatter import ClassScatter, PooledScatter
from gausskit.model.discriminant import Discriminant
from gausskit.model.typicality import Typicality
from gausskit.stats.box import box_m
from gausskit.stats.normality import normality
from gausskit.stats.selection import Selection, stepwise
from gausskit.stats.separation import f_tests, wilks
from gausskit.stats.study import Study
from gausskit.stats.table import Table, TestResult
from gausskit.types import Floats, Indices, Mask
from gausskit.validation.comparison import Comparison
from gausskit.validation.unavailable import Unavailable, attempt

Value = TypeVar("Value")

_MOST_ROWS = 10_000
"""Rows on which models are judged. They give an error rate a standard error of at most 0.005."""

_LEAST_ROWS = 500
"""However wide the data. Fewer would tell the models apart only by chance."""

_MOST_CLASSES = 200
"""With more, the page could not be read, and the target is probably a measurement."""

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
    def of(cls, source: Source) -> "Analysis":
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
        repeated = 1 - len(models.sample.codes) / len(drawn.codes)
        return cls(source, models, repeated, attempt(lambda: Study.from_source(source, PooledScatter)))

    @property
    def sample(self) -> Sample:
        return self.models.sample

    @property
    def model(self) -> Discriminant:
        """LDA, by which the data is described."""
        return self.models.lda.fitted.model

    @property
    def variables(self) -> Table:
        """Each variable over all the classes."""
        moments = self.model.moments
        figures = {
            "mean": moments.grand_mean,
            "sd": np.sqrt(moments.total_variances),
            "least": moments.low,
            "greatest": moments.high,
        }
        columns: dict[str, Any] = {"variable": list(moments.columns)}
        columns |= {name: np.where(moments.is_empty, np.nan, values) for name, values in figures.items()}
        if (missing := self.sample.batch().frequencies @ np.isnan(self.sample.values)).any():
            columns["missing"] = missing.round()
        return Table("Variables", columns)

    @property
    def incomplete(self) -> float:
        """The share of the sampled rows that lack a cell in some column in use."""
        return float(np.isnan(self.sample.values[:, self.model.screening.kept]).any(axis=1).mean())

    def tested(self, test: Callable[[Study], Value]) -> Value | Unavailable:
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
        model, measures = self.models.recommended.left_out
        return Typicality.of(model).tail_areas(measures).max(axis=0)

    @property
    def atypical(self) -> Indices:
        """The rows so far from every class that even one would be a surprise, the farthest first."""
        order = self.typicality.argsort(kind="stable")
        return order[is_clear(self.typicality[order])]

    def oddest_columns(self, rows: Indices) -> Indices:
        """For each of these rows, the column in which it lies most standard deviations from its class."""
        kept = self.model.screening.kept
        family = self.model.screening.family
        offsets = self.sample.values[rows][:, kept] - family.moments.means[self.sample.codes[rows]]
        return kept[np.nan_to_num(offsets**2 / family.variances).argmax(axis=1)]


def _sample(batch: Batch) -> Sample:
    return Sample.of(batch, sample_capacity(batch.rows.shape[1], _LEAST_ROWS, _MOST_ROWS))
