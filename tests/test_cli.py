"""The commands, from files to results."""

import io
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracles import blobs, close, with_gaps
from sklearn.metrics import confusion_matrix, log_loss

import gausskit as gk
from gausskit.io.locking import locked
from gausskit.persist import model_file

X, CODES = blobs()
Y = np.array(["007", "NA", "健康"])[CODES]
FRAME = pd.DataFrame(X, columns=list("abcd")).assign(group=Y)
GAUSSKIT = Path(sys.executable).with_name("gausskit")
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and devices")


@pytest.fixture(autouse=True)
def files(cli):
    FRAME.to_csv("t.csv", index=False)
    gk.LDA().fit(FRAME, "group").save("lda.gk")


def table(outcome):
    return pd.read_csv(io.StringIO(outcome.out), dtype={"predicted": str}, keep_default_na=False)


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ("", gk.AutoGDA()),
        ("--model qda --unbiased --priors equal", gk.QDA(unbiased=True, priors="equal")),
        ("--model naive --cost 健康 007 9", gk.NaiveBayes(costs={("健康", "007"): 9})),
        (
            "--model lda --shrinkage auto --priors NA=.5 007=.2 健康=.3",
            gk.LDA(shrinkage="auto", priors=[0.2, 0.5, 0.3]),
        ),
    ],
)
def test_fit_and_predict_equal_the_library(cli, options, model):
    holed = FRAME.assign(a=with_gaps(X[:, 0]))
    holed.to_csv("t.csv", index=False)
    said = cli(f"fit t.csv --target GROUP -o m.gk {options}").out
    scores = table(cli("predict m.gk t.csv"))
    assert list(scores) == ["predicted", "p_007", "p_NA", "p_健康"]
    close(scores.iloc[:, 1:], model.fit(holed, "group").predict_proba(holed))
    assert list(scores.predicted) == list(model.predict(holed)) == list(gk.load("m.gk").predict(holed))
    assert options or f"error on new rows: {model.estimated_error_:.1%}" in said


def test_weights_columns_and_unlabelled_rows(cli):
    frame = FRAME.assign(w=CODES + 1, group=np.where(FRAME.index < 5, "", Y))
    frame.to_csv("t.csv", index=False)
    assert (
        "5 rows with no label"
        in cli("fit t.csv --target group --weights w --columns d b --model lda -o m.gk").err
    )
    expected = gk.LDA().fit(frame[5:][["d", "b"]], Y[5:], frame.w[5:]).predict_proba(frame)
    close(table(cli("predict m.gk t.csv")).iloc[:, 1:], expected)


def test_keep_and_reject(cli):
    new = FRAME[:3].assign(b=[0, 99, 0], Id=["007", "=1+1", "-1"], predicted="old")
    new[new.columns[::-1]].rename(columns={"a": "A"}).to_csv("new.csv", index=False)
    cli("predict lda.gk new.csv --keep Id predicted --reject 0.001 -o out.csv")
    scores = pd.read_csv("out.csv", dtype={"Id": str, "predicted": str}, keep_default_na=False)
    assert list(scores.Id) == ["007", "'=1+1", "-1"] and set(scores["predicted (input)"]) == {"old"}
    assert list(scores.rejected) == list(scores.predicted == "") == [False, True, False]
    close(scores.typicality, gk.load("lda.gk").typicality(new))


def test_columns_go_by_position_when_a_side_has_no_names(cli):
    gk.LDA().fit(X, CODES).save("plain.gk")
    FRAME[list("abcd")].to_csv("bare.csv", index=False, header=False)
    for line in "predict plain.gk t.csv", "predict lda.gk bare.csv":
        outcome = cli(line)
        close(table(outcome).iloc[:, 1:], gk.LDA().fit(X, CODES).predict_proba(X))
        assert "by position" in outcome.err


def test_evaluate(cli):
    model, found = gk.load("lda.gk"), json.loads(cli("evaluate lda.gk t.csv --json").out)
    close([found["accuracy"], found["log_loss"]], [model.score(X, Y), log_loss(Y, model.predict_proba(X))])
    close(found["confusion"], confusion_matrix(Y, model.predict(X)))
    assert f"Accuracy {model.score(X, Y):.2%}" in cli("evaluate lda.gk t.csv").out


@pytest.mark.parametrize(
    "labels", [np.array(["健康", "NA", "007"])[CODES], CODES * 5, np.array(["10", "9", "x"])[CODES]]
)
@pytest.mark.parametrize("model", ["lda", "qda", "naive"])
def test_update_and_merge_equal_one_fit(cli, model, labels):
    frame, early = FRAME.assign(group=labels), (CODES < 2) & (FRAME.index < 70)
    frame[early].to_csv("a.csv", index=False)
    frame[~early][frame.columns[::-1]].to_parquet("b.parquet", index=False)
    for data, output in ("a.csv b.parquet", "whole"), ("a.csv", "a"), ("b.parquet", "b"):
        cli(f"fit {data} --target group --model {model} -o {output}.gk")
    cli("merge a.gk b.gk -o merged.gk")
    cli("update a.gk b.parquet")
    whole = gk.load("whole.gk")
    for joined in gk.load("merged.gk"), gk.load("a.gk"):
        assert list(joined.classes_) == list(whole.classes_)
        close(joined.predict_proba(frame), whole.predict_proba(frame))


@pytest.mark.parametrize(
    ("labels", "spelled"), [(CODES > 0, np.where(CODES, "TRUE", "FALSE")), (CODES, CODES * 1.0)]
)
def test_a_file_may_spell_a_models_labels_its_own_way(cli, labels, spelled):
    gk.LDA().fit(X, labels).save("m.gk")
    FRAME.assign(group=spelled).to_csv("t.csv", index=False)
    cli("update m.gk t.csv --target group")
    assert gk.load("m.gk").classes_.tolist() == np.unique(labels).tolist()
    found = json.loads(cli("evaluate m.gk t.csv --target group --json").out)
    close(found["accuracy"], gk.load("m.gk").score(X, labels))


def test_update_finds_respelled_classes_and_remembers_the_weights(cli):
    FRAME.assign(group=CODES * 1.0, w=2).to_csv("a.csv", index=False)
    FRAME.assign(group=CODES + 1, w=3).to_csv("b.csv", index=False)
    cli("fit a.csv --target group --weights w --model lda -o m.gk")
    cli("fit b.csv --target group --weights w --model lda -o b.gk")
    assert "4 classes" in cli("merge m.gk b.gk -o both.gk").out
    outcome = cli("update m.gk b.csv --priors equal")
    assert "650 rows" in outcome.out and "Added class '3'" in outcome.err
    assert list(gk.load("m.gk").classes_) == ["0.0", "1.0", "2.0", "3"]


def test_a_header_of_numbers_is_known_by_the_models_names(cli):
    gk.LDA().fit(pd.DataFrame(X), Y).save("m.gk")
    pd.DataFrame(X[:4]).to_csv("new.csv", index=False)
    close(table(cli("predict m.gk new.csv -o -")).iloc[:, 1:], gk.load("m.gk").predict_proba(X[:4]))


def test_nothing_is_left_out_in_silence(cli):
    frame = FRAME.assign(Id=[1, 1, np.nan, *range(127)], has_id=FRAME.index % 2)
    frame.iloc[7] = np.nan
    frame.to_csv("a.csv", index=False)
    frame.assign(extra=frame.a).to_excel("b.xlsx", index=False)
    outcome = cli("fit a.csv b.xlsx --target group -o m.gk")
    assert "258 rows, 5 columns" in outcome.out
    for words in "'Id': identifiers", "Left out 'extra'", "Skipped 1 row of a.csv", "Skipped 1 row of b.xlsx":
        assert words in outcome.err


def test_an_identifier_as_the_target_is_refused(cli):
    pd.DataFrame({"x": 0.5, "key": range(60_000)}).to_csv("t.csv", index=False)
    assert "identifier" in cli("fit t.csv --target key -o m.gk", fail=True).err


def test_describe(cli):
    found = json.loads(
        cli("describe t.csv --json --unbiased --prior-mean 0 --prior-sd 1 2 3 4 --prior-rows 5").out
    )
    assert found["columns"] == list("abcd")
    close(found["cov"], np.cov(X.T))
    close(found["posterior_mean"], X.sum(axis=0) / 135)
    text = cli("describe t.csv --level 0.9").out
    assert "90% t intervals" in text and f"{X[:, 0].mean():.5f}" in text and "maximum likelihood" in text


def test_demo(cli):
    assert "x2 = 14.78 - 2.02 x1" in cli("demo").out
    assert Path("gausskit-demo.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "commands"),
        ("fit t.csv --target gruop -o lda.gk", "did you mean 'group'"),
        ("fit t.csv --target a -o lda.gk", "continuous"),
        ("fit none.csv --target group -o lda.gk", "none.csv: No such file"),
        ("fit . --target group -o lda.gk", "folder"),
        ("fit t.csv --target group -o no/m.gk", "folder"),
        ("fit t.csv --target group -o t.csv", "overwritten"),
        ("fit t.csv --target group -o lda.gk --unbiased", "--model auto"),
        ("fit t.csv --target group -o lda.gk --priors 007=1", "no entry"),
        ("fit t.csv --target group -o lda.gk --weights a", "negative"),
        ("predict t.csv lda.gk", "not a gausskit model"),
        ("predict lda.gk t.csv -o lda.gk", "overwritten"),
        ("predict lda.gk t.csv -o out.xlsx", "CSV"),
        ("predict lda.gk t.csv --reject 5", "between 0 and 1"),
        ("predict lda.gk t.csv --keep name", "no column 'name'"),
        ("evaluate lda.gk other.csv", "label 'new'"),
        ("merge lda.gk qda.gk -o lda.gk", "pooling"),
        ("describe t.csv --prior-mean 0", "--prior-sd"),
        ("demo -o figure.doc", "not supported"),
    ],
)
def test_mistakes_get_one_message_and_damage_nothing(cli, line, words):
    FRAME.assign(group="new").to_csv("other.csv", index=False)
    gk.QDA().fit(FRAME, "group").save("qda.gk")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = cli(line, fail=True)
    assert words in outcome.err and outcome.out == ""
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_commands_import_only_what_they_need():
    script = """
import sys
from gausskit.cli.main import main
assert main("fit t.csv --target group -o m.gk".split()) == main("predict m.gk t.csv -o o.csv".split()) == 0
assert not {"sklearn", "matplotlib", "pandas", "scipy.special"} & set(sys.modules)
assert main("report t.csv --target group -o r.html".split()) == 0 and "sklearn" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@posix
def test_a_closed_pipe_is_silent():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([GAUSSKIT, "predict", "lda.gk", "t.csv"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_one_message():
    with open("/dev/full", "w") as full:
        done = subprocess.run([GAUSSKIT, "evaluate", "lda.gk", "t.csv"], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and done.stderr.count(b"\n") == 1 + done.stderr.count(b"note:")
    assert b"No space left" in done.stderr


@posix
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_command_leaves_the_old_output(stop):
    Path("out.csv").write_text("old")
    head, rows = Path("t.csv").read_bytes().split(b"\n", 1)
    Path("long.csv").write_bytes(head + b"\n" + rows * 200)
    command = subprocess.Popen(
        [GAUSSKIT, "predict", "lda.gk", *["long.csv"] * 100, "-o", "out.csv"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits "ignore"
    )
    while command.poll() is None and not any(path.stat().st_size for path in Path().glob(".gausskit-*")):
        time.sleep(0.01)
    command.send_signal(stop)
    assert b"Traceback" not in command.communicate()[1] and command.returncode == 128 + stop
    assert Path("out.csv").read_text() == "old" and not list(Path().glob(".gausskit-*"))


def test_a_column_named_p_is_no_p_value(cli):
    pd.DataFrame({"t": [1.0, 2, 3], "p": [3.0, 2, 1.5]}).to_csv("p.csv", index=False)
    last_row = cli("describe p.csv").out.splitlines()[-1].split()
    close([float(cell) for cell in last_row[1:]], np.cov([[1, 2, 3], [3, 2, 1.5]], bias=True)[1], 1e-4)


def test_two_updates_at_once_both_count():
    with locked("lda.gk", on_waiting=pytest.fail):
        both = [
            subprocess.Popen([GAUSSKIT, "update", "lda.gk", "t.csv"], stderr=subprocess.PIPE) for _ in "ab"
        ]
        assert all(b"Waiting for another command" in command.stderr.readline() for command in both)
    assert all(command.communicate() and command.returncode == 0 for command in both)
    assert model_file.load("lda.gk").fitted.moments.counts.sum() == 3 * len(Y)
    assert sorted(os.listdir()) == ["lda.gk", "t.csv"]


@posix
def test_stdin_is_read_once_from_where_it_stands():
    Path("more.csv").write_bytes(b"1,2\n" + Path("t.csv").read_bytes())
    with open("more.csv", "rb", buffering=0) as file:
        file.readline()
        subprocess.run(
            [GAUSSKIT, "fit", "-", "--target", "group", "--model", "lda", "-o", "m.gk"],
            stdin=file,
            check=True,
        )
    close(gk.load("m.gk").means_, gk.load("lda.gk").means_)


def test_a_backend_that_is_not_installed_does_not_matter():
    command = [GAUSSKIT, "report", "t.csv", "--target", "group", "-o", "r.html"]
    subprocess.run(command, env=os.environ | {"MPLBACKEND": "absent"}, check=True, capture_output=True)
    assert "<img" in Path("r.html").read_text("utf-8")


HOSTILE = "\x1b[2J\u202e\x9b\u2066"


def test_control_and_direction_characters_do_not_reach_the_terminal(cli, monkeypatch):
    labels = np.array([f"a{HOSTILE}b", "c", "d"])[CODES]
    FRAME.assign(group=labels).rename(columns={"a": f"x{HOSTILE}y"}).to_csv("t.csv", index=False)
    Path(f"bad{HOSTILE}.csv").write_text("")
    commands = ["fit t.csv --target group -o m.gk", "evaluate m.gk t.csv", "describe t.csv"]
    said = [cli(command) for command in [*commands, "report t.csv --target group -o r.html"]]
    said.append(cli(["describe", f"bad{HOSTILE}.csv"], fail=True))
    assert HOSTILE in cli("predict m.gk t.csv").out  # a pipe gets the data as it is
    monkeypatch.setattr(sys.stdout.buffer, "isatty", lambda: True)
    said.append(cli("predict m.gk t.csv --keep group"))
    assert "\\u202e" in said[1].out and "\\x1b" in said[-1].out
    assert not any(set(outcome.out + outcome.err) & set("\x1b\u202e\x9b\u2066") for outcome in said)
