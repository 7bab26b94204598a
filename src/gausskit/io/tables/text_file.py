"""Opening a file that may be gzipped, as bytes or as text."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, TextIO

from gausskit.io.advice import Message, ReadError, Remedy

BYTE_ORDER_MARK = "\ufeff"

_GZIP_SIGNATURE = b"\x1f\x8b"


@contextmanager
def open_bytes(path: str) -> Iterator[tuple[Any, BinaryIO]]:
    """The content, and the file itself, whose position shows how much has been read."""
    try:
        with open(path, "rb") as file:
            zipped = file.peek(len(_GZIP_SIGNATURE)).startswith(_GZIP_SIGNATURE)
            yield gzip.GzipFile(fileobj=file) if zipped else file, file
    except EOFError, zlib.error, gzip.BadGzipFile:
        raise ValueError("the gzip data is cut short or damaged; copy or compress it again.") from None


@contextmanager
def open_text(path: str, encoding: str) -> Iterator[tuple[TextIO, BinaryIO]]:
    try:
        with open_bytes(path) as (content, file), io.TextIOWrapper(content, encoding=encoding) as text:
            yield text, file
    except UnicodeError:
        raise ReadError(Message(f"it is not {encoding} text", Remedy.ENCODING)) from None
