"""Scoring in production: without scikit-learn, on cubes and tensors, and from pickles."""

import pickle
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import dask.array as da
import joblib
import ml_dtypes
import numpy as np
import pandas as pd
import pytest
from oracles import blobs, close
from sklearn.datasets import make_moons
from sklearn.model_selection import GridSearchCV

import gausskit as gk

pytestmark = pytest.mark.filterwarnings("ignore::gausskit.RegularizedWarning")
X, Y = blobs()
METHODS = [
    *("predict", "predict_proba", "predict_log_proba", "decision_function", "score_samples"),
    *("mahalanobis", "typicality", "transform", "impute"),
]


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("fixtures/*.gk")), ids=lambda path: path.stem
)
def test_a_scorer_scores_as_the_estimator(path):
    model, scorer = gk.load(path), gk.Scorer.load(path)
    rows, labels = model.sample(20, rng=0)
    rows[0, 0] = np.nan
    for method in METHODS:
        assert np.array_equal(getattr(scorer, method)(rows), getattr(model, method)(rows)), method
    assert scorer.score(rows, labels) == model.score(rows, labels)
    assert scorer.classes_.tolist() == model.classes_.tolist() and type(model).__name__ in repr(scorer)


def test_a_scorer_imports_only_what_it_needs(tmp_path):
    gk.AutoGDA().fit(*make_moons(400, noise=0.15, random_state=0)).save(tmp_path / "m.gk")
    script = """
import sys, gausskit
scorer = gausskit.Scorer.load("m.gk")
scorer.predict([[0, 1]]), scorer.typicality([[0, 1]])
print(*sys.modules)
"""
    modules = set(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split())
    assert modules.isdisjoint(["sklearn", "scipy", "polars", "pandas", "matplotlib", "gausskit.fitting"])


@pytest.mark.parametrize("method", METHODS)
def test_leading_axes(method):
    score = getattr(gk.QDA().fit(X, Y), method)
    flat = score(X[:24])
    expected = flat.reshape(2, 3, 4, *flat.shape[1:])
    cube = X[:24].reshape(2, 3, 4, -1)
    by_band = np.moveaxis(np.moveaxis(cube, -1, 0).copy(), 0, -1)
    for given in cube, by_band, cube.tolist(), da.from_array(cube, chunks=(1, 2, 4, 2)):
        close(np.asarray(score(given)), expected)
    assert score(cube[:0]).shape == expected[:0].shape


def test_a_masked_pixel_gets_the_priors_and_no_typicality():
    cube = np.ma.array(X[:6].reshape(2, 3, -1))
    cube[0, 1] = np.ma.masked
    for model in gk.LDA().fit(X, Y), gk.AutoGDA().fit(X, Y):
        close(model.predict_proba(cube)[0, 1], model.priors_)
        assert np.isnan(model.typicality(cube)).tolist() == [[False, True, False], [False] * 3]
    assert gk.Gaussian.fit(X).logpdf(cube).shape == (2, 3)


def test_an_empty_row_is_not_rejected(cli):
    gk.LDA().fit(pd.DataFrame(X).add_prefix("x"), Y).save("m.gk")
    Path("t.csv").write_text("id,x0,x1,x2,x3\na,,,,\n")
    assert cli("predict m.gk t.csv --reject 0.05").out.endswith(",,false\n")


class Tensor:
    """What gausskit uses of PyTorch's, which is too large to install for a test."""

    def __init__(self, values, device="cpu", requires_grad=True):
        self.values, self.requires_grad, self.shape = values, requires_grad, values.shape
        self.device = type("Device", (), {"type": device[:4].rstrip(":"), "__str__": lambda _: device})()

    def detach(self):
        return Tensor(self.values, requires_grad=False)

    def to_dense(self):
        return self

    def is_floating_point(self):
        return self.values.dtype.kind != "i"

    def element_size(self):
        return self.values.itemsize

    def float(self):
        return Tensor(self.values.astype(np.float32), requires_grad=self.requires_grad)

    def numpy(self, force=False):
        assert self.values.dtype != ml_dtypes.bfloat16 and (force or not self.requires_grad)
        return self.values


def test_tensors(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(Tensor=Tensor))
    narrow = X.astype(ml_dtypes.bfloat16)
    rows, weights = narrow.astype(float), 1.0 + Y
    expected = gk.QDA().fit(rows, Y, weights).predict_proba(rows)
    for given in Tensor(narrow), Tensor(rows), narrow:
        close(gk.QDA().fit(given, Tensor(Y), Tensor(weights)).predict_proba(given), expected)
        close(gk.Gaussian.fit(given).logpdf(given), gk.Gaussian.fit(rows).logpdf(rows))
    with pytest.raises(ValueError, match=r"on 'cuda:0'.*tensor\.cpu\(\)"):
        gk.LDA().fit(Tensor(X, "cuda:0"), Y)


def _table(n_features):
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=900)
    rows = rng.normal(size=(900, n_features)) + np.sin(3 * labels)[:, None]
    rows[:, 0] = np.where(labels == 1, np.abs(rows[:, 1]), rows[:, 0]) * np.sign(rows[:, 2])
    rows[::50, 3] = np.nan
    return pd.DataFrame(rows).add_prefix("x").assign(site=np.resize(["fen", "bog"], 900)), labels


@pytest.mark.parametrize("model", [gk.LDA(), gk.QDA(), gk.MDA(2), gk.AutoGDA()], ids=repr)
def test_a_pickle_is_the_model_and_no_more(model, tmp_path):
    table, labels = _table(40 if isinstance(model, gk.GDA) else 12)
    model.fit(table, labels).save(tmp_path / "m.gk")
    before = pickle.dumps(model)
    for each in model, gk.load(tmp_path / "m.gk"):
        fingerprint = joblib.hash(each)
        results = [getattr(each, method)(table) for method in METHODS]
        dir(each)
        assert joblib.hash(each) == fingerprint
    assert pickle.dumps(model) == before
    assert len(before) < (tmp_path / "m.gk").stat().st_size + 4000  # for the names of its classes
    close(pickle.loads(before).predict_proba(table), results[1])


def test_a_pickle_between_batches_has_moments_and_goes_on():
    rows = np.random.default_rng(0).normal(size=(6000, 4))
    labels = np.arange(6000) % 3
    model = gk.QDA().partial_fit(rows[:4000], labels[:4000])
    before = pickle.dumps(model)
    model.predict(rows)
    assert pickle.dumps(model) == before and len(before) < 4000
    resumed = pickle.loads(before).partial_fit(rows[4000:], labels[4000:])
    close(resumed.covariance_, gk.QDA().fit(rows, labels).covariance_)


def test_no_shrinkage_may_be_none():
    assert gk.LDA(shrinkage=None).fit(X, Y).shrinkage_ == 0 == gk.MDA(1, shrinkage=None).fit(X, Y).shrinkage_


@pytest.mark.parametrize(
    ("name", "equivalent"),
    [
        ("solver", "lsqr"),
        ("reg_param", "shrinkage"),
        ("var_smoothing", "shrinkage"),
        ("store_covariance", "covariance_"),
    ],
)
def test_a_parameter_of_scikit_learn_gets_its_equivalent(make, name, equivalent):
    with pytest.raises(TypeError, match=f"{make.__name__} has no {name}.*{equivalent}"):
        make(**{name: 0.1})
    with pytest.raises(ValueError, match=equivalent):
        GridSearchCV(make(), {name: [0.1]}).fit(X, Y)


def test_a_subclass_may_have_such_a_parameter():
    class Tolerant(gk.LDA):
        def __init__(self, tol=0):
            self.tol = tol

    assert Tolerant(tol=1).set_params(tol=2).tol == 2
