"""Which reader a file gets, by its first bytes or, where those say nothing, by the end of its name."""

import os
import re
import zipfile
from collections.abc import Callable
from functools import partial

from gausskit.io.tables.arff import read_arff
from gausskit.io.tables.delimited import DelimitedText
from gausskit.io.tables.parquet import PARQUET_SIGNATURE, Parquet
from gausskit.io.tables.reader import Reader, ReadOptions
from gausskit.io.tables.statistical import read_statistical
from gausskit.io.tables.text_file import open_bytes
from gausskit.io.tables.workbook import read_workbook

type Opener = Callable[[str, ReadOptions], Reader]

_SIGNATURE_BYTES = 1 << 16
"""An ARFF file may open with a long comment."""

_SPSS = partial(read_statistical, "sav")
_STATA = partial(read_statistical, "dta")
_SAS = partial(read_statistical, "sas7bdat")

_BY_SIGNATURE: dict[bytes, Opener | str] = {
    PARQUET_SIGNATURE: Parquet,
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": read_workbook,
    rb"\$FL[23]@": _SPSS,
    rb"<stata_dta>": _STATA,
    rb"\x00{12}\xc2\xea\x81\x60": _SAS,
    rb"HEADER RECORD\*{7}": partial(read_statistical, "xport"),
    rb"(\xef\xbb\xbf)?\s*(%[^\n]*\n\s*)*+(?i:@relation)\s": read_arff,
    rb"BZh\d1AY&SY": "a bzip2 archive",
    rb"\xfd7zXZ\x00": "an xz archive",
    rb"\x28\xb5\x2f\xfd": "a Zstandard archive",
    rb"7z\xbc\xaf": "a 7z archive",
    rb"Rar!\x1a": "a RAR archive",
    rb"(?s:.{257})ustar[\x00 ][0 ]": "a tar archive",
    rb"RD[AX]\d\n[AX]\n|X\n\x00\x00\x00": "an R data file",
    rb"MATLAB \d\.\d MAT-file": "a MATLAB file",
    rb"\x89HDF\r\n": "an HDF5 file",
    rb"\x93NUMPY": "a NumPy file",
    rb"ARROW1\x00": "an Arrow or Feather file",
    rb"SQLite format 3\x00": "an SQLite database",
    rb"\x80[\x04\x05]\x95": "a Python pickle",
    rb"%PDF-\d": "a PDF document",
    rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:': "JSON",
    rb"(#[^\n]*\n)*+[-+.,\d]+([ \t]+(qid|\d+):[-+.\deE]+)+[ \t]*(#|\r?\n)": "svmlight or LIBSVM text",
}
"""A reader, or the name of a format that has none."""

_BY_ENDING: dict[str, Opener] = {
    ".parquet": Parquet,
    ".sav": _SPSS,
    ".por": partial(read_statistical, "por"),
    ".dta": _STATA,
    ".sas7bdat": _SAS,
}

_WORKBOOK_PARTS = ("xl/", "content.xml")
"""What makes a zip archive one of Excel's or of LibreOffice's."""


def opener_for(path: str, name: str) -> Opener:
    if os.path.isdir(path):
        return Parquet
    with open_bytes(path) as (content, _):
        start = content.read(_SIGNATURE_BYTES)
    found = next((each for signature, each in _BY_SIGNATURE.items() if re.match(signature, start)), None)
    if found is read_workbook and _is_other_archive(path):
        found = "a zip archive"
    if isinstance(found, str):
        advice = "unpack it" if found.endswith("archive") else "save its table as CSV or Parquet"
        raise ValueError(f"it is {found}, which gausskit does not read; {advice} first.")
    return found or _BY_ENDING.get(os.path.splitext(name)[1].lower(), DelimitedText)


def _is_other_archive(path: str) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return not any(part.startswith(_WORKBOOK_PARTS) for part in archive.namelist())
