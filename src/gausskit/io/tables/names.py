"""Finding the column or sheet that a user means."""

import difflib
import unicodedata
from collections import defaultdict
from collections.abc import Sequence


def match_name(wanted: str, names: Sequence[str]) -> str:
    """Return `wanted` if it is among `names`, else the one name that differs only in case or outer space."""
    return names[find_names([wanted], names)[0]]


def find_names(wanted: Sequence[str], names: Sequence[str], kind: str = "column") -> list[int]:
    """Return the position of each wanted name, by the rule of `match_name`."""
    exact = {name: position for position, name in enumerate(names)}
    alike = defaultdict(list)
    for name in names:
        alike[_fold(name)].append(name)

    found: dict[int, str] = {}
    for name in wanted:
        matches = [name] if name in exact else alike.get(_fold(name), [])
        if len(matches) > 1:
            raise ValueError(
                f"The {kind} name {name!r} fits {quoted_list(matches)}; give its exact spelling."
            )
        if not matches:
            near = [alike[key][0] for key in difflib.get_close_matches(_fold(name), alike)]
            hint = (
                f"did you mean {quoted_list(near, 'or')}?"
                if near
                else f"the {kind}s are {quoted_list(names)}."
            )
            raise ValueError(f"There is no {kind} {name!r}; {hint}")
        if (position := exact[matches[0]]) in found:
            raise ValueError(f"The {kind} {matches[0]!r} is asked for as {found[position]!r} and {name!r}.")
        found[position] = name
    return list(found)


def unmatched(names: Sequence[str], known: Sequence[str]) -> list[str]:
    """Return the names that are not among `known`, whatever their letter case."""
    folded = set(map(_fold, known))
    return [name for name in names if _fold(name) not in folded]


def quoted_list(names: Sequence[str], conjunction: str = "and", limit: int = 10) -> str:
    """Quote names for a sentence: 'a', 'b' and 3 more."""
    shown = [quoted(name) for name in names[:limit]]
    if len(names) > limit:
        shown.append(f"{len(names) - limit:,} more")
    return f"{', '.join(shown[:-1])} {conjunction} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def quoted(text: str, limit: int = 60) -> str:
    """Quote text from a file for a message: on one line, and cut short if long."""
    return repr(text if len(text) <= limit else text[:limit] + "...")


def _fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()
