"""Names in a file are typed by people, so letter case and outer spaces need not match."""

import difflib
import unicodedata
from collections.abc import Sequence
from functools import partial

from gausskit.data.names import find_names
from gausskit.messages import word_list


def find_headings(wanted: Sequence[str], names: Sequence[str], kind: str = "column") -> list[int]:
    """The position of each wanted name: the same name, or the only one that differs in no more than that."""
    return find_names(wanted, names, partial(_no_such, kind, names), loosely=_fold, kind=kind)


def match_name(wanted: str, names: Sequence[str], kind: str = "column") -> str:
    """The name that `find_headings` finds."""
    return names[find_headings([wanted], names, kind)[0]]


def unmatched(names: Sequence[str], known: Sequence[str]) -> list[str]:
    """The names that are not among `known`, whatever their letter case."""
    folded = set(map(_fold, known))
    return [name for name in names if _fold(name) not in folded]


def _no_such(kind: str, names: Sequence[str], absent: list[str]) -> str:
    spellings = {_fold(name): name for name in reversed(names)}
    if near := [spellings[key] for key in difflib.get_close_matches(_fold(absent[0]), spellings)]:
        return f"There is no {kind} {absent[0]!r}; did you mean {word_list(near, conjunction='or')}?"
    return f"There is no {kind} {absent[0]!r}; the {kind}s are {word_list(names)}."


def _fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()
