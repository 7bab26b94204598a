"""From the options that `fit` and `report` share to a request."""

from argparse import Namespace
from typing import Any

from gausskit.messages import word_list
from gausskit.validation.request import Request


def request_of(options: Namespace) -> Request:
    shrinkage = options.shrinkage
    costs = options.cost and {(true, given): _number("--cost", cost) for true, given, cost in options.cost}
    request = Request(
        options.model,
        options.boundary,
        options.subclasses,
        priors_of(options.priors),
        costs,
        shrinkage if shrinkage in (None, "auto") else _number("--shrinkage", shrinkage),
        options.unbiased,
        options.robust,
    )
    request.check(_as_an_option)
    return request


def priors_of(entries: list[str] | None) -> Any:
    if entries is None or entries == ["equal"]:
        return entries and "equal"
    if not all("=" in entry for entry in entries):
        raise ValueError("--priors takes 'equal', or LABEL=P for each class, such as: sick=0.1 well=0.9")
    return {label: _number("--priors", p) for label, _, p in (entry.rpartition("=") for entry in entries)}


def _as_an_option(name: str, *values: str) -> str:
    return f"--{name} {word_list(values, str, conjunction='or')}".rstrip()


def _number(option: str, text: str) -> Any:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"{option} needs a number, not {text!r}.") from None
