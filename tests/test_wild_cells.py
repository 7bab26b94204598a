"""Cells that lie wildly outside their columns, and codes that the user declares."""

import warnings

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from oracles import apart, close

import gausskit as gk

quiet = pytest.mark.filterwarnings("ignore::gausskit.RegularizedWarning")
NAMED = "Values that lie wildly outside their columns were taken for missing cells: "


def spoilt(n, seed=0, spoil=lambda x: np.full_like(x, -9999), share=0.02):
    """The rows with wild cells, the same with gaps there, and their labels."""
    X, y = apart(n, seed=seed)
    is_wild = np.random.default_rng(seed + 50).random(X.shape) < share
    return np.where(is_wild, spoil(X), X), np.where(is_wild, np.nan, X), y


def tuned():
    return gk.AutoGDA(boundary="quadratic")


@quiet
@pytest.mark.parametrize("n", [60, 500, 25_000])
@pytest.mark.parametrize(
    "spoil", [lambda x: 0 * x - 9999, lambda x: 100 * x, lambda x: np.where(x > 10, 9999, -999)]
)
def test_they_are_missing_cells_in_fitting_and_prediction(n, spoil):
    (X, gaps, y), (new, new_gaps, _) = spoilt(n, spoil=spoil), spoilt(300, 1, spoil)
    model, expected = gk.AutoGDA().fit(X, y), gk.AutoGDA().fit(gaps, y)
    close(model.predict_proba(new), expected.predict_proba(new_gaps), 1e-7)
    close(model.estimated_error_, expected.estimated_error_, 1e-7)


@quiet
def test_a_code_may_fill_much_of_a_column():
    X, gaps, y = spoilt(400, share=0.35)
    close(tuned().fit(X, y).means_, tuned().fit(gaps, y).means_)


@quiet
def test_a_common_code_among_coarse_scores():
    X, y = apart(400)
    scores = np.where(np.arange(400) % 7, np.arange(400) % 5 + 1, 99)
    assert tuned().fit(np.column_stack([X, scores]), y).notes_ == [f"{NAMED}99 in column 5."]


def test_the_values_are_named():
    X, y = apart(300)
    X[:4, 0], X[5, 2], X[6:9, 4] = -9999, -9999, [1012, 980, 1105]
    with pytest.warns(gk.RegularizedWarning) as caught:
        model = tuned().fit(pd.DataFrame(X, columns=list("abcde")), y)
    expected = [f"{NAMED}-9999 in columns 'a' and 'c' and 980 to 1105 in column 'e'."]
    assert model.notes_ == [str(each.message) for each in caught] == expected


def test_a_clean_model_guards_its_queries_but_still_finds_them_strange():
    X, y = apart(300)
    model = tuned().fit(X, y)
    row, gap = X[:1].copy(), X[:1].copy()
    row[0, 1], gap[0, 1] = 999, np.nan
    for method in model.predict_proba, model.transform, model.impute:
        with pytest.warns(gk.RegularizedWarning, match="999 in column 1"):
            close(method(row), method(gap))
    assert model.notes_ == [] and row[0, 1] == 999
    assert model.typicality(row) < 1e-6 < model.typicality(gap)
    assert model.mahalanobis(row).min() > 500 and model.score_samples(row) < model.score_samples(X).min()
    with pytest.raises(ValueError, match="Infinity in column 0"):
        model.predict([[np.inf, 0, 0, 0, 0]])


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.lognormal(0, 2.5, n),
        lambda rng, n: rng.standard_cauchy(n),
        lambda rng, n: rng.lognormal(3, 1, n) * (rng.random(n) < 0.05),
        lambda rng, n: rng.negative_binomial(0.1, 0.1, n),
        lambda rng, n: rng.random(n) < 0.01,
        lambda rng, n: rng.normal(size=n) + 60 * (rng.random(n) < 0.2),
        lambda rng, n: rng.choice([0.1, 1, 10, 100], n),
    ],
    ids=["lognormal", "cauchy", "mostly zero", "counts", "rare flag", "two populations", "doses"],
)
def test_a_long_tail_is_not_wild(draw):
    X, y = apart(600)
    rng = np.random.default_rng(0)
    assert tuned().fit(np.column_stack([X, *(draw(rng, 600) for _ in range(8))]), y).notes_ == []


def test_a_far_class_a_wide_class_and_a_marker_are_not_wild():
    X, y = apart(600)
    y[:4], y[4:12] = 2, 3
    X[:4] += 1e5
    X[4:12, 3] *= np.geomspace(30, 300, 8)
    X[13:63:2, 4] *= 500
    assert tuned().fit(X, y).notes_ == []


@quiet
def test_units_do_not_matter():
    X, _, y = spoilt(300)
    units = np.array([1e-9, -1, 3, 1e9, 1])
    queries = X + np.linspace(0, 80, 300)[:, None]
    close(
        tuned().fit(X * units, y).predict_proba(queries * units),
        tuned().fit(X, y).predict_proba(queries),
        1e-7,
    )


@quiet
@pytest.mark.parametrize("n", [400, 30_000])
def test_batches_and_clusters(n):
    X, gaps, y = spoilt(n)
    expected = gk.LDA().fit(gaps, y).means_
    batched = tuned()
    for rows in np.split(np.arange(n), [3, 9, n // 2]):
        batched.partial_fit(X[rows], y[rows])
    for model in batched, tuned().fit(da.from_array(X, chunks=(n // 3, -1)), y):
        close(model.means_, expected, 0.01)
        assert model.notes_ == [f"{NAMED}-9999 in columns 0, 1, 2, 3 and 4."]


@quiet
def test_later_rows_are_guarded_but_a_new_class_may_lie_anywhere(tmp_path):
    X, y = apart(300)
    tuned().fit(X, y).save(tmp_path / "m.gk")
    model = gk.load(tmp_path / "m.gk").partial_fit([[10, 10, -9999, 10, 10]], [0])
    close(model.means_[0], X[y == 0].mean(axis=0), 0.01)
    model.partial_fit(X[:6] + 5000, [2] * 6).save(tmp_path / "m.gk")
    model = gk.load(tmp_path / "m.gk")
    assert model.predict(X[6:9] + 5000).tolist() == [2, 2, 2]
    assert model.notes_[0] == f"{NAMED}-9999 in column 2."


@quiet
def test_the_commands(cli):
    X, gaps, y = spoilt(400)
    frame = pd.DataFrame(X, columns=list("abcde")).assign(site=np.resize(["n", "s", "s"], 400), y=y)
    frame.to_csv("data.csv", index=False)
    frame.assign(site="east").to_csv("later.csv", index=False)
    for line in (
        "fit data.csv --target y -o m.gk",
        "predict m.gk data.csv",
        "evaluate m.gk data.csv",
        "update m.gk later.csv -o updated.gk",
        "merge m.gk updated.gk -o merged.gk",
    ):
        assert f"{NAMED}-9999 in columns 'a'" in cli(line).err
    close(gk.load("merged.gk").means_[:, :5], gk.LDA().fit(gaps, y).means_, 0.01)
    assert gk.load("merged.gk").score(frame, "y") > 0.87
    said = cli("report data.csv --target y -o r.html").out
    assert "Use the tuned model" in said and "-9999 in columns" in said and "--missing" in said


def test_the_report_lists_their_rows_even_without_a_robust_fit():
    X, y = apart(60, 200, shift=2.5)
    X[[4, 9], [0, 150]] = -9999
    assert "lists 2 rows far from every class" in repr(gk.report(X, y))


def test_a_declared_code_is_missing_for_any_model_and_is_remembered(cli):
    X, gaps, y = spoilt(300, spoil=lambda x: 0 * x)
    sites = np.resize(["n", "s", "0", "s", "n"], 300)
    coded = pd.DataFrame(X, columns=list("abcde")).assign(site=sites, y=y)
    clean = pd.DataFrame(gaps, columns=list("abcde")).assign(site=coded.site.replace("0", None), y=y)
    coded.assign(e=coded.e.astype(object).replace(0, "n.d.")).to_csv("coded.csv", index=False)
    expected = gk.LDA().fit(clean, "y")
    assert "note: '" not in cli("fit coded.csv --target y --model lda --missing 0 --missing N.D. -o m.gk").err
    model = gk.load("m.gk")
    close(model.predict_proba("coded.csv"), expected.predict_proba(clean))
    with warnings.catch_warnings(action="ignore"):  # of the level "0", which it has not seen
        close(model.predict_proba(coded), expected.predict_proba(clean))
    cli("predict m.gk coded.csv --keep site -o scores.csv")
    scores = pd.read_csv("scores.csv")
    close(scores.p_1, expected.predict_proba(clean)[:, 1], 1e-7)
    assert scores.site.tolist() == sites.tolist()
    cli("update m.gk coded.csv")
    close(gk.load("m.gk").means_, expected.means_, 1e-6)


@pytest.mark.parametrize("code", ["-999.9", "-999,9"])
def test_a_code_that_single_precision_has_rounded(cli, code):
    X, gaps, y = spoilt(100, spoil=lambda x: 0 * x - 999.9)
    pd.DataFrame(X.astype("float32")).add_prefix("x").assign(y=y).to_parquet("data.parquet")
    cli(f"fit data.parquet --target y --model naive --missing {code} -o m.gk")
    close(gk.load("m.gk").means_, gk.NaiveBayes().fit(gaps, y).means_, 1e-5)
