"""Every kind of container gives the array's answer, and bad input is named."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from oracles import blobs, close
from scipy import sparse

import gausskit as gk

X, Y = blobs((30_000, 20_000, 50))
X = X.round(2)
COLUMNS = dict(zip("abcd", X.T, strict=True))
FRAME = pd.DataFrame(COLUMNS)
NAMES = np.array(["ant", "bee", "cat"])


@pytest.mark.parametrize(
    "table",
    [
        np.asfortranarray(X),
        X.repeat(2, axis=1)[:, ::2],
        X.astype(object),
        X.tolist(),
        FRAME,
        FRAME.astype({"a": "Float64", "c": "double[pyarrow]"}),
        pl.DataFrame(COLUMNS),
        pl.concat([pl.DataFrame(COLUMNS)[:99], pl.DataFrame(COLUMNS)[99:]], rechunk=False),
        pa.table(COLUMNS),
        sparse.csr_array(X),
        sparse.coo_matrix(X),
    ],
    ids=lambda table: type(table).__name__,
)
def test_containers(make, table):
    close(make().fit(table, Y).predict_proba(table), make().fit(X, Y).predict_proba(X))


@pytest.mark.parametrize(
    "labels",
    [
        NAMES[Y],
        list(NAMES[Y]),
        pd.Series(NAMES[Y]),
        pd.Categorical(NAMES[Y]),
        pl.Series(NAMES[Y]),
        Y * 1000 - 7,
    ],
    ids=lambda labels: type(labels).__name__,
)
def test_labels(labels):
    model = gk.LDA().fit(X, labels)
    assert list(model.classes_) == sorted(set(labels))
    assert (model.predict(X) == model.classes_[gk.LDA().fit(X, Y).predict(X)]).all()


def test_memory_maps_paths_and_lazy_frames(tmp_path):
    weights = Y + 1.0
    expected = gk.QDA().fit(X, Y, weights).predict_proba(X)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    close(gk.QDA().fit(mapped, Y, weights).predict_proba(mapped), expected)
    frame = pl.DataFrame(COLUMNS | {"y": Y, "w": weights})
    frame[:999].write_csv(tmp_path / "a.csv")
    frame[999:].write_parquet(tmp_path / "b.parquet")
    for source in [tmp_path / "a.csv", str(tmp_path / "b.parquet")], frame.lazy():
        model = gk.QDA().fit(source, "y", "w")
        assert list(model.classes_) == [0, 1, 2]
        close(model.predict_proba(source), expected)
        close(
            gk.QDA().fit(frame, "y", "w").partial_fit(source, "y", sample_weight="w").predict_proba(X),
            expected,
        )


@pytest.mark.parametrize("names", [list("abcd"), [3, 1, 0, 2]])
def test_frames_are_matched_by_name(names):
    frame = FRAME.set_axis(names, axis=1)
    model = gk.LDA().fit(frame, Y)
    close(model.predict_proba(frame[names[::-1]].assign(note="x")), model.predict_proba(X), 1e-12)
    with pytest.raises(ValueError, match=f"lacks column {names[1]!r}"):
        model.predict(frame.drop(columns=names[1]))


def test_an_empty_column_of_text_and_the_widest_integers_are_numbers():
    model = gk.LDA().fit(FRAME, Y)
    row = pl.DataFrame({"a": [None], "b": [1], "c": [2], "d": [3]})
    table = row.cast({"a": pl.String, "b": pl.UInt128, "c": pl.Int128})
    close(model.predict_proba(table), model.predict_proba([[np.nan, 1, 2, 3]]))


def test_nulls_are_missing_cells():
    model = gk.LDA().fit(FRAME, Y)
    expected = model.predict_proba([[np.nan, 1, 2, 3]])
    row = {"a": [None], "b": [1], "c": [2], "d": [3]}
    for table in pl.DataFrame(row), pd.DataFrame(row).astype("Int64"), np.ma.masked_equal([[0, 1, 2, 3]], 0):
        close(model.predict_proba(table), expected)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((FRAME.assign(b=np.where(FRAME.index == 77, np.inf, 1)), Y), "column 'b', row 77"),
        ((FRAME.assign(c="1.5"), Y), "column 'c'"),
        ((FRAME.assign(d=FRAME.d.astype(object).where(FRAME.index != 3, "ND")), Y), "column 'd'.*'ND'"),
        (
            (FRAME.assign(d=(FRAME.index % 3).astype(str).where(FRAME.index != 3, "?")), Y),
            r"column 'd'.*'\?'",
        ),
        ((pl.DataFrame(COLUMNS | {"e": Y[:, None].tolist()}), Y), "column 'e'"),
        ((np.column_stack([X.astype(object), NAMES[Y]]), Y), "column 4"),
        ((X * 1e200, Y), "too large"),
        ((X, Y, np.where(FRAME.index == 5, -1, 1)), "row 5"),
        ((X, np.where(FRAME.index == 9, np.nan, Y)), "row 9"),
        ((X, [*Y[1:].tolist(), "0"]), "mixed types"),
        ((X, X[:, 0]), "continuous"),
        ((X, Y[1:]), "rows"),
        ((X[:, 0], Y), "Reshape"),
    ],
)
def test_bad_input_is_named(make, arguments, words):
    with pytest.raises(ValueError, match=words):
        make().fit(*arguments)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "transform", "typicality", "impute"])
def test_infinity_is_refused_in_scoring(make, method):
    with pytest.raises(ValueError, match="column 2, row 1"):
        getattr(make().fit(X, Y), method)([[0, 0, 0, 0], [0, np.nan, -np.inf, 0]])


def test_score_takes_what_fit_takes():
    expected = np.mean(gk.LDA().fit(X, Y).predict(X) == Y)
    for table, labels in (FRAME.assign(y=Y), "y"), (X, Y.astype(object)), (X, pd.cut(Y, 3)):
        assert gk.LDA().fit(table, labels).score(table, labels) == expected


def test_signed_and_unsigned_labels_do_not_round_together():
    model = gk.LDA().partial_fit(X, Y.astype(np.uint64) + 2**60).partial_fit(X, Y + 2**60)
    assert list(model.classes_) == [2**60, 2**60 + 1, 2**60 + 2]
