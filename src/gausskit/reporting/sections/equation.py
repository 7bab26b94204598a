"""How to classify a new specimen by hand."""

from collections.abc import Iterator

from gausskit.messages import percent
from gausskit.reporting.listing import MOST_ROWS, Listing
from gausskit.reporting.parts import MOST_ACROSS, Part
from gausskit.reporting.wording import quoted
from gausskit.stats.analysis import Analysis
from gausskit.stats.equation import Equation

_MOST_TERMS = MOST_ROWS + 1
"""With the constant."""


def parts(analysis: Analysis) -> Iterator[Part]:
    model = analysis.linear
    fitted = model.fitted
    equation = Equation(fitted)
    if model is not analysis.subject:
        changes = ", on the strongest columns" if fitted.model.screening.weak else ""
        if fitted.recipe.shrinkage != analysis.models.lda.fitted.recipe.shrinkage:
            changes += ", with the tuned shrinkage"
        yield (
            f"No linear equation gives the decisions of {analysis.subject.kind.phrase}, so this one is "
            f"LDA's{changes}. Its error is {percent(model.error)}, against {percent(analysis.subject.error)}."
        )
    yield " ".join(_how_to_score(analysis))
    yield Listing(equation.raw_coefficients, _MOST_TERMS, MOST_ACROSS)
    yield Listing(equation.centroids, most_columns=MOST_ACROSS)
    has_costs = model.rule.costs is not None
    decision = "The class with the highest score is the likeliest" if has_costs else "The highest wins"
    yield (
        f"To classify a specimen, work out each class's score from its function in the same way. {decision}. "
        "A class's probability is e to the power of its score, as a share of the sum of all such powers. "
        f"The constants include the priors{', but not the costs' if has_costs else ''}."
    )
    yield Listing(equation.classification_functions, _MOST_TERMS, MOST_ACROSS)
    is_textbook = not (fitted.chosen_settings or fitted.model.covariances.shrinkage or fitted.outliers)
    if is_textbook and not fitted.recipe.unbiased:
        yield (
            "The covariance here is the maximum-likelihood one, which divides by N. R and SPSS divide by N "
            "- K, for K classes; give --unbiased for their figures."
        )


def _how_to_score(analysis: Analysis) -> Iterator[str]:
    fitted = analysis.linear.fitted
    yield (
        "For a specimen's score on a variate, multiply each of its values by the raw coefficient, and add "
        "the constant."
    )
    if analysis.schema.categories:
        yield "A term of the form category=level is 1 if the specimen has that level, and otherwise 0."
    if (cut_off := fitted.cut_off) is not None:
        low, high = map(quoted, analysis.classes)
        yield f"A score above {cut_off:z.4f} means {high}, and one below it {low}."
    yield "The centroids are the classes' mean scores."
