"""Categories in every model, test and plot, against R's coding of factors and literal formulae."""

import json
import pickle
import tracemalloc
import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import close, literal_fit, posteriors, surveyed, treatment_coded
from scipy.stats import chi2_contingency, f_oneway

import gausskit as gk
from gausskit.fitting import accumulate

FRAME, Y = surveyed()
CODED = treatment_coded(FRAME)
TABLE = FRAME.assign(y=Y)
FEATURES = ["a", "site=hill", "site=marsh", "site=shore", "site=wood", "b", "soil=dry", "soil=wet"]
LACKING = FRAME.assign(site=FRAME.site.where((Y != "w") | (FRAME.site != "shore"), "wood"))
HOLED = FRAME.assign(site=FRAME.site.where(FRAME.index % 7 > 0), b=FRAME.b.where(FRAME.index % 11 > 0))

quietly = pytest.mark.filterwarnings("ignore::gausskit.RegularizedWarning")
every_model = pytest.mark.parametrize("kind", [gk.LDA, gk.QDA, gk.NaiveBayes, gk.AutoGDA])


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(table, name):
    table.to_parquet(name) if name.endswith("parquet") else table.to_csv(name, index=False)
    return name


WAYS = {
    "pandas": lambda table: table,
    "objects": lambda table: table.astype({"site": object, "soil": object}),
    "categorical": lambda table: table.astype({"site": "category", "soil": "category"}),
    "pandas on Arrow": lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
    "polars": pl.from_pandas,
    "polars categorical": lambda table: pl.from_pandas(table).cast({"site": pl.Categorical}),
    "lazy": lambda table: pl.from_pandas(table).lazy(),
    "Arrow": pa.Table.from_pandas,
    "Arrow dictionary": lambda table: pa.Table.from_pandas(table.astype({"site": "category"})),
    "Dask": lambda table: dd.from_pandas(table, npartitions=9),
    "CSV": lambda table: saved(table, "t.csv"),
    "Parquet": lambda table: saved(table.astype({"site": "category"}), "t.parquet"),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("pooling", [0.0, 1.0])
def test_lda_and_qda_give_what_r_makes_of_a_factor(way, pooling):
    order = np.argsort(FRAME.site.to_numpy(), kind="stable")  # so that later parts bring new levels
    table = WAYS[way](TABLE.iloc[order].reset_index(drop=True))
    model = gk.GDA(pooling).fit(table, "y")
    close(model.predict_proba(table), posteriors(*literal_fit(CODED, Y, pooling), CODED)[order])
    assert list(model.feature_names_in_) == list(FRAME) and model.n_features_in_ == 4
    assert list(model.features_) == FEATURES and model.notes_ == [] and model.set_aside_ == {}


@pytest.mark.parametrize("way", WAYS)
@every_model
def test_every_way_in_agrees_when_cells_are_missing(way, kind):
    table = WAYS[way](HOLED.assign(y=Y))
    close(kind().fit(table, "y").predict_proba(table), kind().fit(HOLED, Y).predict_proba(HOLED), 1e-6)


def test_coefficients_are_those_against_the_first_level():
    model, expected = gk.LDA().fit(FRAME, Y), gk.LDA().fit(CODED, Y)
    close(model.coef_, np.insert(expected.coef_, [1, 5], 0, axis=1))
    close(model.intercept_, expected.intercept_)
    close(model.transform(FRAME), expected.transform(CODED))
    close(model.typicality(FRAME), expected.typicality(CODED))
    indicators = pd.get_dummies(FRAME, prefix_sep="=")[FEATURES].to_numpy(float)
    _, means, (covariance, *_) = literal_fit(indicators, Y)
    close(model.means_, means)
    close(model.covariance_, covariance)
    assert model.levels_ == {"site": ["hill", "marsh", "shore", "wood"], "soil": ["dry", "wet"]}


@quietly
@every_model
@pytest.mark.parametrize("frame", [FRAME, LACKING], ids=["full", "lacking"])
def test_the_names_of_levels_change_nothing(kind, frame):
    renamed = frame.replace({"hill": "zz", "wood": "aa", "dry": "x"})
    close(kind().fit(renamed, Y).predict_proba(renamed), kind().fit(frame, Y).predict_proba(frame), 1e-7)


def test_missing_levels_are_the_missing_cells_of_their_indicators(make):
    coded = CODED.copy()
    coded[HOLED.site.isna(), 1:4] = np.nan
    coded[HOLED.b.isna(), 4] = np.nan
    model = make().fit(HOLED, Y)
    if make is not gk.NaiveBayes:  # whose reference level matters
        close(model.predict_proba(HOLED), make().fit(coded, Y).predict_proba(coded), 1e-7)
    close(model.impute(HOLED)[:, 1:5].sum(axis=1), 1)


@quietly
@pytest.mark.parametrize("pooling", [0.0, 0.3, 1.0])
@pytest.mark.parametrize("every", [3, 12])
def test_a_sparse_category_is_estimated_as_its_indicators_are(pooling, every):
    frame, y = surveyed((500, 400, 300))
    frame = frame.assign(
        site=frame.site.where(frame.index % every == 0), b=frame.b.where(frame.index % 5 < 2)
    )
    coded = against_the_commonest(frame)
    coded[frame.site.isna(), 1:4] = np.nan
    model = gk.GDA(pooling).fit(frame, y)
    close(model.predict_proba(frame), gk.GDA(pooling).fit(coded, y).predict_proba(coded), 1e-7)
    close(model.means_[:, 1:5].sum(axis=1), 1)


@pytest.mark.parametrize("way", [way for way in WAYS if way != "Dask"])
def test_an_unseen_level_is_marginalised_with_one_warning(way, make):
    model = make().fit(FRAME, Y)
    with pytest.warns(gk.RegularizedWarning) as heard:
        found = model.predict_proba(WAYS[way](FRAME.assign(site=np.resize(["dune", "bog"], len(Y)))))
    assert [str(each.message) for each in heard] == [
        "The model has not seen 'bog' and 'dune' in 'site'. Such cells count as missing."
    ]
    close(found, make().fit(FRAME.drop(columns="site"), Y).predict_proba(FRAME))


def test_a_level_without_rows_or_weight_is_unseen():
    declared = FRAME.astype({"site": pd.CategoricalDtype(["wood", "dune", "hill", "marsh", "shore"])})
    model = gk.LDA().fit(declared, Y, FRAME.site != "shore")
    assert model.levels_["site"] == ["hill", "marsh", "wood"]
    kept = FRAME.site != "shore"
    close(model.predict_proba(declared[kept]), gk.LDA().fit(FRAME[kept], Y[kept]).predict_proba(FRAME[kept]))


def test_arrays_stand_for_the_columns_or_for_the_features():
    model = gk.QDA().fit(FRAME, Y)
    expected = model.predict_proba(FRAME)
    for rows in FRAME.to_numpy(), FRAME.to_numpy().tolist(), model.impute(FRAME):
        close(model.predict_proba(rows), expected)
    with pytest.raises(ValueError, match="3 features"):
        model.predict(CODED[:, :3])


def test_samples_have_one_level_each_and_the_moments_of_the_model():
    model = gk.LDA().fit(FRAME, Y)
    rows, labels = model.sample(60_000, 0)
    assert set(rows[:, 1:5].ravel()) == {0, 1} and (rows[:, 1:5].sum(axis=1) == 1).all()
    _, means, (covariance, *_) = literal_fit(rows, labels)
    close(means, model.means_, 0.03)
    close(covariance, model.covariance_, 0.03)


# Batches, merging and saving


@quietly
@given(
    st.lists(st.integers(1, len(Y) - 1), max_size=6, unique=True), st.sampled_from(list(TABLE)), st.booleans()
)
def test_any_batching_gives_one_fit(cuts, sorted_by, with_gaps):
    table = (HOLED if with_gaps else FRAME).assign(y=Y).sort_values(sorted_by)
    for kind in gk.LDA, gk.QDA, gk.NaiveBayes:
        model = kind()
        for rows in np.split(np.arange(len(Y)), sorted(cuts)):
            model.partial_fit(table.iloc[rows], "y")
        close(model.predict_proba(table), kind().fit(table, "y").predict_proba(table), 1e-7)
        assert list(model.features_) == FEATURES and model.notes_ == []


@pytest.mark.parametrize("way", WAYS)
def test_a_saved_model_learns_new_levels(way, make):
    early = FRAME.site.isin(["marsh", "wood"])
    make().fit(TABLE[early], "y").save("m.gk")
    model = gk.load("m.gk").partial_fit(WAYS[way](TABLE[~early].reset_index(drop=True)), "y")
    close(pickle.loads(pickle.dumps(model)).predict_proba(FRAME), make().fit(FRAME, Y).predict_proba(FRAME))
    assert list(model.features_) == FEATURES


@pytest.mark.parametrize("name", ["lda", "qda", "naive"])
def test_merge_and_update_join_levels_whatever_their_spelling(name, cli):
    early = FRAME.site.isin(["marsh", "wood"]) & (FRAME.index % 5 > 0)
    saved(TABLE[early], "early.csv")
    saved(TABLE[~early].replace({"marsh": "MARSH"}).iloc[:, ::-1], "late.csv")
    saved(TABLE, "all.csv")
    for part in "early", "late", "all":
        cli(f"fit {part}.csv --target y --model {name} -o {part}.gk")
    cli("merge early.gk late.gk -o merged.gk")
    assert "Added levels 'hill' and 'shore' to 'site'" in cli("update early.gk late.csv").err
    for path in "merged.gk", "early.gk":
        close(gk.load(path).predict_proba(FRAME), gk.load("all.gk").predict_proba(FRAME))
        assert list(gk.load(path).features_) == FEATURES


def test_moments_add_across_levels():
    total = sum(gk.Moments.of(part, "y") for _, part in TABLE.groupby("site"))
    whole = gk.Moments.of(FRAME, Y)
    assert total.names == whole.names == tuple(FEATURES)
    for name in "means", "scatter", "ranges":
        close(getattr(total, name), getattr(whole, name))
    assert gk.stats.wilks(total).statistic == pytest.approx(gk.stats.wilks(CODED, Y).statistic)


# Long tables, whose indicators are counted


@quietly
@pytest.mark.parametrize("columns", [["a", "site", "b", "soil"], ["site", "soil"], ["soil", "a"]])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("gaps", [False, True])
def test_counting_gives_the_moments_of_the_indicators(make, columns, weighted, gaps, monkeypatch):
    frame = (HOLED if gaps else LACKING)[columns]
    weights = np.random.default_rng(0).integers(4, size=len(Y)) / 3 if weighted else None
    expected = make().fit(frame, Y, weights)
    monkeypatch.setattr(accumulate, "is_quicker_counted", lambda *_: True)
    monkeypatch.setattr("gausskit.fitting.counting._SPAN_ROWS", 50)
    found = make().fit(frame, Y, weights)
    close(found.means_, expected.means_, 1e-10)
    close(found.covariance_, expected.covariance_, 1e-10)
    assert found.notes_ == expected.notes_


@quietly
def test_counting_keeps_what_is_exact():
    frame, y = surveyed((3000, 2000, 1000))
    by_site = pd.factorize(frame.site)[0] * 0.1 + 1e7
    frame = frame.assign(depth=by_site, copy=frame.site.str.upper(), plot=np.arange(len(y)) % 50)
    frame = frame.astype({"plot": "category"})
    model = gk.LDA().fit(frame, y)
    assert set(model.set_aside_) == {"depth", "copy=MARSH", "copy=SHORE", "copy=WOOD"}
    coded = treatment_coded(frame.drop(columns=["depth", "copy"]))
    close(model.predict_proba(frame), posteriors(*literal_fit(coded, y), coded))
    with pytest.raises(ValueError, match="Infinity in column 'b', row 77"):
        gk.LDA().fit(frame.assign(b=frame.b.where(frame.index != 77, np.inf), soil=None), y)


def test_the_indicators_are_never_all_held():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: pd.Categorical(rng.integers(100, size=200_000)) for name in "pqr"})
    y = rng.integers(2, size=len(frame))
    tracemalloc.start()
    gk.LDA().fit(frame, y).predict_proba(frame)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < len(frame) * 300 * 8 / 10


# A class that lacks a level


def location_model(coded, y, diagonal, slopes=None):
    """Priors, means and covariances, where columns 0 and 4 are the numbers."""
    priors, means, (pooled, *_) = literal_fit(coded, y, diagonal=diagonal)
    numbers, indicators = [0, 4], [1, 2, 3, 5]
    among = pooled[np.ix_(indicators, indicators)]
    slopes = np.linalg.solve(among, pooled[np.ix_(indicators, numbers)]) if slopes is None else slopes
    *_, residual = literal_fit(coded[:, numbers] - coded[:, indicators] @ slopes, y, 0, diagonal=diagonal)
    loadings = np.zeros((6, 4))
    loadings[indicators], loadings[numbers] = np.eye(4), slopes.T
    covariances = np.tile(loadings @ among @ loadings.T, (3, 1, 1))
    covariances[np.ix_(range(3), numbers, numbers)] += residual
    return (priors, means, covariances), slopes


def against_the_commonest(frame):
    for name in "site", "soil":
        commonest = frame[name].value_counts().sort_index().idxmax()
        frame = frame.replace({name: {commonest: "a reference"}})
    return treatment_coded(frame)


@pytest.mark.parametrize("kind", [gk.QDA, gk.NaiveBayes])
def test_a_class_that_lacks_a_level_is_not_ruled_out(kind):
    with pytest.warns(gk.RegularizedWarning, match="No row of class 'w' has 'site=shore'. ") as heard:
        model = kind().fit(LACKING, Y)
    coded = against_the_commonest(LACKING)
    parts, _ = location_model(coded, Y, diagonal=kind is gk.NaiveBayes)
    close(model.predict_proba(LACKING), posteriors(*parts, coded))
    assert len(heard) == 1 and model.pooling_ == 0
    assert np.median(model.predict_proba(LACKING[Y == "w"].assign(site="shore"))[:, 2]) > 0.05


@quietly
@pytest.mark.parametrize("kind", [gk.QDA, gk.NaiveBayes])
def test_leaving_out_with_shared_categories_is_a_refit_with_the_slopes_held(kind):
    coded, diagonal = against_the_commonest(LACKING), kind is gk.NaiveBayes
    (priors, *_), slopes = location_model(coded, Y, diagonal)
    found = gk.leave_one_out(kind(), LACKING, Y)
    for row in range(0, len(Y), 17):
        (_, *rest), _ = location_model(np.delete(coded, row, 0), np.delete(Y, row), diagonal, slopes)
        close(found[row], posteriors(priors, *rest, coded[row, None])[0])


@pytest.mark.parametrize("settings", [{"pooling": 0.3}, {"pooling": 0.0, "shrinkage": 0.2, "diagonal": True}])
def test_other_settings_pad_the_variance_of_a_lacking_level(settings):
    with pytest.warns(gk.RegularizedWarning, match="'site=shore'. .* some spread there"):
        model = gk.GDA(**settings).fit(LACKING, Y)
    coded = against_the_commonest(LACKING)
    priors, means, covariances = literal_fit(coded, Y, **settings)
    (j,) = np.flatnonzero(means[2] == 0)
    variances = means[:, j] * (1 - means[:, j])
    own = (1 - settings["pooling"]) * priors
    share = (1 - settings.get("shrinkage", 0)) * own / (own + settings["pooling"])
    covariances[:, j, j] += share * np.maximum(min(variances.max(), 0.1) - variances, 0)
    close(model.predict_proba(LACKING), posteriors(priors, means, covariances, coded))


@quietly
@every_model
@pytest.mark.parametrize("n_rare", [1, 4, 40])
def test_no_model_is_made_certain_by_a_lacking_level(kind, n_rare):
    rng = np.random.default_rng(0)
    y = np.arange(300) % 2
    X = rng.normal(size=(300, 3)) * (1 + y[:, None]) + y[:, None]
    frame = pd.DataFrame(X).assign(site=rng.choice(list("pqr"), 300))
    frame.loc[np.flatnonzero(y == 0)[:n_rare], "site"] = "rare"
    assert np.median(kind().fit(frame, y).predict_proba(frame[y == 1].assign(site="rare"))[:, 1]) > 0.02


@quietly
def test_with_categories_alone_sharing_makes_qda_lda():
    frame, y = LACKING[["site", "soil"]], np.where(FRAME.index == 0, "z", Y)
    model, expected = gk.QDA().fit(frame, y), gk.LDA().fit(frame, y)
    close(model.predict_proba(frame), expected.predict_proba(frame))
    close(model.typicality(frame), expected.typicality(frame))


@quietly
def test_a_class_of_one_row_is_blended_when_the_only_number_separates():
    y = np.where(FRAME.index == 0, "z", Y)
    model = gk.QDA().fit(LACKING[["site"]].assign(flag=(y == "u") * 1.0), y)
    assert model.pooling_[-1] > 0 and model.typicality(LACKING.assign(flag=0.5)).max() < 1e-6


@quietly
def test_a_level_that_marks_a_class_decides_it_when_cells_are_missing():
    frame = HOLED.assign(soil=np.where(Y == "u", "clay", FRAME.soil.where(FRAME.index % 9 > 0, "peat")))
    model = gk.LDA().fit(frame, Y)
    assert ((model.predict(frame) == "u") == (Y == "u")).all() and "leak" in model.notes_[0]


def test_a_category_with_as_many_levels_as_rows_is_not_tested():
    frame = FRAME[:12].assign(site=pd.Categorical(range(12)))
    assert list(np.isnan(gk.stats.f_tests(frame, Y[:12])["p"])) == [False, True, False, False]


@quietly
def test_a_class_with_no_spread_in_a_number_is_still_blended():
    frame = LACKING.assign(b=LACKING.b.where(Y != "v", 0.25))
    model = gk.QDA().fit(frame, Y)
    assert list(model.pooling_ > 0) == [False, True, False]
    light = gk.QDA().fit(frame, Y, np.full(len(Y), 1e-3))
    close(light.predict_proba(frame), model.predict_proba(frame))
    close(light.typicality(frame), model.typicality(frame))
    assert np.abs(gk.leave_one_out(gk.QDA(), frame, Y) - model.predict_proba(frame)).mean() < 0.01


@quietly
def test_a_row_with_a_level_of_its_own_is_left_out_as_a_refit_would_see_it():
    frame = FRAME.assign(site=FRAME.site.where(FRAME.index != 5, "dune"))
    priors = gk.LDA().fit(frame, Y).priors_
    found = gk.leave_one_out(gk.LDA(), frame, Y)
    for row in 4, 5:
        refit = gk.LDA(priors=priors).fit(frame.drop(index=row), np.delete(Y, row))
        close(found[row], refit.predict_proba(frame[row : row + 1])[0])


@quietly
def test_the_stated_error_holds_on_answers_that_coincide_by_chance():
    def answers(n, seed):
        rng = np.random.default_rng(seed)
        y = rng.integers(2, size=n)
        return pd.DataFrame(np.where(rng.random((n, 9)) < 0.35 + 0.3 * y[:, None], "y", "n")), y

    model = gk.AutoGDA().fit(*answers(1500, 0))
    assert model.estimated_error_ == pytest.approx(1 - model.score(*answers(20_000, 1)), abs=0.025)


def test_a_prior_of_zero_may_name_an_unused_level():
    y = pd.Series(Y, dtype=pd.CategoricalDtype(list("uvwx")))
    model = gk.LDA(priors=y.value_counts(normalize=True)).fit(FRAME, y)
    close(model.predict_proba(FRAME), gk.LDA().fit(FRAME, Y).predict_proba(FRAME))
    with pytest.raises(ValueError, match="names label 'x'"):
        gk.LDA(priors=dict.fromkeys("uvwx", 0.25)).fit(FRAME, y)


# One Gaussian, tests, plots and the report


def test_a_gaussian_takes_indicators():
    gaussian, coded = gk.Gaussian.fit(FRAME), gk.Gaussian.fit(CODED)
    assert gaussian.names == tuple(FEATURES) and gaussian.rank == 6
    close(gaussian.mahalanobis(FRAME), coded.mahalanobis(CODED))
    close(
        gaussian.marginal(["a", "soil"]).mahalanobis(FRAME),
        coded.marginal([0, 5]).mahalanobis(CODED[:, [0, 5]]),
    )
    close(
        gaussian.marginal(["a", "site"]).condition({"site": "Wood"}).mean,
        FRAME.a[FRAME.site == "wood"].mean(),
    )
    model = gk.LDA().fit(FRAME, Y)
    close(model.gaussians_["v"].mahalanobis(FRAME), model.mahalanobis(FRAME)[:, 1])


def test_each_category_is_tested_as_one_variable():
    tests = gk.stats.f_tests(FRAME, Y).to_pandas()
    assert list(tests.index) == list(FRAME) and list(tests.df1) == [2, 6, 2, 2]
    together = gk.stats.wilks(CODED[:, 1:4], Y)
    assert tuple(tests.loc["site", ["Wilks", "p"]]) == pytest.approx((together.statistic, together.pvalue))
    assert tests.p["soil"] == pytest.approx(f_oneway(*(CODED[Y == k, 5] for k in "uvw")).pvalue)
    assert 1 - tests.Wilks["soil"] == pytest.approx(chi2_contingency(pd.crosstab(Y, FRAME.soil))[0] / len(Y))


@pytest.mark.parametrize("enter,remove", [(3.84, 2.71), (1e-3, 0)])
def test_a_category_enters_whole(enter, remove):
    frame = FRAME.assign(noise=np.random.default_rng(1).choice(list("pqrst"), len(Y)))
    steps = gk.stats.stepwise(frame, Y, enter=enter, remove=remove)
    assert ("noise" in steps.selected) == (remove == 0) and "site" in steps.selected
    for count, found in enumerate(steps["Wilks"], 1):
        assert found == pytest.approx(
            gk.stats.wilks(treatment_coded(frame[steps.selected[:count]]), Y).statistic
        )
    first = gk.stats.f_tests(frame, Y).to_pandas().sort_values("p").iloc[0]
    assert (steps["variable"][0], steps["F"][0]) == (first.name, pytest.approx(first.F))


def test_a_category_leaves_when_others_explain_it():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=3000)
    X = rng.normal(size=(3000, 2)) + 0.6 * y[:, None]
    frame = pd.DataFrame(X, columns=["p", "q"]).assign(band=pd.qcut(X.sum(axis=1), 4))
    steps = gk.stats.stepwise(frame, y)
    assert (steps["variable"][0], steps["variable"][-1], steps["step"][-1]) == ("band", "band", "removed")
    assert steps["Wilks"][-1] == pytest.approx(gk.stats.wilks(X, y).statistic)


def test_the_multivariate_tables_are_those_of_r():
    for table in gk.stats.wilks, gk.stats.canonical, gk.stats.distances:
        close(table(FRAME, Y)["p"], table(CODED, Y)["p"])
    for table in gk.stats.coefficients, gk.stats.structure:
        close(table(FRAME, Y)["CV1"], table(CODED, Y)["CV1"])
        assert list(table(FRAME, Y)["variable"]) == ["a", *FEATURES[2:6], "soil=wet"]


def test_checks_of_shape_are_for_the_numbers():
    numbers = FRAME[["a", "b"]]
    for found, expected in (
        (gk.stats.box_m(FRAME, Y), gk.stats.box_m(numbers, Y)),
        (gk.stats.mardia(saved(FRAME, "t.csv")), gk.stats.mardia(numbers)),
    ):
        assert found.statistic == pytest.approx(expected.statistic) and "'site' and 'soil'" in found.notes[-1]
    points = [gk.plot.qq(gk.LDA().fit(X, Y), X, Y).collections[0].get_offsets() for X in (FRAME, numbers)]
    close(*points)
    with pytest.raises(ValueError, match="every column is a category"):
        gk.stats.box_m(FRAME[["site"]], Y)


def test_describe_counts_the_levels(cli):
    figures = json.loads(cli(f"describe {saved(HOLED, 't.csv')} --json").out)
    assert (
        figures["columns"] == ["a", "b"] and figures["levels"]["site"] == HOLED.site.value_counts().to_dict()
    )
    close(figures["cov"], gk.Gaussian.fit(HOLED[["a", "b"]]).cov)
    assert list(gk.stats.describe(FRAME).levels["rows"][-2:]) == list(FRAME.soil.value_counts().sort_index())
    assert "marsh" in cli("describe t.csv").out and "marsh" in cli("describe t.csv --columns site").out


def test_plots_show_numbers_unless_a_level_is_named():
    model = gk.LDA().fit(FRAME, Y)
    assert gk.plot.regions(model, FRAME, Y).get_ylabel() == "b"
    assert gk.plot.regions(model, FRAME, Y, features=["a", "site=wood"]).get_ylabel() == "site=wood"
    assert gk.plot.contours(gk.Gaussian.fit(FRAME), FRAME).get_ylabel() == "b"
    with pytest.raises(ValueError, match="a number or one level"):
        gk.plot.regions(model, features=["a", "site"])


@pytest.mark.parametrize("way", ["pandas", "polars", "Arrow", "Dask"])
def test_an_ordered_categorical_keeps_its_order(way):
    sites, labels = ["wood", "dune", "hill", "shore", "marsh"], ["w", "u", "v"]
    table = TABLE.astype({"site": pd.CategoricalDtype(sites, True), "y": pd.CategoricalDtype(labels, True)})
    if way == "polars":
        table = pl.from_pandas(TABLE).cast({"site": pl.Enum(sites), "y": pl.Enum(labels)})
    table = table if way == "polars" else WAYS[way](table)
    gk.LDA().fit(table, "y").save("m.gk")
    model = gk.load("m.gk").partial_fit(TABLE[:1].assign(site="dune"), "y")
    assert model.levels_["site"] == sites and list(model.classes_) == sorted(labels)
    assert [text.get_text() for text in gk.plot.canonical(model, FRAME, Y).get_legend().get_texts()] == labels
    page = gk.report(table, "y").html
    for cells in ([f"site={site}" for site in sites[:1] + sites[2:]], labels):
        places = [page.index(f">{cell}<") for cell in cells]
        assert places == sorted(places)


def test_the_confusion_plot_keeps_a_declared_order():
    y = pd.Series(["low", "high", "high", "mid"], dtype=pd.CategoricalDtype(["low", "mid", "high"], True))
    ax = gk.plot.confusion(y, ["low", "high", "low", "mid"])
    assert [text.get_text() for text in ax.get_yticklabels()] == ["low", "mid", "high"]
    assert {text.get_position() for text in ax.texts} == {(0, 0), (1, 1), (2, 2), (0, 2)}


def test_a_report_on_answers_alone():
    with warnings.catch_warnings(action="error"):
        report = gk.report(FRAME[["site", "soil"]], Y)
    assert "“site”" in report.findings["Which variables separate them"][0]
    assert "could not" not in report.html and "2 variables" in report.html


def test_a_rare_level_is_no_atypical_row():
    frame = FRAME.assign(
        site=FRAME.site.where(FRAME.index > 2, "dune"), a=FRAME.a.where(FRAME.index != 50, 40)
    )
    assert "lists 1 row far" in gk.report(frame, Y).findings["What is doubtful"][-1]
