"""Exported graphs, run in onnxruntime."""

import json
import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from oracles import blobs, close
from sklearn import linear_model
from sklearn.datasets import make_moons
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gausskit as gk

pytestmark = pytest.mark.filterwarnings("ignore::gausskit.RegularizedWarning")
X, Y = blobs()
QUERIES = np.vstack([X, X.mean(axis=0) + 30 * (X[:20] - X.mean(axis=0))])


def run(path, rows):
    onnx.checker.check_model(path, full_check=True)
    return onnxruntime.InferenceSession(path).run(None, {"X": rows})


def agrees(model, rows, tmp_path, tolerance=1e-9):
    model.to_onnx(tmp_path / "m.onnx")
    labels, posteriors = run(tmp_path / "m.onnx", rows)
    close(posteriors, model.predict_proba(rows), tolerance)
    assert labels.tolist() == model.predict(rows).tolist()


@pytest.mark.parametrize(
    "model",
    [
        gk.LDA(priors=[0.5, 0.5, 0]),
        gk.LDA(tails=4, temperature=2),
        gk.QDA(costs={(0, 1): 9, (2, 0): 0.2}),
        gk.NaiveBayes(tails=3.5),
        gk.GDA(diagonal=True, offsets={1: 0.7}),
        gk.GDA(pooling=0.3, shrinkage=0.2, max_features=2),
        gk.QDA(robust=True),
        gk.MDA(2),
        gk.MDA(3, pooling=0, tails=5),
    ],
    ids=repr,
)
def test_every_family(model, tmp_path):
    units = np.array([1e-9, 1, 1e9, 1])
    agrees(model.fit((X + 1e4) * units, Y), (QUERIES + 1e4) * units, tmp_path)


@pytest.mark.parametrize("model", [gk.LDA(), gk.QDA(), gk.GDA(shrinkage=0.5, predictive=True)], ids=repr)
def test_wide_rows_and_small_classes(model, tmp_path):
    rng = np.random.default_rng(0)
    labels = np.repeat(["a", "b", "c"], [2, 14, 14])
    agrees(model.fit(rng.normal(size=(30, 300)), labels), rng.normal(size=(50, 300)), tmp_path)


def test_two_remote_classes_that_overlap(tmp_path):
    rows = np.vstack([X, X[Y < 2] + 1e6])
    agrees(gk.LDA().fit(rows, np.r_[Y, Y[Y < 2] + 3]), rows, tmp_path, 1e-7)


def test_columns_that_are_set_aside_are_ignored(tmp_path):
    model = gk.QDA().fit(np.column_stack([np.ones(len(X)), X, X[:, 0]]), Y)
    agrees(model, np.column_stack([np.full(len(X), np.nan), X, X[:, 1]]), tmp_path)


@pytest.mark.parametrize("labels", [Y == 1, Y - 1.0, np.array(["ash", "élm", "oak"])[Y], Y.astype(np.uint8)])
def test_labels(labels, tmp_path):
    agrees(gk.LDA().fit(X, labels), X, tmp_path)


def test_a_declared_class_keeps_its_column(tmp_path):
    agrees(gk.LDA().partial_fit(X[Y != 1], Y[Y != 1], classes=[0, 1, 2]), X, tmp_path)


def test_a_category_is_its_indicators(tmp_path):
    frame = pd.DataFrame(X).add_prefix("x").assign(site=np.resize(["fen", "bog", "fen", "moor"], len(X)))
    model = gk.LDA().fit(frame, Y)
    model.to_onnx(tmp_path / "m.onnx")
    features = pd.get_dummies(frame, prefix_sep="=", dtype=float)
    metadata = {entry.key: json.loads(entry.value) for entry in onnx.load(tmp_path / "m.onnx").metadata_props}
    assert metadata == {"features": list(features), "classes": [0, 1, 2]}
    close(run(tmp_path / "m.onnx", features.to_numpy())[1], model.predict_proba(frame))


@pytest.mark.parametrize("kind", ["--model lda --missing -9999", "--boundary quadratic"])
def test_a_row_that_would_be_marginalised_gets_no_answer(kind, cli):
    pd.DataFrame(X).add_prefix("x").assign(y=Y).to_csv("t.csv", index=False)
    cli(f"fit t.csv --target y {kind} -o m.gk")
    assert "4 columns" in cli("export m.gk -o m.onnx").out
    rows = X[:6].copy()
    rows[[0, 1, 2], [0, 1, 2]] = np.nan, np.inf, -9999
    labels, posteriors = run("m.onnx", rows)
    assert labels[:3].tolist() == [-1] * 3 and np.isnan(posteriors[:3]).all()
    close(posteriors[3:], gk.load("m.gk").predict_proba(rows[3:]))


def test_a_blend_is_refused_with_what_to_do(cli):
    gk.AutoGDA().fit(*make_moons(400, noise=0.15, random_state=0)).save("m.gk")
    message = cli("export m.gk -o m.onnx", fail=True).err
    assert 'boundary="quadratic"' in message and "Scorer" in message


def test_the_extra_is_named_when_it_is_absent(cli, monkeypatch):
    gk.LDA().fit(X, Y).save("m.gk")
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "gausskit.persist.onnx", raising=False)
    assert "[onnx]" in cli("export m.gk -o m.onnx", fail=True).err


@pytest.fixture
def skl2onnx(monkeypatch):
    """It imports two estimators that scikit-learn 1.10 has dropped, and that nothing here uses."""
    for name in "PassiveAggressiveClassifier", "PassiveAggressiveRegressor":
        if not hasattr(linear_model, name):
            monkeypatch.setattr(linear_model, name, type(name, (), {}), raising=False)
    import skl2onnx

    return skl2onnx


@pytest.mark.parametrize(
    "model", [gk.LDA(), gk.QDA(tails=5), gk.MDA(2), gk.AutoGDA(boundary="linear")], ids=repr
)
@pytest.mark.parametrize(
    ("dtype", "tolerance", "settings"),
    [(np.float32, 1e-4, {}), (np.float64, 1e-9, {"options": {"zipmap": False}, "target_opset": 15})],
)
def test_a_pipeline_converts(skl2onnx, model, dtype, tolerance, settings):
    rows = X.astype(dtype)
    for each in make_pipeline(StandardScaler(), model), model:
        each.fit(rows, np.array(["ash", "elm", "oak"])[Y])
        graph = skl2onnx.to_onnx(each, rows[:1], **settings)
        labels, posteriors = onnxruntime.InferenceSession(graph.SerializeToString()).run(None, {"X": rows})
        close(posteriors, each.predict_proba(rows), tolerance)
        assert labels.tolist() == each.predict(rows).tolist() and posteriors.dtype == dtype


def test_as_a_transformer_in_a_pipeline_it_is_not_taken_for_a_classifier(skl2onnx):
    pipeline = make_pipeline(gk.LDA(), KNeighborsClassifier()).fit(X, Y)
    with pytest.raises(RuntimeError):
        skl2onnx.to_onnx(pipeline, X[:1])
