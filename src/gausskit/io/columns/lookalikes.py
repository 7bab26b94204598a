"""Levels whose spellings nearly agree. Whether they were joined or kept apart, it may have been wrong."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from gausskit.data.categories import level_key
from gausskit.io.advice import Message
from gausskit.io.columns.survey import Profile
from gausskit.messages import word_list


def spelling_messages(categories: Mapping[Any, Profile]) -> Iterator[Message]:
    joined = []
    apart = []
    for name, profile in categories.items():
        spellings = {unicodedata.normalize("NFC", each.strip().removesuffix(".0")) for each in profile.counts}
        levels = {level_key(each): each for each in sorted(spellings)}
        if len(levels) < len(spellings):  # as the genotypes Aa and AA would be
            joined.append(f"{word_list(_first_alike(spellings, level_key))} in {name!r}")
        if alike := _first_alike(levels.values(), _without_slips):
            apart.append(f"{word_list(alike)} in {name!r}")
    if joined:
        yield Message(f"Levels that differ only in letter case are one, such as {word_list(joined, str)}.")
    if apart:
        yield Message(f"Kept apart levels that look alike, such as {word_list(apart, str)}.")


def _first_alike(spellings: Iterable[str], key: Callable[[str], str]) -> list[str]:
    groups = defaultdict(list)
    for spelling in sorted(spellings):
        groups[key(spelling)].append(spelling)
    return next((group for group in groups.values() if len(group) > 1), [])


def _without_slips(spelling: str) -> str:
    """Without a last full stop, inner spaces, wide letters, or characters that cannot be seen."""
    text = unicodedata.normalize("NFKC", spelling).casefold().replace(" ", "").removesuffix(".")
    return text if text.isprintable() else "".join(filter(str.isprintable, text))
