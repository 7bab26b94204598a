"""Files as people save them give the clean file's rows; mistakes get a message that says where."""

import datetime
import decimal
import gzip
import os
import pickle
import threading
from contextlib import contextmanager

import numpy as np
import pandas as pd
import polars as pl
import pytest

from gausskit.cli.reading import read_options
from gausskit.cli.remedies import ENDINGS
from gausskit.io.advice import ReadError, Remedy
from gausskit.io.file_columns import to_learn
from gausskit.io.files import FileSource
from gausskit.io.tables import TableFiles, match_name

RNG = np.random.default_rng(0)
NAMES = ["长度", "width mm", "Größe"]
X = RNG.normal(size=(40, 3)).round(3)
LABELS = list(np.resize(["007", "NA", "健康", "hid", "hId"], len(X)))
FRAME = pd.DataFrame(X, columns=NAMES).assign(group=LABELS)


def text_of(frame=FRAME, index=False, **options):
    return frame.to_csv(index=index, lineterminator="\n", **options)


CLEAN = text_of()
HEAD, *LINES = CLEAN.splitlines()


@pytest.fixture
def save(tmp_path):
    def save(content, name="t.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a few lines a block, so that small files have many block borders and outrun their head."""
    monkeypatch.setattr("gausskit.io.tables.delimited._PIECE", 64)
    monkeypatch.setattr("gausskit.io.tables.table_files.BATCH_BYTES", 100)
    monkeypatch.setattr("gausskit.io.tables.table_files._HEAD_BYTES", 100)


def opened(paths, **options):
    return TableFiles(paths, read_options(**options))


@contextmanager
def advises(option):
    """The commands name this option, and Python is told of none."""
    with pytest.raises(ReadError) as caught:
        yield
    assert option in pickle.loads(pickle.dumps(caught.value)).worded(ENDINGS)
    assert "--" not in str(caught.value)


def read(table, numbers, texts=()):
    chunks = list(table.read(numbers, texts))
    done = [chunk.done for chunk in chunks]
    assert done == sorted(done) and done[-1] == 1
    return pl.concat(chunk.numbers for chunk in chunks), pl.concat(chunk.texts for chunk in chunks)


def learnt(table, target=None):
    source = to_learn(FileSource.of(table, target, None))
    source.settled_schema()
    return source


def measurements(table, target=None):
    return list(learnt(table, target).schema.numbers)


def values(path, **options):
    table = opened([path], **options)
    return read(table, measurements(table))[0].to_dict(as_series=False)


def assert_clean(table, names=NAMES, target="group"):
    assert measurements(table, target) == names
    numbers, texts = read(table, names, [target])
    np.testing.assert_array_equal(numbers.to_numpy(), X)
    assert texts[target].to_list() == LABELS


FORMS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "tabs": text_of(sep="\t"),
    "pipes": text_of(sep="|"),
    "decimal comma": text_of(sep=";", decimal=","),
    "quoted decimal comma": text_of(decimal=","),
    "separator hint": "sep=;\n" + text_of(sep=";"),
    "title": "Field survey,,,\n,,,\n" + CLEAN,
    "export details": "Survey, spring\nRows,40\n\n" + CLEAN,
    "empty rows": "\n".join([HEAD, "", *LINES[:9], "", ",,,", "  ", " , ,,", *LINES[9:], ",,,", "", ""]),
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": text_of(quoting=1).replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows": HEAD + "\n" + ",\n".join(LINES),
    "saved index": text_of(FRAME.set_axis(RNG.permutation(40)), index=True),
    "R": text_of(index=True, index_label=False, sep=" ", quoting=2),
    "id": text_of(FRAME.assign(PassengerId=RNG.permutation(40), No=range(1, 41))),
    "names and dates": text_of(FRAME.assign(day="2026-03-04", note='a, "b"\n\nc;d', empty=None)),
    "inch marks": HEAD + ",size\n" + "".join(line + ',pipe 5"\n' for line in LINES),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("cut", [False, True])
def test_text_forms(form, cut, save, request):
    if cut:
        request.getfixturevalue("small_blocks")
    assert_clean(opened([save(FORMS[form])]))


@pytest.mark.parametrize("prefix", ["", "\ufeff", "Survey\n\n"])
def test_no_header(prefix, save):
    table = opened([save(prefix + "\n".join(LINES))])
    assert not table.has_header and "no header" in table.notes[-1].fact
    assert_clean(table, ["1", "2", "3"], "4")


def test_no_header_keeps_a_first_row_with_gaps(save):
    numbers, _ = read(opened([save("\n".join(["1.5,,,hid", *LINES]))]), ["1", "2", "3"])
    assert numbers.height == 41 and numbers.row(0) == (1.5, None, None)


@pytest.mark.parametrize("names", [["400", "402.5", "405"], ["0", "1", "2"], ["age", "2019", "2020"]])
def test_numbers_as_column_names(names, save):
    assert_clean(opened([save(text_of(FRAME.set_axis([*names, "group"], axis=1)))]), names)


def test_doubtful_first_row_is_for_the_user_to_settle(save):
    path = save("0.5,oops,0.25\n" + text_of(FRAME[NAMES], header=False))
    with advises("--no-header"):
        opened([path])
    assert opened([path], header=True).names == ("0.5", "oops", "0.25")
    with pytest.raises(ValueError, match="line 1, column '2': 'oops'"):
        values(path, header=False)


def test_repeated_and_awkward_names(save):
    table = opened([save("a,a,*,^a$\n1.5,2,3,4\n")])
    assert read(table, measurements(table))[0].to_dicts() == [{"a": 1.5, "a (2)": 2, "*": 3, "^a$": 4}]
    assert "'a (2)'" in table.notes[0].fact


def test_missing_cells_and_booleans(save):
    missing = ["", "NA", "n/a", "NaN", "?", "null", "#N/A", " "]
    path = save("x,ok\n2.5,TRUE\n" + "".join(f"{cell},false\n" for cell in missing))
    assert values(path) == {"x": [2.5] + [None] * 8, "ok": [1] + [0] * 8}


def test_row_of_missing_cells_is_a_data_row(save):
    assert values(save("x,y\n1.5,2\nNA,NA\n,\nnan,\n")) == {"x": [1.5, None, None], "y": [2, None, None]}


def test_one_column(save, small_blocks):
    assert values(save("mass kg\n" + "1.5\n\n" * 100 + "3\n\n\n")) == {"mass kg": [1.5, None] * 100 + [3]}
    assert values(save("mass\n1,5\n2,25\n")) == {"mass": [1.5, 2.25]}


def test_column_as_both_number_and_text(save):
    numbers, texts = read(opened([save("x,y\n007,a\n1.50,\n")]), ["X"], ["x", "y"])
    assert numbers["X"].to_list() == [7, 1.5] and texts.rows() == [("007", "a"), ("1.50", None)]


def test_accents_in_either_normal_form_are_one_label(save):
    assert read(opened([save("x,y\n1,\u00e9\n2,e\u0301\n")]), [], ["y"])[1]["y"].to_list() == ["\u00e9"] * 2


@pytest.mark.parametrize(
    "text,mark,expected",
    [
        ('x,y\n"1,234",a\n950,b\n', ".", [1234, 950]),
        ("x;y\n1,234;a\n950;b\n", ",", [1.234, 950]),
        ("x;y\n1.234;a\n950;b\n", ",", [1234, 950]),
        ("x;y\n1.234;a\n950;b\n", ".", [1.234, 950]),
        ("x;y\n1,5;a\n2.000;b\n", ",", [1.5, 2000]),
    ],
)
def test_ambiguous_marks_need_the_option(text, mark, expected, save):
    with advises("--decimal"):
        values(save(text))
    assert values(save(text), decimal=mark) == {"x": expected}


@pytest.mark.parametrize("row", [0, 20, 400])
@pytest.mark.parametrize(
    "line,message",
    [
        ("1.0,about 3,2.0,NA", ", column 'width mm': 'about 3' is not a number"),
        ("1.0,2.0,-Infinity,NA", ", column 'Größe': '-[Ii]nf.*' is not a finite number"),
        ("1.0,2.0,NA", " has 3 cells"),
        ("1.0,2.0,3.0,4.0,NA", " has 5 cells"),
        ('1.0,2.0,3.0,"NA', " has a quoted cell"),
    ],
)
def test_faults_are_placed(row, line, message, save, small_blocks):
    lines = LINES * 10
    path = save("\n".join(["Title", HEAD, *lines[:row], line, *lines[row:]]))
    with pytest.raises(ValueError, match=rf"t\.csv.* line {row + 3}{message}"):
        table = opened([path])
        read(table, measurements(table, "group"), ["group"])


def test_line_numbers_count_line_breaks_in_cells(save, small_blocks):
    with pytest.raises(ValueError, match="line 202, column 'x'"):
        values(save("x,note\n" + '1.5,"a\nb"\n\n2,c\n' * 50 + "oops,d\n"))


@pytest.mark.parametrize("cell", ["{}.1 cm", "<0.{}", "{}%", "${}", "{} 234"])
def test_column_of_quantities_is_not_left_out(cell, save):
    with pytest.raises(ValueError, match="line 2, column 'y'"):
        values(save("x,y\n" + "".join(f"1.5,{cell.format(1 + row % 25)}\n" for row in range(100))))


def test_columns_are_followed_beyond_the_head(save, small_blocks):
    rows = np.arange(600)
    columns = {
        "late": np.where(rows > 500, 0.5, np.nan),
        "sample": rows * 3 % 1500,
        "row": rows,
        "never": np.nan,
    }
    table = opened([save(text_of(pd.DataFrame(columns | {"year": rows + 1400, "dose": rows + 1})))])
    assert measurements(table) == measurements(table) == ["late", "sample", "year", "dose"]
    assert [note.split("'")[1] for note in learnt(table).notes] == ["dose", "row", "never"]
    with pytest.raises(ValueError, match="line 2, column 'y': 'pending'"):
        values(save("x,y\n" + "1.5,pending\n" * 200 + "1.5,2.5\n" * 400))


def test_many_files(save):
    first = save(text_of(FRAME[:25]), "a.csv")
    second = save(text_of(FRAME[25:].iloc[:, ::-1].rename(columns=str.title), sep=";"), "b.csv")
    assert_clean(opened([first, save(HEAD, "none.csv"), second]))
    with pytest.raises(ValueError, match=r"c\.csv: there is no column 'width mm'"):
        read(opened([first, save("长度,x\n1,2\n", "c.csv")]), NAMES)


def test_wide_file(save):
    wide = RNG.normal(size=(8, 2000)).round(4)
    table = opened([save(text_of(pd.DataFrame(wide).add_prefix("gene")))])
    np.testing.assert_array_equal(read(table, measurements(table))[0].to_numpy(), wide)


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16", "utf-16-le"])
def test_encoding_is_never_guessed(encoding, save):
    path = save(CLEAN.encode(encoding))
    with advises("--encoding"):
        opened([path])
    assert_clean(opened([path], encoding=encoding))


@pytest.mark.skipif(os.name != "posix", reason="needs a FIFO")
def test_pipe_can_be_read_again(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[CLEAN.encode()]).start()
    table = opened([tmp_path / "pipe"])
    assert_clean(table)
    assert_clean(table)


def test_parquet(tmp_path, small_blocks):
    FRAME.astype({"group": "category"}).set_axis(RNG.permutation(40)).to_parquet(tmp_path / "t[1].parquet")
    assert_clean(opened([tmp_path / "t[1].parquet"]))


def test_parquet_types(tmp_path):
    numbers = {
        "small": pl.Series([1, None], dtype=pl.UInt8),
        "*": pl.Series([0.5, np.nan], dtype=pl.Float32),
        "flag": [True, None],
        "money": [decimal.Decimal("1.25"), None],
        "text": ["2.5", "NA"],
    }
    others = {"day": [datetime.date(2026, 3, 4)] * 2, "wait": [datetime.timedelta(1)] * 2, "list": [[1], [2]]}
    pl.DataFrame(numbers | others | {"label": [7.0, np.nan]}).write_parquet(tmp_path / "t")
    table = opened([tmp_path / "t"])
    assert measurements(table, "label") == list(numbers)
    found, texts = read(table, list(numbers), ["label"])
    assert found.rows() == [(1, 0.5, 1, 1.25, 2.5), (None,) * 5] and texts["label"].to_list() == ["7", None]
    with pytest.raises(ValueError, match="row 1, column 'day': '2026-03-04'"):
        read(table, ["day"])


def test_workbook(tmp_path, small_blocks):
    path = tmp_path / "t.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Field survey": ["spring"]}).to_excel(book, sheet_name="Cover", index=False)
        FRAME.assign(day=datetime.date(2026, 3, 4)).to_excel(book, sheet_name="Data", startrow=2, index=False)
        pd.DataFrame({"x": [1.234, 2, "oops"], "y": [7, 8.5, 7]}).to_excel(book, sheet_name="More")
    table = opened([path])
    assert_clean(table)
    assert "'Data'" in table.notes[0].fact
    more = opened([path], sheet="more")
    assert read(more, [], ["y"])[1]["y"].to_list() == ["7", "8.5", "7"]
    with pytest.raises(ValueError, match="row 4, column 'x': 'oops'"):
        read(more, ["x"])
    with pytest.raises(ValueError, match="no sheet 'Date'; did you mean 'Data'"):
        opened([path], sheet="Date")


@pytest.mark.parametrize(
    "content,options,message",
    [
        ("", {}, "empty"),
        (" \n,,\n", {}, "empty"),
        (HEAD, {}, "no data rows"),
        ("name\nAl\nBo\nCy\nDi\nEd\n", {}, "no columns to use.*'name': mostly distinct text"),
        (gzip.compress(CLEAN.encode() * 200)[:-20], {}, "gzip data is cut short"),
        (FRAME.to_parquet()[:-20], {}, "Parquet"),
        (b"PK\x03\x04 and no more", {}, "workbook"),
        (CLEAN, {"encoding": "utf-9"}, "--encoding"),
        (CLEAN, {"separator": "::"}, "--separator"),
        (CLEAN, {"decimal": ";"}, "--decimal"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_refusals(content, options, message, save):
    with pytest.raises(ValueError, match=message):
        values(save(content), **options)


def test_a_sheet_needs_a_workbook(save, cli):
    assert "--sheet" in cli(["describe", str(save(CLEAN)), "--sheet", "Data"], fail=True).err


def test_the_commands_can_word_every_remedy():
    assert set(ENDINGS) == set(Remedy)


def test_match_name():
    names = ["hid", "hId", "Gr\u00f6\u00dfe", "group"]
    assert [match_name(name, names) for name in ["hId", " GROUP ", "gro\u0308\u00dfe"]] == [
        "hId",
        "group",
        "Gr\u00f6\u00dfe",
    ]
    with pytest.raises(ValueError, match="'HID' fits 'hid' and 'hId'"):
        match_name("HID", names)
    with pytest.raises(ValueError, match="'gruop'; did you mean 'group'"):
        match_name("gruop", names)
