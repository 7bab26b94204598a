"""Saving and loading. The files in `fixtures` stand for released formats, and are never rewritten."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracles import blobs, close, with_gaps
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
    for words, contents in (cases | {"newer": [whole.replace(b"model 1", b"model 99", 1)]}).items():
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
