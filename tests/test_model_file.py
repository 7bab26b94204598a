"""Saving and loading. The files in `fixtures` stand for released formats, and are never rewritten."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracles import apart, blobs, chessboard, close, spectra, with_gaps
from scipy.linalg import null_space
from scipy.stats import binomtest, ortho_group
from sklearn.datasets import load_iris

import gausskit as gk

X, Y = blobs()
FRAME, LABELS = pd.DataFrame(X, columns=["a", 2, "长", "d"]), np.array(["007", "NA", "健康"])[Y]
FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize(
    "model",
    [
        gk.LDA(priors={"NA": 0.5, "007": 0.3, "健康": 0.2}, n_components=1),
        gk.QDA(costs={("NA", "007"): 5}, tails=4, temperature=2),
        gk.NaiveBayes(priors="equal", unbiased=True),
        gk.GDA(0.3, "auto", "range", costs=[[0, 1, 2], [1, 0, 1], [4, 1, 0]], offsets={"NA": 0.5}),
        gk.AutoGDA(priors=[0.2, 0.3, 0.5]),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_model_comes_back_whole(model, tmp_path):
    model.fit(FRAME, LABELS).save(tmp_path / "m.gk")
    loaded, queries = gk.load(tmp_path / "m.gk"), with_gaps(FRAME)
    assert type(loaded) is type(model) and loaded.get_params() == model.get_params()
    for method in "predict", "predict_proba", "transform", "typicality":
        assert np.array_equal(getattr(loaded, method)(queries), getattr(model, method)(queries))
    more = FRAME[FRAME.columns[::-1]] + 1, LABELS
    close(loaded.partial_fit(*more).predict_proba(X), model.partial_fit(*more).predict_proba(X))


@pytest.mark.parametrize("labels", [Y.astype(np.uint8), Y * 1.0, Y > 0, LABELS.astype(object)])
def test_labels_keep_their_type(labels, tmp_path):
    model = gk.LDA().fit(X, labels)
    model.save(tmp_path / "m.gk")
    loaded = gk.load(tmp_path / "m.gk").classes_
    assert loaded.dtype == model.classes_.dtype and np.array_equal(loaded, model.classes_)


def test_the_column_of_weights_outlasts_loading_and_saving(cli):
    pd.DataFrame(X).add_prefix("x").assign(y=Y, w=1 + Y).to_csv("t.csv", index=False)
    cli("fit t.csv --target y --weights w --model lda -o m.gk")
    gk.load("m.gk").save("again.gk")
    assert Path("again.gk").read_bytes() == Path("m.gk").read_bytes()


def test_a_column_of_weights_named_in_python_is_used_by_update(cli):
    frame = pd.DataFrame(X).add_prefix("x").assign(y=Y, w=1 + Y)
    gk.LDA().fit(frame, "y", "w").save("m.gk")
    frame.assign(w=5).rename(columns={"w": "W"}).to_csv("t.csv", index=False)
    cli("update m.gk t.csv")
    close(gk.load("m.gk").priors_, gk.LDA().fit(X, Y, 6 + Y).priors_)


def test_later_changes_to_what_was_given_or_returned_change_no_model(tmp_path):
    priors, costs, offsets = {0: 0.5, 1: 0.3, 2: 0.2}, 1 - np.eye(3), {0: 0.5}
    model = gk.GDA(priors=priors, costs=costs, offsets=offsets).fit(X, Y)
    expected = model.predict_proba(X), model.predict(X)
    priors.update({0: 0.1, 1: 0.7})
    costs[0, 1] = offsets[0] = 9
    model.priors_[:] = model.classes_[:] = 1
    model.save(tmp_path / "m.gk")
    loaded = gk.load(tmp_path / "m.gk")
    loaded.priors.update({0: 0.1, 1: 0.7})
    for each in model, loaded:
        close(each.predict_proba(X), expected[0], 0)
        assert np.array_equal(each.predict(X), expected[1])


def stored_numbers(path):
    _, _, body = path.read_bytes().split(b"\n", 2)
    return np.frombuffer(body[:-32])


@pytest.mark.parametrize("model", [gk.LDA(shrinkage=0.5), gk.QDA(shrinkage=0.5), gk.AutoGDA()], ids=repr)
@pytest.mark.parametrize("seed", range(3))
def test_a_wide_model_holds_no_cell_of_its_rows(model, seed, tmp_path):
    rows, y = blobs((12, 9, 9), 300, seed)
    rows[:, :40] = 0 if seed else rows[:, :40]
    with warnings.catch_warnings(action="ignore"):
        model.fit(rows, y).save(tmp_path / "m.gk")
    cells = np.array([rows, rows - model.means_[y]])[:, :, 40:]
    assert not np.isin(cells.round(10), stored_numbers(tmp_path / "m.gk").round(10)).any()
    close(gk.load(tmp_path / "m.gk").predict_log_proba(rows), model.predict_log_proba(rows), 1e-7)


def test_a_wide_file_follows_from_the_scatter_alone(tmp_path):
    rows, y = blobs((6, 6), 200)
    rotated = rows.copy()
    for k in 0, 1:  # other rows with the same mean and scatter
        basis = null_space(np.ones((1, 6)))
        centre = rows[y == k].mean(axis=0)
        rotated[y == k] = centre + basis @ ortho_group.rvs(5, random_state=k) @ basis.T @ rows[y == k]
    for name, each in ("a.gk", rows), ("b.gk", rotated):
        gk.QDA(shrinkage=0.5).fit(each, y).save(tmp_path / name)
    close(*(np.abs(stored_numbers(tmp_path / name)) for name in ("a.gk", "b.gk")))


@pytest.mark.parametrize("target", ["variance", "range"])
def test_a_loaded_wide_model_goes_on_as_one_fit(target, tmp_path):
    rows, y = blobs((20, 20), 300)
    gk.QDA(shrinkage=0.5, target=target).fit(rows[:25], y[:25]).save(tmp_path / "m.gk")
    expected = gk.QDA(shrinkage=0.5, target=target).fit(rows, y).predict_log_proba(rows)
    close(gk.load(tmp_path / "m.gk").partial_fit(rows[25:], y[25:]).predict_log_proba(rows), expected, 1e-7)


def test_its_size_does_not_grow_with_the_rows(tmp_path):
    gk.QDA().fit(*blobs((50_000, 50_000))).save(tmp_path / "m.gk")
    assert (tmp_path / "m.gk").stat().st_size < 1500


def test_damage_is_detected(tmp_path):
    path = tmp_path / "m.gk"
    gk.LDA().fit(X, Y).save(path)
    whole = path.read_bytes()
    flipped = [whole[:i] + bytes([whole[i] ^ 1]) + whole[i + 1 :] for i in range(20, len(whole), 37)]
    cases = {
        "damaged": [whole[:-1], whole[:40], whole + b"\n", *flipped],
        "not a gausskit": [b"", b"a,b\n1,2\n"],
    }
    for words, contents in (cases | {"newer": [whole.replace(b"model 2", b"model 99", 1)]}).items():
        for content in contents:
            path.write_bytes(content)
            with pytest.raises(ValueError, match=words):
                gk.load(path)


def test_version_1_tuned():
    X, y = load_iris(return_X_y=True, as_frame=True)
    model = gk.load(FIXTURES / "v1-tuned.gk")
    again = gk.GDA(**model.best_params_, priors={0: 0.2, 1: 0.3, 2: 0.5}).fit(X, y)
    close(model.predict_proba(X[X.columns[::-1]]), again.predict_proba(X))
    assert model.costs == {(1, 2): 3} and len(model.search_["error"]) == 528
    close([model.estimated_error_, model.typicality(X)[106]], [0.023016, 0.088074], 1e-6)


def test_version_1_wide():
    X, y = np.sin(np.arange(1200.0) ** 2).reshape(8, 150), list("abababab")
    model = gk.load(FIXTURES / "v1-wide.gk").partial_fit(X[6:], y[6:])
    close(model.predict_log_proba(X / 9), gk.QDA(shrinkage=0.5).fit(X, y).predict_log_proba(X / 9))


def test_version_1_keeps_the_shrinkage_that_few_rows_forced():
    """`LDA` on `spectra(24, 40, height=0.2)`, and what it gave when saved."""
    model = gk.load(FIXTURES / "v1-scarce.gk")
    close(model.shrinkage_, 0.1875758926)
    close(
        model.predict_proba(spectra(24, 40, height=0.2)[0][:1]), [[0.8198572532, 0.0828492912, 0.0972934556]]
    )


def test_version_2_with_wild_cells_and_few_columns():
    model = gk.load(FIXTURES / "v2-wild.gk")
    X, _ = apart(80, 24, shift=2)
    X[0, 0] = -9999
    with pytest.warns(gk.RegularizedWarning, match="-9999 in column 0"):
        close(model.predict_proba(X[:2])[:, 0], [0.9835876364, 0.0009932969])
    assert model.selected_ == [0, 2, 1, 10, 14] and "-9999 in column 0" in model.notes_[0]


def test_version_2_robust():
    model = gk.load(FIXTURES / "v2-robust.gk")
    close(model.predict_proba(apart(60, 3)[0][:1]), [[0.9126594773, 0.0873405227]])
    assert model.robust and model.outliers_.tolist() == [4]


def test_version_1_has_no_notes_or_classes_of_version_2():
    model = gk.load(FIXTURES / "v1-tuned.gk")
    assert model.notes_ == [] and model.classes_.tolist() == [0, 1, 2]
    assert model.held_out_ == "149 rows"
    close(model.error_interval_, binomtest(3, 130).proportion_ci(method="wilson"), 0.001)


@pytest.mark.filterwarnings("ignore::gausskit.RegularizedWarning")
def test_version_2_with_gaps_notes_and_a_declared_class():
    """Iris's first two species as a file with a column of names, and only four widths of petals."""
    X, y = load_iris(return_X_y=True, as_frame=True)
    holed = X.assign(**{X.columns[3]: X.iloc[:100:25, 3]})[:100]
    model = gk.load(FIXTURES / "v2-gaps.gk")
    again = gk.QDA().partial_fit(holed, y[:100], classes=[0, 1, 2])
    close(model.predict_proba(X), again.predict_proba(X))
    assert model.notes_ == ["Left out 'name': mostly distinct text.", *again.notes_]
    close(model.partial_fit(X, y).means_[2], X[100:].mean())
    assert model.notes_ == ["Left out 'name': mostly distinct text."]


def test_version_2_with_categories():
    X, y = load_iris(return_X_y=True, as_frame=True)
    X["width"] = pd.cut(X.pop("sepal width (cm)"), [0, 2.8, 3.2, 9], labels=["narrow", "middling", "broad"])
    X["bed"] = np.resize(["north", "south", None], 150)
    model = gk.load(FIXTURES / "v2-categories.gk")
    again = gk.QDA().fit(X, y)
    assert model.levels_ == {"width": ["narrow", "middling", "broad"], "bed": ["north", "south"]}
    close(model.predict_proba(X), again.predict_proba(X), 1e-7)


@pytest.mark.filterwarnings("ignore::gausskit.RegularizedWarning")
def test_version_2_with_groups():
    """`fit --model qda` on iris, with each ten rows under one `subject`."""
    X, y = load_iris(return_X_y=True, as_frame=True)
    model = gk.load(FIXTURES / "v2-groups.gk")
    close(model.predict_proba(X), gk.QDA().fit(X, y).predict_proba(X))
    assert model.held_out_ == "15 groups of 'subject'" and "groups=False" in model.notes_[-1]
    held_out = gk.leave_one_out(gk.QDA(), X, y, groups=np.arange(150) // 10 % 5)
    close(model.estimated_error_, np.mean(held_out.argmax(axis=1) != y))
    assert model.error_interval_[0] < model.estimated_error_ < model.error_interval_[1]


@pytest.mark.parametrize(
    "name,expected",
    [("blend", [0.43006395, 0.58465908, 0.32623611]), ("mixture", [0.24311924, 0.60868803, 0.34440115])],
)
def test_version_2_beyond_one_gaussian(name, expected):
    """`AutoGDA`, with every kind of part, and `MDA`, on `chessboard(200)`; and what they gave when saved."""
    model = gk.load(FIXTURES / f"v2-{name}.gk")
    close(model.predict_proba([[2, 0.5], [6.2, 4], [np.nan, 8]])[:, 1], expected, 1e-6)
    assert model.partial_fit(*chessboard(200, seed=1)).score(*chessboard(1000, seed=2)) > 0.98
