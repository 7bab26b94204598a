"""Which model to use, and the command that fits it."""

import shlex
from collections.abc import Iterator

from gausskit.messages import percent, printable, word_list
from gausskit.model.fitted import Fitted
from gausskit.reporting.choice import influence_in_words, selection_in_words
from gausskit.reporting.wording import quoted
from gausskit.stats.analysis import Analysis
from gausskit.validation.candidate import Candidate
from gausskit.validation.catalogue import MIXTURE, TUNED

_LINEAR = "No more flexible model does clearly better, and it is the simplest to explain."


def advice(analysis: Analysis) -> Iterator[str]:
    models = analysis.models
    subject = models.subject
    best = models.recommended
    if subject is best:
        yield f"Use {best.kind.phrase}: {_command(analysis, best)}."
        yield _gain(best, models.lda) if best is not models.lda else _LINEAR
    else:
        yield f"This page is about {subject.kind.phrase}, as asked: {_command(analysis, subject)}."
    yield from _what_it_is(subject.fitted)
    if subject is not best:
        yield f"The comparison favours {best.kind.phrase}: {_command(analysis, best)}."
        is_as_good = subject.errs_like(best) and subject.loses_like(best)
        yield "It is simpler, and does about as well." if is_as_good else _gain(best, subject)


def _gain(model: Candidate, other: Candidate) -> str:
    than = f"than {other.kind.phrase}"
    errors = f"error {percent(model.error)} against {percent(other.error)}"
    if other.errs_like(model):
        losses = f"log-loss {model.log_loss:.3f} against {other.log_loss:.3f}"
        return f"It gives more trustworthy probabilities {than}: {losses}, and {errors}."
    if model.rule.costs is not None:
        return f"Its mistakes cost less {than}'s: {model.risk:.3g} a row against {other.risk:.3g}."
    return f"It makes fewer mistakes {than}: {errors}."


def _what_it_is(fitted: Fitted) -> Iterator[str]:
    if fitted.refinement is not None:
        yield f"It is {fitted.refinement.in_words()}."
        yield from influence_in_words(fitted, quoted)
    elif fitted.chosen_settings:
        yield f"It takes each class for one cloud, {_shape(fitted)}."
    if selection := selection_in_words(fitted, quoted):
        clouds = "It goes" if fitted.refinement is None else "The single clouds go"
        yield f"{clouds} by only the strongest columns."
        yield from selection


def _shape(fitted: Fitted) -> str:
    recipe = fitted.recipe
    shapes = {1.0: "one shape for all", 0.0: "a shape of its own"}
    traits = [shapes.get(recipe.pooling, "a shape partly its own and partly shared")]
    if recipe.shrinkage:
        traits.append("correlations toned down")
    if recipe.tails is not None:
        traits.append("room for outliers")
    return f"with {word_list(traits, str)}"


def _command(analysis: Analysis, model: Candidate) -> str:
    """With the options that apply to this model."""
    request = analysis.models.request
    kind = model.kind
    labels = analysis.classes.tolist()
    words = ["gausskit", "fit", "--model", kind.short_name]
    if kind is TUNED and request.boundary is not None:
        words += ["--boundary", request.boundary]
    if kind is MIXTURE and request.subclasses is not None:
        words += ["--subclasses", str(request.subclasses)]
    if kind is not TUNED:
        words += [] if request.shrinkage is None else ["--shrinkage", str(request.shrinkage)]
        words += ["--unbiased"] if request.unbiased else []
    if model.fitted.outliers is not None:
        words.append("--robust")
    if isinstance(request.priors, str):
        words += ["--priors", request.priors]
    elif request.priors is not None:
        words += [
            "--priors",
            *(f"{label}={p:.6g}" for label, p in zip(labels, model.rule.priors, strict=True)),
        ]
    for true, given, cost in model.rule.special_costs:
        words += ["--cost", str(labels[true]), str(labels[given]), f"{cost:g}"]
    if isinstance(analysis.basis.column, str):
        words += ["--group", analysis.basis.column]
    return printable(shlex.join(words))
