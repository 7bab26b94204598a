"""Results to stdout; notes and progress to stderr."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from gausskit.messages import printable

_PATIENCE = 0.5
"""Seconds of work before a progress bar appears, so that quick commands never flash one."""


def show(*paragraphs: Any) -> None:
    text = printable_lines("\n\n".join(map(str, paragraphs)))
    print(text.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding))


def note(*notes: str) -> None:
    for text in notes:
        print(f"note: {printable(text)}", file=sys.stderr)


def error(message: str) -> None:
    print(f"gausskit: error: {printable_lines(message)}", file=sys.stderr)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


@contextmanager
def progress(wanted: bool = True) -> Iterator[Callable[[float], None]]:
    """A function to call with the share of the input that has been read."""
    start = time.monotonic()
    wanted = wanted and sys.stderr.isatty()
    bars: list[Any] = []
    with ExitStack() as cleanup:

        def advance(share: float) -> None:
            if wanted and not bars and time.monotonic() > start + _PATIENCE:
                from rich.console import Console
                from rich.progress import Progress

                bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
                bars.append(cleanup.enter_context(bar))
                bar.add_task("Reading", total=1)
            for bar in bars:
                bar.update(bar.task_ids[0], completed=share)

        yield advance
