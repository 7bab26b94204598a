"""Output that never damages an existing file and never turns into a spreadsheet formula."""

import errno
import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    import polars as pl

OPEN_DESCRIPTORS = ("/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

_RANDOM_BYTES = 6
"""In a temporary name: enough that no two commands will pick the same."""

_SIGNS = r"[=+\-@\uff1d\uff0b\uff0d\uff20]"
# A spreadsheet set to split at semicolons or tabs starts a new cell after each of them.
_FORMULA_START = rf'(^|[;\t])([\s"]*{_SIGNS})'
_NUMBER_OR_SIGN = r"^\s*([+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?|[+-])\s*$"


temporaries: set[str] = set()
"""The temporary files that exist now."""


def discard_temporaries(*paths: str) -> None:
    """Delete these temporary files, or all of them."""
    for path in paths or list(temporaries):
        with suppress(OSError):
            os.unlink(path)
        temporaries.discard(path)


@contextmanager
def replace_file(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a stream whose contents take the place of `path` only if the block ends without an error."""
    path = os.fspath(path)
    target = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(target), f".gausskit-{os.urandom(_RANDOM_BYTES).hex()}.tmp")
    temporaries.add(temporary)
    try:
        old_mode = os.stat(path).st_mode if os.path.lexists(target) or os.path.exists(path) else None
        if path.startswith(OPEN_DESCRIPTORS) or (old_mode is not None and not stat.S_ISREG(old_mode)):
            # Devices and pipes cannot be swapped. Appending leaves a shell's `>> log` whole.
            with open(path, "ab") as stream:
                yield stream
            return
        if old_mode is not None and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
        with open(temporary, "xb") as stream:
            if old_mode is not None:
                os.chmod(temporary, stat.S_IMODE(old_mode))
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(temporary, target)
    except OSError as error:
        if error.filename == temporary or (error.filename is None and error.errno in _NO_ROOM):
            raise OSError(error.errno, error.strerror, path) from None
        raise
    finally:
        discard_temporaries(temporary)


def write_all(data: bytes, stream: BinaryIO) -> None:
    """Write every byte, even to an unbuffered stream that takes only a part at a time."""
    unwritten = memoryview(data)
    while unwritten:
        unwritten = unwritten[stream.write(unwritten) :]


def as_csv(frame: pl.DataFrame, *, header: bool) -> bytes:
    """Rows as UTF-8 CSV, with every digit of each number and with formulas made plain text."""

    import polars as pl

    def defused(column: pl.Series) -> pl.Series:
        if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
            return column
        text = column.cast(pl.String).alias("text")  # polars would read a name such as ^a$ as a pattern
        if not text.str.contains(_SIGNS).any():
            return text
        marked = text.str.replace_all(_FORMULA_START, "${1}'${2}")
        return text.zip_with(text.str.contains(_NUMBER_OR_SIGN), marked)

    buffer = io.BytesIO()
    if header:
        defused(pl.Series(frame.columns)).to_frame().transpose().write_csv(buffer, include_header=False)
    pl.DataFrame({str(j): defused(column) for j, column in enumerate(frame)}).write_csv(
        buffer, include_header=False
    )
    return buffer.getvalue()
