"""Output files survive failures, and their text never becomes a formula."""

import csv
import errno
import io
import os
import stat
import subprocess
import sys

import polars as pl
import pytest

from gausskit.io.output import as_csv, replace_file, write_all

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def write(path, data=b"new"):
    with replace_file(path) as stream:
        stream.write(data)


def written_rows(frame, header=True):
    stream = io.BytesIO()
    write_all(as_csv(frame, header=header), stream)
    return list(csv.reader(io.StringIO(stream.getvalue().decode(), newline="")))


@pytest.mark.parametrize("failure", [ValueError, KeyboardInterrupt])
def test_failure_leaves_the_old_file_and_nothing_else(failure, tmp_path):
    write(tmp_path / "out", b"old")
    with pytest.raises(failure), replace_file(tmp_path / "out") as stream:
        stream.write(b"half")
        raise failure
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"out": b"old"}


@posix
def test_permissions_follow_the_umask_and_then_the_old_file(tmp_path):
    path, umask = tmp_path / "out", os.umask(0o027)
    try:
        write(path)
    finally:
        os.umask(umask)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    path.chmod(0o604)
    write(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o604


@posix
def test_writes_through_a_symlink(tmp_path):
    (tmp_path / "link").symlink_to("real")
    for data in (b"first", b"second"):
        write(tmp_path / "link", data)
        assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_bytes() == data


@posix
def test_writes_into_a_fifo(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write(tmp_path / "pipe")
    assert os.read(reader, 10) == b"new" and (tmp_path / "pipe").is_fifo()
    os.close(reader)


@posix
def test_redirected_stdout_is_added_to_and_polars_stays_unloaded(tmp_path):
    script = (
        "import sys; from gausskit.io.output import replace_file\n"
        "with replace_file('/dev/stdout') as stream: stream.write(b'new')\n"
        "assert 'polars' not in sys.modules"
    )
    (tmp_path / "log").write_bytes(b"old ")
    with open(tmp_path / "log", "ab") as log:
        subprocess.run([sys.executable, "-c", script], stdout=log, check=True)
    assert (tmp_path / "log").read_bytes() == b"old new"


def test_errors_name_the_users_path(tmp_path):
    with pytest.raises(FileNotFoundError) as caught:
        write(tmp_path / "absent" / "out")
    assert caught.value.filename == str(tmp_path / "absent" / "out")
    with pytest.raises(OSError) as caught, replace_file(tmp_path / "out"):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert (caught.value.errno, caught.value.filename) == (errno.ENOSPC, str(tmp_path / "out"))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t=1", "-1+1", "-1\n=2"])
def test_formulas_are_made_text(text):
    assert written_rows(pl.DataFrame({text: [text]})) == [["'" + text], ["'" + text]]


def test_formulas_in_categories_and_after_semicolons():
    frame = pl.DataFrame({"a": pl.Series(["=1"], dtype=pl.Categorical), "b": ["x;=1"]})
    assert written_rows(frame, header=False) == [["'=1", "x;'=1"]]


def test_other_text_is_unchanged():
    cells = ["-1", "+2.5e3", "-", "+", "007", "a=b", 'say "hi", then\ngo', "健康", "*", "^a$"]
    assert written_rows(pl.DataFrame({cell: [cell] for cell in cells})) == [cells, cells]


def test_numbers_keep_every_digit():
    values = [1 / 3, 1e-300, -2.5, 1 - 1e-12]
    assert [float(row[0]) for row in written_rows(pl.DataFrame({"p": values}), header=False)] == values


@posix
def test_closed_pipe_is_a_broken_pipe_error():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb", buffering=0) as stream, pytest.raises(BrokenPipeError):
        write_all(b"0.5", stream)
