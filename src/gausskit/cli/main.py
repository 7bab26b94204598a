"""The entry point: run one command, and turn whatever goes wrong into one message."""

import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from gausskit.cli import console
from gausskit.cli.arguments import parse
from gausskit.cli.remedies import endings
from gausskit.io.advice import ReadError
from gausskit.io.output import discard_temporaries

_SIGNALLED = 128
"""A shell reports a command that a signal ended as this plus the signal's number."""

_SIGPIPE = 13
_STDERR = 2
"""By number, as Windows has no such signal and `sys.stderr` may be locked when one arrives."""


def main(argv: Sequence[str] | None = None) -> int:
    for stream, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, stream) is None:  # closed by the shell, and `print` would take stdout in its place
            setattr(sys, stream, open(os.devnull, mode))  # noqa: SIM115
    options = parse(argv)
    # A notebook's own backend, which its commands inherit, may not be installed here.
    os.environ["MPLBACKEND"] = "agg"
    for name in "SIGINT", "SIGTERM", "SIGHUP":
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), _stop)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _as_note
            # Each command is imported on its own, so that it pays only for the libraries that it uses.
            getattr(import_module(f"gausskit.cli.{options.module}"), options.command)(options)
        sys.stdout.flush()
    except KeyboardInterrupt:  # polars raises its own
        _stop(signal.SIGINT)
    except BrokenPipeError:
        _discard_output()
        return _SIGNALLED + _SIGPIPE
    except OSError as error:
        _discard_output()
        return _fail(
            f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
        )
    except MemoryError:
        return _fail("there is not enough memory. Try fewer columns, or fit with --model lda or naive.")
    except ReadError as error:
        return _fail(error.worded(endings(options)))
    except ValueError as error:
        return _fail(str(error))
    return 0


def _stop(number: int, _: Any = None) -> NoReturn:
    """Clean up and exit here, since an exception raised inside polars would be lost or garbled."""
    try:
        discard_temporaries()
        restore_cursor = "\x1b[?25h\n" if sys.stderr.isatty() else ""
        os.write(_STDERR, f"{restore_cursor}gausskit: interrupted.\n".encode())
    finally:
        os._exit(_SIGNALLED + number)


def _as_note(message: Warning | str, *_: Any, **__: Any) -> None:
    console.note(str(message))


def _discard_output() -> None:
    """Python flushes stdout as it exits, and would report a closed pipe or full disk a second time."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str) -> int:
    console.error(message)
    return 1
