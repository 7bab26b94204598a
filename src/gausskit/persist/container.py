"""The bytes of a model file: a signature line, a line of JSON, raw arrays and a digest."""

import hashlib
import json
import math
import os
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gausskit.io.output import replace_file
from gausskit.messages import plain

FORMAT_VERSION = 2

_SIGNATURE = b"gausskit model "
_DIGEST_BYTES = hashlib.sha256().digest_size
_NUMBER_TYPE = "<f8"

_LONGEST_FIRST_LINE = 64
"""Bytes. A file of another kind may have no line break for gigabytes."""


class Contents(NamedTuple):
    """Values that JSON can hold, and arrays of numbers, each by name."""

    header: dict[str, Any]
    arrays: dict[str, NDArray[Any]]


def write(path: str | os.PathLike[str], contents: Contents) -> None:
    """Write the file atomically: whatever happens, `path` holds the old file or the whole new one."""
    shapes = {name: array.shape for name, array in contents.arrays.items()}
    text = json.dumps(contents.header | {"arrays": shapes}, default=_as_plain)
    pieces: list[Any] = [_SIGNATURE + f"{FORMAT_VERSION}\n{text}\n".encode()]
    pieces += [np.ascontiguousarray(array, _NUMBER_TYPE).ravel().data for array in contents.arrays.values()]
    digest = hashlib.sha256()
    with replace_file(path) as file:
        for piece in pieces:
            digest.update(piece)
            file.write(piece)
        file.write(digest.digest())


def read_checked(path: str | os.PathLike[str]) -> tuple[int, bytes, memoryview]:
    """The format version, header and body of a file that is a model file, not too new, and whole."""
    with open(path, "rb") as file:
        first = file.readline(_LONGEST_FIRST_LINE)
        version = first.removeprefix(_SIGNATURE).strip()
        if not first.startswith(_SIGNATURE) or not version.isdigit():
            raise ValueError(f"{path} is not a gausskit model file.")
        if int(version) > FORMAT_VERSION:
            raise ValueError(
                f"{path} has format version {int(version)}, which is newer than this gausskit reads "
                f"({FORMAT_VERSION}). Upgrade gausskit."
            )
        text = file.readline()
        rest = memoryview(file.read())
    body = rest[:-_DIGEST_BYTES]
    digest = hashlib.sha256(first + text)
    digest.update(body)
    if digest.digest() != rest[-_DIGEST_BYTES:]:
        raise ValueError(
            f"{path} is damaged or cut short: its checksum does not match. Copy or fit it again."
        )
    return int(version), text, body


def unpack(text: bytes, body: memoryview) -> Contents:
    header = json.loads(text)
    numbers = np.frombuffer(body, _NUMBER_TYPE)
    arrays = {}
    start = 0
    for name, shape in header["arrays"].items():
        stop = start + math.prod(shape)
        arrays[name] = numbers[start:stop].reshape(shape)
        start = stop
    return Contents(header, arrays)


def _as_plain(value: Any) -> Any:
    """NumPy values as Python's; anything else, such as a date that names a column, as text."""
    if isinstance(value, np.generic):
        return plain(value)
    return np.asarray(value).tolist() if hasattr(value, "__array__") else str(value)
