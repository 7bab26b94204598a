"""A paragraph for a paper, which says what was done to these data."""

from collections.abc import Iterator

from gausskit.messages import counted, word_list
from gausskit.model.parameters import set_aside
from gausskit.reporting.material import Material
from gausskit.reporting.parts import Part
from gausskit.reporting.sections.performance import how_held_out
from gausskit.reporting.wording import quoted, some
from gausskit.stats.analysis import Analysis
from gausskit.validation.catalogue import LDA, MIXTURE, NAIVE_BAYES, QDA, TUNED
from gausskit.validation.unavailable import Unavailable
from gausskit.version import __version__

_IN_FULL = {
    LDA: "linear discriminant analysis (LDA)",
    NAIVE_BAYES: "Gaussian naive Bayes",
    QDA: "quadratic discriminant analysis (QDA)",
    MIXTURE: "mixture discriminant analysis",
    TUNED: "regularised discriminant analysis, tuned by cross-validation",
}

_MOST_LISTED = 10
"""Priors or costs in one sentence."""


def parts(material: Material) -> Iterator[Part]:
    analysis = material.analysis
    yield " ".join(
        [
            *_data(material),
            *_model(analysis),
            *_decisions(analysis),
            *_validation(material),
            *_tests(analysis),
            f"The analysis was made with gausskit {__version__}.",
        ]
    )


def _data(material: Material) -> Iterator[str]:
    analysis = material.analysis
    schema = analysis.schema
    of_target = f" of {quoted(material.target)}" if material.target else ""
    kinds = [counted(len(analysis.numbers), "numeric variable")] if len(analysis.numbers) else []
    if schema.categories:
        kinds.append(f"{counted(len(schema.categories), 'categorical variable')}, coded as indicators")
    rows = counted(analysis.counts.sum(), "observation")
    yield f"We analysed {rows} in {len(analysis.classes):,} classes{of_target}, with {' and '.join(kinds)}."
    reasons = set_aside(analysis.subject.fitted.model)
    if idle := [name for name, reason in reasons.items() if reason != "weak"]:
        yield f"We set aside {some(idle)} as constant or redundant."
    if analysis.subject.fitted.features.notes:
        yield "Values far outside the range of their variable were treated as missing."
    if incomplete := 100 * analysis.incomplete:
        is_wide = analysis.subject.fitted.moments.scatter.is_wide
        how = "filled in" if is_wide else "handled by maximum likelihood (EM)"
        yield (
            f"Missing values, in {incomplete:.3g}% of the observations, were assumed missing at random and "
            f"{how}."
        )


def _model(analysis: Analysis) -> Iterator[str]:
    models = analysis.models
    fitted = analysis.subject.fitted
    used = fitted.model.covariances
    yield f"We classified the observations by {_IN_FULL[analysis.subject.kind]}."
    if models.request.kind is None:
        rivals = word_list((found.kind.phrase for found in models.usable), str)
        yield f"Among {rivals}, it was the simplest whose held-out results were about as good as the best."
    if fitted.refinement is not None:
        yield f"The model was {fitted.refinement.in_words()}."
    if fitted.chosen_settings:
        yield (
            f"Its Gaussian {'classes' if fitted.refinement is None else 'part'} had "
            f"{fitted.recipe.in_words()}."
        )
    else:
        estimates = "unbiased" if fitted.recipe.unbiased else "maximum-likelihood"
        shrunk = f", shrunk towards their diagonal by {used.shrinkage:.3g}" if used.shrinkage else ""
        yield f"Covariances were {estimates} estimates{shrunk}."
        if (used.pooling != fitted.recipe.pooling).any():
            yield "Where a class's own was singular, it was blended with the pooled one."
    if fitted.outliers is not None:
        outliers = counted(fitted.outliers.count, "outlier")
        yield f"The fit set aside {outliers}, found by the reweighted minimum covariance determinant."


def _decisions(analysis: Analysis) -> Iterator[str]:
    rule = analysis.subject.rule
    priors = analysis.models.request.priors
    classes = analysis.classes
    if priors is None:
        yield "Prior probabilities were proportional to the class sizes."
    elif isinstance(priors, str):
        yield "Prior probabilities were equal."
    else:
        each = (f"{rule.priors[k]:.3g} for {quoted(classes[k])}" for k in analysis.class_order)
        yield f"Prior probabilities were {word_list(each, str, _MOST_LISTED)}."
    if costs := rule.special_costs:
        each = (f"{cost:g} for taking {quoted(classes[i])} for {quoted(classes[j])}" for i, j, cost in costs)
        yield (
            "Decisions minimised the expected cost, which was "
            f"{word_list([*each, '1 for any other error'], str, _MOST_LISTED)}."
        )


def _validation(material: Material) -> Iterator[str]:
    analysis = material.analysis
    sample = analysis.sample
    which = "each observation" if sample.whole else f"each of a random {len(sample.codes):,} observations"
    corrected = (
        ", and the error was corrected for the tuning" if analysis.subject.fitted.chosen_settings else ""
    )
    yield f"To estimate performance, {which} was classified by {how_held_out(analysis)}{corrected}."
    yield (
        "The 95% intervals are Wilson's, with DeLong's variance for the AUC, widened for the dependence "
        "between held-out results."
    )
    if material.test is not None:
        yield (
            "The final model was also applied to a test set of "
            f"{counted(material.test.performance.card.n, 'observation')}."
        )


def _tests(analysis: Analysis) -> Iterator[str]:
    if not isinstance(analysis.f_tests, Unavailable):
        categories = " (Rao's F for a categorical one)" if analysis.schema.categories else ""
        yield (
            f"Each variable was compared between the classes by one-way analysis of variance{categories} on "
            "all its values, with Bonferroni's correction at 5%."
        )
    study = analysis.study
    if isinstance(study, Unavailable) or isinstance(analysis.wilks, Unavailable):
        return
    rows = ""
    if study.worth is not None:
        rows = f", from the EM estimates with a conservative sample size of {study.n_rows:,.10g}"
    elif study.n_incomplete:
        rows = f", on the {counted(study.n_rows, 'complete observation')}"
    yield f"The variables were tested together by Wilks' lambda{rows}."
    if study.left_out:
        yield f"That test left out {some(study.left_out)}, for having too few values."
