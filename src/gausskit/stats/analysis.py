"""A whole discriminant analysis: everything that the report shows. Its words are in `reporting`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from gausskit.data.batch import Batch
from gausskit.data.categories import Variables, number_positions
from gausskit.data.sample import Sample, merge_samples, sample_capacity
from gausskit.data.schema import Schema
from gausskit.data.source import Source
from gausskit.data.spelling import typing_of
from gausskit.features.feature_map import IDENTITY, FeatureMap
from gausskit.messages import distinct
from gausskit.model.estimate import Basis
from gausskit.stats.atypical import oddest_columns, typicality_of
from gausskit.stats.box import box_m
from gausskit.stats.equation import Equation
from gausskit.stats.marginals import Marginals
from gausskit.stats.normality import normality
from gausskit.stats.performance import Marked, Performance
from gausskit.stats.selection import Selection, stepwise
from gausskit.stats.separation import f_tests, strongest_first, wilks
from gausskit.stats.spectra import is_spectrum
from gausskit.stats.study import Study
from gausskit.stats.table import Table, TestResult
from gausskit.types import Floats, Indices, Labels, Mask
from gausskit.validation.candidate import Candidate
from gausskit.validation.comparison import Comparison
from gausskit.validation.request import Request
from gausskit.validation.unavailable import Unavailable, attempt

_MOST_ROWS = 10_000
"""Rows on which models are judged. They give an error rate a standard error of at most 0.005."""

_LEAST_ROWS = 500
"""However wide the data. Fewer would tell the models apart only by chance."""

_MOST_CLASSES = 200
"""With more, the page could not be read, and the target is probably a measurement."""

_NEARLY_ALL = 0.95
"""With this many cases for each row, a p-value is hardly changed."""

LEVEL = 0.05
"""Of a test, and of a whole set of them by Bonferroni's rule."""


def is_clear(p_values: Floats, n_tests: int | None = None) -> Mask:
    """Which of these tests are significant, allowing for how many there are."""
    return p_values < LEVEL / (n_tests or len(p_values))


def draw(source: Source) -> tuple[Source, Sample]:
    """The source with its labels typed, and the rows on which to judge: all of them, unless they are many."""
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
    return drawn.batch() if drawn.whole else source, drawn


@dataclass(frozen=True)
class Analysis:
    """Models are fitted to all of `source`, and judged on the rows `drawn` from it."""

    source: Source
    drawn: Sample
    models: Comparison

    @classmethod
    def of(cls, source: Source, drawn: Sample, request: Request) -> Analysis:
        return cls(source, drawn, Comparison.of(source, drawn, request))

    # The models

    @property
    def subject(self) -> Candidate:
        return self.models.subject

    @cached_property
    def linear(self) -> Candidate:
        """The model whose variates and equation are shown: the subject, or else LDA on the same cells."""
        lda = self.models.lda
        fitted = self.subject.fitted
        if fitted.is_linear:
            return self.subject
        settings: dict[str, Any] = {}
        if fitted.recipe.max_features is not None:
            settings["max_features"] = fitted.recipe.max_features
        if fitted.chosen_settings and self.is_spectrum:  # unshrunk, its coefficients would be mostly noise
            settings |= {"shrinkage": fitted.recipe.shrinkage, "target": fitted.recipe.target}
        if self.taming is IDENTITY and not settings:
            return lda
        method = replace(lda.method, features=self.taming).with_settings(**settings)
        return Candidate.of(lda.kind, method, self.source, self.models.panel)

    @cached_property
    def performance(self) -> Performance:
        model = self.subject
        rows = Marked(
            model.rows.codes, model.posteriors, model.decisions, model.rows.frequencies, model.panel.cases
        )
        return Performance(model.card, rows, self.schema.label_order, inflation=model.inflation)

    @property
    def taming(self) -> FeatureMap:
        """Any cells that the subject took for missing are missing to the tests and tables too."""
        features = self.subject.fitted.features
        return features if features.notes else IDENTITY

    @property
    def wild_notes(self) -> tuple[str, ...]:
        """On the cells that some model took for missing."""
        return distinct(*(found.fitted.features.notes for found in self.models.usable))

    @property
    def has_untamed_cells(self) -> bool:
        return bool(self.wild_notes) and self.taming is IDENTITY

    @cached_property
    def near_copies(self) -> list[Any]:
        return Equation(self.linear.fitted).near_copies

    # The rows

    @property
    def sample(self) -> Sample:
        """The rows drawn, with copies joined."""
        return self.models.panel.sample

    @cached_property
    def tame_sample(self) -> Sample:
        return self.models.panel.through(self.taming).sample

    @cached_property
    def tame_source(self) -> Source:
        return self.source.map(self.taming.apply)

    @property
    def basis(self) -> Basis:
        return self.models.panel.basis

    @property
    def has_independent_rows(self) -> bool:
        """As the tests assume. A few copies do them no harm."""
        has_few_copies = self.basis.n_cases >= _NEARLY_ALL * float(self.sample.weights.sum())
        return has_few_copies and not self.has_alike_neighbours

    @property
    def has_alike_neighbours(self) -> bool:
        """So alike that the error is clearly higher when runs of rows are held out."""
        return (self.models.runs_error or 0) > self.subject.interval[1]

    @property
    def repeated(self) -> float:
        """The share of the rows that repeat an earlier one, of those that have any value."""

        def count(sample: Sample) -> int:
            return int(np.count_nonzero(~np.isnan(sample.values).all(axis=1)))

        return 1 - count(self.sample) / count(self.drawn)

    @property
    def incomplete(self) -> float:
        """The share of the rows that lack a cell in some column that is not empty."""
        lacks_a_cell = np.isnan(self.sample.values[:, self.marginals.n_values > 0]).any(axis=1)
        return float(np.average(lacks_a_cell, weights=self.sample.batch().frequencies))

    # The classes and the variables

    @property
    def schema(self) -> Schema:
        return self.models.lda.fitted.schema

    @property
    def classes(self) -> Labels:
        return self.drawn.classes

    @property
    def counts(self) -> Floats:
        return self.drawn.totals

    @property
    def class_order(self) -> Indices:
        return self.models.lda.fitted.class_order

    @cached_property
    def variables(self) -> Variables:
        return Variables.of(self.marginals.columns)

    @cached_property
    def numbers(self) -> Indices:
        """The features that are measurements, and not levels."""
        return number_positions(self.schema.features, self.schema.n_features)

    @cached_property
    def is_spectrum(self) -> bool:
        return is_spectrum(self.tame_sample.kept)

    @cached_property
    def marginals(self) -> Marginals:
        return Marginals.from_source(self.tame_source)

    # The tests

    @cached_property
    def study(self) -> Study | Unavailable:
        return attempt(lambda: Study.from_source(self.tame_source))

    def tested[Value](self, test: Callable[[Study], Value]) -> Value | Unavailable:
        study = self.study
        return study if isinstance(study, Unavailable) else attempt(lambda: test(study))

    @cached_property
    def wilks(self) -> TestResult | Unavailable:
        return self.tested(wilks)

    @property
    def wilks_p(self) -> float:
        """NaN without a test."""
        return np.nan if isinstance(self.wilks, Unavailable) else self.wilks.pvalue

    @cached_property
    def f_tests(self) -> Table | Unavailable:
        return attempt(lambda: f_tests(self.marginals))

    @cached_property
    def clear_variables(self) -> list[int]:
        """The places of those that differ on their own, the strongest first."""
        if isinstance(tests := self.f_tests, Unavailable):
            return []
        order = strongest_first(tests)
        return order[is_clear(tests["p"][order])].tolist()

    @cached_property
    def stepwise(self) -> Selection | Unavailable:
        return self.tested(_stepwise_if_sound)

    @cached_property
    def box_m(self) -> TestResult | Unavailable:
        return attempt(lambda: box_m(self.tame_source))

    @cached_property
    def normality(self) -> list[TestResult | Unavailable]:
        """Mardia's test for each class."""
        rows = self.tame_sample.kept
        members = (np.flatnonzero(rows.codes == k) for k in range(len(rows.classes)))
        return [attempt(partial(normality, rows.take(own))) for own in members]

    @property
    def not_normal(self) -> Mask:
        """For each class, whether it clearly departs from normality."""
        return is_clear(
            np.array([1 if isinstance(test, Unavailable) else test.pvalue for test in self.normality])
        )

    # The rows to check

    @cached_property
    def typicality(self) -> Floats:
        return typicality_of(self.subject)

    @property
    def atypical(self) -> Indices:
        """The rows so far from every class that even one would be a surprise, the farthest first."""
        order = self.typicality.argsort(kind="stable")
        return order[is_clear(self.typicality[order])]

    def oddest_columns(self, rows: Indices) -> Indices:
        return self.numbers[oddest_columns(self.sample.values[:, self.numbers], self.sample.codes, rows)]


def _stepwise_if_sound(study: Study) -> Selection:
    if study.has_too_few_rows:
        raise ValueError("With more columns than rows, it would find a perfect separation by chance alone.")
    return stepwise(study)


def _sample(batch: Batch) -> Sample:
    return Sample.of(batch, sample_capacity(batch.rows.shape[1], _LEAST_ROWS, _MOST_ROWS))
