"""Files on a Dask cluster, for the command line."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import dask
from distributed import Client, KilledWorker
from distributed.comm import CommClosedError

from gausskit.data.source import Merge, Summarise
from gausskit.io.advice import Message
from gausskit.io.cluster import merge_in_a_tree
from gausskit.io.columns.selection import Selection, Table
from gausskit.io.files import FileSource
from gausskit.io.streams import NO_ROWS
from gausskit.types import Names

_PATIENCE = 10
"""Seconds to wait for the scheduler: ample for one that is there, and bearable for a mistyped address."""

_TASKS_PER_THREAD = 2
"""One to work on and one waiting, so that no worker idles."""


@contextmanager
def connect(address: str) -> Iterator[Any]:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # failures come back as exceptions too
    try:
        client = Client(address, timeout=_PATIENCE)
    except (OSError, ValueError) as error:
        raise ValueError(f"No Dask scheduler answered at {address}: {error}") from None
    with client:
        try:
            yield client
        except (KilledWorker, CancelledError, CommClosedError) as error:
            raise ValueError(f"The cluster failed; see its logs. {error}") from None


@dataclass(frozen=True)
class ClusterFiles(Table):
    """A task for each file, which a worker streams from the same path."""

    files: FileSource
    counts_rows: bool = False
    """Whether to read the files once more, to find where each one starts."""

    def numbered(self) -> ClusterFiles:
        return replace(self, counts_rows=True)

    def selecting(self, selection: Selection) -> ClusterFiles:
        return replace(self, files=self.files.selecting(selection))

    def glance[Summary](self, summarise: Summarise[Summary]) -> Summary:
        return self.files.glance(summarise)

    @property
    def numbers_only(self) -> Names:
        return self.files.numbers_only

    def why_unusable(self, reasons: list[Message]) -> list[Message]:
        return self.files.why_unusable(reasons)

    @property
    def labels_are_text(self) -> bool:
        return True

    @property
    def notes(self) -> list[str]:
        return self.files.notes

    def reduce[Summary](self, summarise: Summarise[Summary], merge: Merge[Summary]) -> Summary:
        parts = self.files.by_file()
        if self.counts_rows:
            sizes = dask.compute(*(dask.delayed(partial(_count_rows, part))() for part in parts[:-1]))
            parts = [
                replace(part, first_row=start)
                for part, start in zip(parts, accumulate([0, *sizes]), strict=True)
            ]
        tasks = [dask.delayed(partial(_read, part, summarise, merge))() for part in parts]
        found, self.files.unlabelled, notes = merge_in_a_tree(tasks, partial(_join, merge))
        self.files.table.add_notes(notes)
        if not found:
            raise ValueError(NO_ROWS)
        return found[0]


def _count_rows(file: FileSource) -> int:
    return sum(len(batch.codes) for batch, _ in file.chunks())


class _Read(NamedTuple):
    """What comes back from some files."""

    summaries: list[Any]
    """One, or none if they have no rows."""
    unlabelled: int
    notes: list[Message]


def _read(file: FileSource, summarise: Any, merge: Any) -> _Read:
    return _Read(file.summaries(summarise, merge), file.unlabelled, file.table.notes)


def _join(merge: Any, parts: Sequence[_Read]) -> _Read:
    found = [summary for part in parts for summary in part.summaries]
    notes = dict.fromkeys(note for part in parts for note in part.notes)
    return _Read(found and [merge(found)], sum(part.unlabelled for part in parts), list(notes))


def map_in_order[Item, Summary](
    client: Any, work: Callable[[Item], Summary], items: Iterable[Item]
) -> Iterator[Summary]:
    """`map` on the workers, with only a few items under way, so that memory stays flat."""
    # As one task's result, `work` and the model inside it travel to each worker once.
    shared = client.submit(partial(_identity, work), pure=False)
    running = deque[Any]()
    window = _TASKS_PER_THREAD * max(1, sum(client.nthreads().values()))
    for item in items:
        running.append(client.submit(partial(_apply, item), shared, pure=False))
        if len(running) > window:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def _identity(work: Any) -> Any:
    return work


def _apply(item: Any, work: Any) -> Any:
    return work(item)
