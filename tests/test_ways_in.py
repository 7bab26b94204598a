"""The same rows give the same model and the same notes, however they arrive."""

import json
import warnings
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from oracles import blobs, close, with_gaps
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import gausskit as gk

pytestmark = pytest.mark.filterwarnings("ignore::gausskit.RegularizedWarning")

X, Y = blobs()
FRAME = pd.DataFrame(X, columns=list("abcd")).assign(y=Y)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(frame, name="t.csv", **options):
    (frame.to_csv if name.endswith("csv") else frame.to_parquet)(name, index=False, **options)
    return name


def awkward_table(seed):
    """Gaps, a constant, a thin column and weights; labels whose order as text is not their order."""
    rng = np.random.default_rng(seed)
    values, codes = blobs((70, 50, 40), 5, seed)
    frame = pd.DataFrame(with_gaps(values, rng.choice([0, 0.1]), seed)).add_prefix("x").assign(flat=2.5)
    frame.loc[rng.integers(4, 9) :, "x4"] = np.nan
    frame = frame.assign(y=np.array([2, 10, 33])[codes], w=rng.integers(1, 4, len(codes)) * 1.0)
    return frame.sort_values("y", ignore_index=True) if seed % 2 else frame


def in_batches(model, parts):
    for part in parts:
        model.partial_fit(part, "y", sample_weight="w")
    return model


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", [gk.LDA, gk.QDA, gk.NaiveBayes, gk.AutoGDA])
def test_every_way_in_gives_the_same_model_and_notes(kind, seed):
    frame = awkward_table(seed)
    model = kind(priors=[0.7, 0.2, 0.1], costs=[[0, 1, 9], [1, 0, 1], [3, 1, 0]])
    thirds = [frame[:50], frame[50:90], frame[90:]]
    paths = [
        written(part, f"{i}.{suffix}")
        for (i, part), suffix in zip(enumerate(thirds), ["csv", "parquet", "csv"], strict=True)
    ]
    tables = [frame, pl.from_pandas(frame), pl.from_pandas(frame).lazy(), pa.Table.from_pandas(frame)]
    tables += [written(frame), written(frame, "t.parquet"), paths, dd.from_pandas(frame, npartitions=3)]
    models = [clone(model).fit(table, "y", "w") for table in tables]
    mixed = [paths[0], thirds[1], dd.from_pandas(thirds[2], npartitions=2)]
    models += [in_batches(clone(model), parts) for parts in (thirds, paths, mixed)]

    values = frame.iloc[:, :-2].to_numpy()
    expected = clone(model).fit(values, frame.y.to_numpy(), frame.w.to_numpy())
    notes = [
        note.replace("column 4", "column 'x4'").replace("column 5", "column 'flat'")
        for note in expected.notes_
    ]
    assert len(notes) >= 2
    for found in models:
        assert found.classes_.tolist() == [2, 10, 33] and found.notes_ == notes
        close(found.predict_proba(frame), expected.predict_proba(values), 1e-7)
        assert np.array_equal(found.predict(frame), expected.predict(values))
        close(getattr(found, "estimated_error_", 0), getattr(expected, "estimated_error_", 0), 1e-6)


def test_a_later_file_may_turn_the_labels_into_text():
    later = FRAME[90:].assign(y=np.array(["0", "1", "other"])[Y[90:]])
    paths = [written(FRAME[:90], "a.csv"), written(later, "b.csv")]
    model = gk.AutoGDA().partial_fit(paths[0], "y").partial_fit(paths[1], "y")
    assert model.classes_.tolist() == ["0", "1", "2", "other"]
    close(model.predict_proba(X), gk.AutoGDA().fit(paths, "y").predict_proba(X))


@pytest.mark.parametrize(
    ("first", "second"), [(Y * 1.0, Y), (Y, Y * 1.0), (Y > 0, np.where(Y > 0, "TRUE", "FALSE"))]
)
def test_files_that_spell_a_label_differently_have_one_class(first, second):
    paths = [written(FRAME.assign(y=first)[:70], "a.csv"), written(FRAME.assign(y=second)[70:], "b.csv")]
    close(gk.LDA().fit(paths, "y").predict_proba(X), gk.LDA().fit(X, first).predict_proba(X))


def test_one_file_that_has_both_spellings_keeps_them_apart():
    frame = FRAME.assign(y=np.array(["1", "1.0", "2"])[Y])
    assert gk.LDA().fit([written(frame, "a.csv"), written(frame, "b.csv")], "y").classes_.size == 3


@pytest.mark.parametrize("label", ["Total", None])
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_row_of_totals_is_no_case(label, suffix, cli):
    frame = FRAME.assign(y=np.array(list("uvw"))[Y], a=X[:, 0] + 9)
    totals = pd.DataFrame([frame[list("abc")].sum()]).assign(y=label)
    table = pd.concat([frame, totals]).round(3)
    (table.to_csv if suffix == "csv" else table.to_excel)(f"t.{suffix}", index=False)
    model = gk.LDA().fit(f"t.{suffix}", "y")
    close(model.means_, gk.LDA().fit(frame.round(3), "y").means_)
    assert len(model.notes_) == 1 and "132 of t" in model.notes_[0] and "totals" in model.notes_[0]
    close(json.loads(cli(f"describe t.{suffix} --columns a --json").out)["mean"], frame.a.round(3).mean())


@pytest.mark.parametrize("cells", [[1, 2, 3], [0, 0, 1, 0, 0, 0, 1], [0] * 9, [1, 0, 1, 0, 0, 2]])
def test_a_last_value_that_is_the_sum_by_chance_is_a_case(cells):
    close(gk.Gaussian.fit(written(pd.DataFrame({"a": cells}))).mean, np.mean(cells))


def test_a_truth_table_has_no_totals():
    table = pd.DataFrame({"a": [0, 0, 1, 0, 1], "b": [0, 1, 0, 0, 1]})
    close(gk.Gaussian.fit(written(table)).mean, table.mean())


def test_a_report_of_a_file_has_its_classes_in_the_order_of_numbers():
    frame = FRAME.assign(y=np.array([2, 10, 33])[Y])
    assert gk.report(written(frame), "y").html == gk.report(frame, "y").html


LEFT_OUT = ["Left out 7 rows with no label in 'y'.", "Left out 'name': mostly distinct text."]


def untidy_file():
    return written(
        FRAME.assign(name=[f"bird {i}" for i in FRAME.index], y=FRAME.y.where(FRAME.index >= 7)),
        float_format="%.17g",
    )


@pytest.mark.parametrize(
    "use",
    [
        lambda path: gk.LDA().fit(path, "y"),
        lambda path: gk.AutoGDA().partial_fit(path, "y").predict(X),
        lambda path: gk.leave_one_out(gk.LDA(), path, "y"),
        lambda path: gk.Moments.of(path, "y"),
        lambda path: gk.stats.wilks(path, "y"),
        lambda path: gk.report(path, "y"),
    ],
)
def test_python_is_warned_once_of_what_a_file_left_out(use):
    with warnings.catch_warnings(record=True, action="always") as heard:
        use(untidy_file())
    assert [str(warning.message) for warning in heard] == LEFT_OUT
    assert {warning.filename for warning in heard} == {__file__}


def test_notes_that_still_hold_outlast_batches_and_saving():
    gk.LDA().fit(untidy_file(), "y").partial_fit(FRAME, "y").save("m.gk")
    assert gk.load("m.gk").partial_fit(written(FRAME), "y").notes_ == LEFT_OUT
    wide, y = blobs((10, 10), 200)
    model = gk.LDA(shrinkage=0.5).fit(with_gaps(wide, 0.01), y)
    assert "class means" in model.notes_[0] and model.notes_ == model.partial_fit(wide, y).notes_


@pytest.mark.parametrize("names", [None, "visit", ["visit", None]])
def test_a_saved_index_is_no_feature(names):
    frame = FRAME.sort_values("y", ignore_index=True).sample(frac=1, random_state=0)
    frame = frame.set_index(frame.index * 0.5, append=True) if isinstance(names, list) else frame
    frame = frame.rename_axis(names)
    frame.to_parquet("t.parquet")
    table = pa.Table.from_pandas(frame)
    tables = ["t.parquet", table, table.to_batches()[0]]
    if names is None:  # polars drops the metadata, so only a column's name can tell
        tables += [pl.read_parquet("t.parquet"), pl.scan_parquet("t.parquet")]
    for model in [gk.LDA().fit(table, "y") for table in tables] + [gk.LDA().partial_fit(table, "y")]:
        close(model.means_, gk.LDA().fit(X, Y).means_)
        assert len(model.notes_) == 1 and model.notes_[0].endswith("the index that pandas saved.")


def test_a_saved_index_may_be_the_label():
    FRAME.set_index("y").to_parquet("t.parquet")
    for table in "t.parquet", pa.Table.from_pandas(FRAME.set_index("y")):
        model = gk.LDA().fit(table, "y")
        assert model.notes_ == [] and model.classes_.tolist() == [0, 1, 2]


@pytest.mark.parametrize(("second", "name"), [("", "y"), ("kind", "y"), ("kind", ("y", "kind"))])
def test_a_label_under_two_levels_of_names_is_no_feature(second, name):
    columns = [("left", "a"), ("left", "b"), ("right", "a"), ("right", "b"), ("y", second), ("w", "")]
    frame = FRAME.assign(w=Y + 1).set_axis(pd.MultiIndex.from_tuples(columns), axis=1)
    close(gk.LDA().fit(frame, name, "w").predict_proba(frame), gk.LDA().fit(X, Y, Y + 1).predict_proba(X))
    with pytest.raises(ValueError, match="'left' fits columns"):
        gk.LDA().fit(frame, "left")


@pytest.mark.parametrize("wrap", [lambda values: values, list])
@pytest.mark.filterwarnings("ignore:.*converting a masked element")
def test_a_mask_is_never_dropped(wrap):
    third = np.arange(len(Y)) == 3
    with pytest.raises(ValueError, match=r"missing label .* row 3"):
        gk.LDA().fit(X, wrap(np.ma.array(Y, mask=third)))
    with pytest.raises(ValueError, match=r"weight must not be .* row 3"):
        gk.LDA().fit(X, Y, wrap(np.ma.array(Y + 1, mask=third)))
    with pytest.raises(ValueError, match="priors must be finite"):
        gk.LDA(priors=wrap(np.ma.array([0.5, 0.3, 0.2], mask=[1, 0, 0]))).fit(X, Y)
    close(
        gk.LDA().fit(wrap(np.ma.array(X, mask=X > 2)), Y).means_,
        gk.LDA().fit(np.where(X > 2, np.nan, X), Y).means_,
    )


def labelled_file(labels, mark, gap=None, name="t.csv"):
    """Labels and marks are as written. The mark is in the last rows, and any gap in the first."""
    cells = FRAME.astype(str).assign(y=np.array(labels)[Y])
    cells.loc[124:, "y"] = mark
    cells.loc[0, "b"] = cells.b[0] if gap is None else gap
    Path(name).write_text("\n".join(map(",".join, [cells.columns, *cells.to_numpy()])))
    return name


@pytest.mark.parametrize(
    ("labels", "mark", "gap", "is_class"),
    [
        (["1", "2", "3"], ".", None, False),
        (["1", "2", "3.5"], "?", None, False),
        (["u", "v", "w"], "NA", "NA", False),
        (['"u"', '"v,1"', '"w"'], "NA", None, False),
        (['"u"', '"v"', '"w"'], '"NA"', '"NA"', False),
        (["u", "v", "w"], "NA", None, True),
        (["u", "v", "w"], "NA", "?", True),
        (["1", "2", "w"], "none", "", True),
        (['"u,1"', "v", "w"], "NA", None, True),
        (['"u"', '"v"', '"w"'], '"NA"', "NA", True),
    ],
)
@pytest.mark.parametrize("batch_bytes", [500, 2**22])
def test_whether_a_mark_is_a_missing_label(labels, mark, gap, is_class, batch_bytes, monkeypatch):
    monkeypatch.setattr("gausskit.io.tables.delimited._PIECE", batch_bytes)
    for module in "table_files", "label_marks":
        monkeypatch.setattr(f"gausskit.io.tables.{module}.BATCH_BYTES", batch_bytes)
    model = gk.LDA().fit(labelled_file(labels, mark, gap), "y")
    expected = sorted(label.strip('"') for label in [*labels, mark][: 3 + is_class])
    assert list(map(str, model.classes_)) == expected
    assert ("read as a class" if is_class else "read as a missing label") in model.notes_[0]
    assert is_class or model.notes_[1] == "Left out 6 rows with no label in 'y'."


def test_a_mark_in_a_column_of_text_is_no_sign():
    frame = FRAME.assign(y=np.array(["EU", "NA", "SA"])[Y], office=np.array(["Rome", "NA", "Lima"])[Y])
    assert gk.LDA().fit(written(frame), "y").classes_.tolist() == ["EU", "NA", "SA"]


def test_a_mark_both_in_quotes_and_without_is_refused():
    with pytest.raises(ValueError, match="'y' holds NA both in quotes and without"):
        gk.LDA().fit(labelled_file(['"EU"', '"NA"', '"SA"'], "NA"), "y")


@pytest.mark.parametrize("kind", [gk.LDA, gk.QDA, gk.AutoGDA])
def test_every_declared_class_has_its_column(kind, cli):
    seen = Y != 1
    model = kind(priors=[0.2, 0.5, 0.3], costs=[[0, 1, 5], [1, 0, 1], [1, 1, 0]])
    model.partial_fit(FRAME[Y == 0], "y", classes=[2, 1, 0]).partial_fit(FRAME[Y == 2], "y").save("m.gk")
    ordered = pd.concat([FRAME[Y == 0], FRAME[Y == 2]])
    two = kind(priors=[0.4, 0.6], costs=[[0, 5], [1, 0]]).fit(ordered, "y")
    for found in model, gk.load("m.gk"):
        assert found.classes_.tolist() == [0, 1, 2] and np.array_equal(found.predict(X), two.predict(X))
        close(found.predict_proba(X), np.insert(two.predict_proba(X), 1, 0, axis=1))
        close(found.priors_, [0.4, 0, 0.6])
        scores = found.decision_function(X)
        close(scores[:, 2] - scores[:, 0], two.decision_function(X))
        assert np.isneginf([scores[:, 1], found.predict_log_proba(X)[:, 1]]).all()
        assert np.isposinf(found.mahalanobis(X)[:, 1]).all() and np.isnan(found.means_[1]).all()
        assert set(found.sample(50, 0)[1]) == {0, 2}
    assert cli(f"predict m.gk {written(FRAME)}").out.startswith("predicted,p_0,p_1,p_2\n")
    close(model.partial_fit(FRAME[~seen], "y").priors_, [0.2, 0.5, 0.3])


def test_the_linear_form_covers_declared_classes():
    model = gk.LDA().partial_fit(X[Y > 0], Y[Y > 0], classes=range(3))
    close(X @ model.coef_.T + model.intercept_, model.decision_function(X))


@pytest.mark.parametrize("kind", [gk.QDA, gk.AutoGDA])
def test_a_model_that_waits_for_a_second_class_can_be_looked_at(kind):
    model = kind().partial_fit(X[Y == 0], Y[Y == 0])
    assert "classes_" in dir(model) and "means_" not in dir(model) and kind.__name__ in model._repr_html_()
    with pytest.raises(NotFittedError, match="one class only"):
        model.predict(X)


def test_looking_at_a_wide_model_builds_no_matrix(monkeypatch):
    model = gk.LDA(shrinkage=0.5).fit(*blobs((5, 5), 1200))
    monkeypatch.setattr("gausskit.model.covariance.CovarianceFamily.matrices", pytest.fail)
    assert "coef_" in dir(model) and model._repr_html_()
