"""What a careful reader would want to be warned of."""

from collections.abc import Iterator

from gausskit.messages import counted, distinct, percent
from gausskit.model.estimate import IN_COMMANDS
from gausskit.reporting.wording import some
from gausskit.stats.analysis import Analysis
from gausskit.validation.catalogue import QDA
from gausskit.validation.unavailable import Unavailable

_FEW_ROWS = 20
"""In a smaller class, one row moves the sensitivity by more than five points."""

_RARE_CLASS_RATIO = 3
"""A class is rare if another has this many times its prior, which then decides its close calls."""

_FEW_REPEATS = 0.05
"""A smaller share of repeated rows hardly changes a p-value."""

_LEAKY = 0.002
"""A variable whose Wilks' lambda is smaller has next to no spread within the classes."""

_BOX_LEVEL = 0.001
"""Box's test is so sensitive that it is customary to read it at this level."""

_TOO_SMALL = (
    "The tests of significance assume independent rows, so their p-values may be far too small, and "
    "variables may seem to differ that do not."
)
INDEPENDENCE = f"The rows come in groups. {_TOO_SMALL} The error rates allow for the groups."


def doubts(analysis: Analysis) -> Iterator[str]:
    fitted = analysis.subject.fitted
    yield from distinct(_wild_values(analysis), analysis.linear.fitted.notes, fitted.notes)
    if fitted.outliers is not None:
        yield f"{fitted.outliers.in_words()} The tests and the tables of means take every row."
    yield from _of_the_classes(analysis)
    yield from _of_the_variables(analysis)
    yield from _of_independence(analysis)
    if incomplete := 100 * analysis.incomplete:
        yield (
            f"{incomplete:.3g}% of the rows have missing cells. The models use every row, which is sound "
            "if a cell's absence does not depend on its own value. Each variable is tested on all its values."
        )
    if not isinstance(analysis.box_m, Unavailable) and analysis.box_m.pvalue < _BOX_LEVEL:
        yield covariance_verdict(analysis)
    if analysis.not_normal.any():
        yield normality_verdict(analysis)
    if count := len(analysis.atypical):
        yield f"“Rows to check” lists {counted(count, 'row')} far from every class."


def _wild_values(analysis: Analysis) -> Iterator[str]:
    yield from analysis.wild_notes
    if analysis.has_untamed_cells:
        yield (
            "Only the tuned model does that: the tests, tables and other models take those values as they "
            "are. Correct them, or declare a code with --missing, and make the report again."
        )
    elif analysis.wild_notes:
        yield (
            "The tests, tables and equation do that too, but the other models in the comparison do not. "
            "For a fair one, correct those values, or declare a code with --missing."
        )


def _of_the_classes(analysis: Analysis) -> Iterator[str]:
    classes = analysis.classes
    model = analysis.subject
    if len(small := classes[analysis.marginals.observed.sizes < _FEW_ROWS]):
        yield f"There are under {_FEW_ROWS} rows of {some(small)}, so results there are uncertain."
    confusion = model.card.confusion
    if (is_missed := confusion.diagonal() < confusion.sum(axis=1) / 2).any():
        priors = model.rule.priors
        is_rare = priors[is_missed].min() < priors.max() / _RARE_CLASS_RATIO
        advice = " A rare class loses close calls; if it matters as much, give --priors equal."
        yield f"Most rows of {some(classes[is_missed])} are misclassified.{advice if is_rare else ''}"


def _of_the_variables(analysis: Analysis) -> Iterator[str]:
    tests = analysis.f_tests
    if isinstance(analysis.wilks, Unavailable):
        yield f"The variables could not be tested together. {analysis.wilks.reason}"
    elif not isinstance(tests, Unavailable) and len(leaks := tests["variable"][tests["Wilks"] < _LEAKY]):
        yield f"The class all but fixes {some(leaks)}. Check that it does not leak the label."
    if analysis.near_copies:
        yield near_copies_verdict(analysis)


def _of_independence(analysis: Analysis) -> Iterator[str]:
    yield from analysis.basis.notes(IN_COMMANDS)
    if analysis.basis.unit == "group":
        yield INDEPENDENCE
    elif not analysis.models.panel.cases.are_rows:
        yield f"Many rows are near copies of others. {_TOO_SMALL}"
    elif analysis.has_alike_neighbours:
        yield f"Neighbouring rows are alike, and may not be separate cases. {_TOO_SMALL}"
    elif analysis.repeated > _FEW_REPEATS:
        yield (
            f"{percent(analysis.repeated)} of the rows repeat an earlier one. If those are not separate "
            "cases, the p-values are too small."
        )


def near_copies_verdict(analysis: Analysis) -> str:
    names = analysis.near_copies
    copies = "is nearly a copy" if len(names) == 1 else "are nearly copies"
    return (
        f"{some(names)} {copies} of other variables, or of their sums. The coefficients then offset each "
        "other, so neither size nor sign says what a variable does: read the structure matrix for that. The "
        "equation classifies no worse for it."
    )


def covariance_verdict(analysis: Analysis) -> str:
    test = analysis.box_m
    lda = analysis.models.lda
    qda = analysis.models.candidates.get(QDA)
    if isinstance(test, Unavailable):
        return "To judge whether the classes share one covariance, as LDA assumes, compare the models."
    if test.pvalue >= _BOX_LEVEL:
        return "Box's test finds no clear difference between the class covariances, which suits LDA."
    said = "Box's test finds that the class covariances differ, which LDA assumes they do not."
    if qda is None or isinstance(qda, Unavailable):
        return said
    errors = f"(error {lda.error:.1%} for LDA, {qda.error:.1%} for QDA)"
    if lda.errs_like(qda):
        return f"{said} Yet LDA classifies as well as QDA, which allows for that {errors}."
    return f"{said} That matters here: QDA, which allows for it, does better {errors}."


def normality_verdict(analysis: Analysis) -> str:
    if len(odd := analysis.classes[analysis.not_normal]):
        return (
            f"The rows of {some(odd)} are not normally distributed. Read p-values as rough; the error rates "
            "do not rest on normality."
        )
    if all(isinstance(test, Unavailable) for test in analysis.normality):
        return "No class has enough complete rows for a test of normality."
    return "Mardia's test finds no clear departure from normality in the classes that it could test."
