"""What AutoGDA blends, and that all it does holds for a blend too."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from oracles import blobs, chessboard, close, with_gaps
from scipy.special import softmax
from sklearn.datasets import load_wine, make_moons
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE, SelectFromModel

import gausskit as gk
from gausskit.fitting import training
from gausskit.persist import container
from gausskit.validation import budget

pytestmark = pytest.mark.filterwarnings("ignore::gausskit.RegularizedWarning")


def wavy(n, seed=0):
    """A table whose class turns on a wave in `a`, a threshold in `b` and a level. `c` is noise."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"a": rng.uniform(-3, 3, n), "b": rng.lognormal(size=n), "c": rng.normal(size=n)})
    table["site"] = rng.choice(["hill", "marsh", "wood"], n)
    table["visits"] = rng.integers(4, size=n)
    score = 2 * np.sin(2 * table.a) + 2 * (table.b > 1) * np.where(table.site == "marsh", -1, 1)
    return table, np.digitize(score + 0.3 * rng.normal(size=n), [-0.5, 1.5])


X, Y = wavy(500)
NEW, TRUTH = wavy(2000, seed=1)


@pytest.fixture(scope="module")
def model():
    return gk.AutoGDA().fit(X, Y)


def error(model, table=NEW, truth=TRUTH):
    return 1 - model.score(table, truth)


def test_it_beats_its_gaussians_and_a_forest(model):
    forest = RandomForestClassifier(random_state=0).fit(pd.get_dummies(X), Y)
    assert error(model) < min(error(forest, pd.get_dummies(NEW)), error(model.best_estimator_) / 2)
    assert model.error_interval_[0] < error(model) < model.error_interval_[1]
    close(sum(model.blend_.values()), 1)


def test_all_but_the_predictions_are_those_of_the_tuned_gda(model):
    single = gk.AutoGDA(boundary="quadratic").fit(X, Y)
    assert model.best_params_ == single.best_params_ and single.blend_ == {"gaussian": 1}
    close(model.best_estimator_.predict_proba(NEW), single.predict_proba(NEW))
    for method in "transform", "mahalanobis", "impute", "typicality", "score_samples":
        close(getattr(model, method)(NEW), getattr(single, method)(NEW))
    close(model.sample(5, rng=0)[0], single.sample(5, rng=0)[0])


def test_gaussian_classes_are_left_to_one_gaussian():
    for seed in range(10):
        values, labels = blobs((150, 100, 50), seed=seed)
        found, single = (gk.AutoGDA(boundary=kind).fit(values, labels) for kind in ("any", "quadratic"))
        assert np.array_equal(found.predict_proba(values), single.predict_proba(values))
        assert found.estimated_error_ == single.estimated_error_


def test_many_lumpy_classes_get_a_mixture_and_no_kernel():
    rng = np.random.default_rng(0)
    centres, cluster = 1.6 * rng.normal(size=(60, 8)), rng.integers(60, size=9000)
    values, labels = centres[cluster] + 0.7 * rng.normal(size=(9000, 8)), cluster % 12
    found = gk.AutoGDA().fit(values[:7000], labels[:7000])
    nearest = ((values[7000:, None] - centres) ** 2).sum(axis=2).argmin(axis=1) % 12
    assert set(found.blend_) == {"gaussian", "mixture"}
    assert error(found, values[7000:], labels[7000:]) < np.mean(nearest != labels[7000:]) + 0.005
    close(found.estimated_error_, error(found, values[7000:], labels[7000:]), 0.012)


def test_columns_that_matter_only_together_are_found_among_noise():
    def table(seed):
        values, labels = chessboard(600, seed, side=2, noise_columns=20)
        values[:, 2] += 0.5 * labels
        return values, labels

    found = gk.AutoGDA().fit(*table(0))
    assert error(found, *table(1)) < 0.03
    assert set(list(found.influence_)[:2]) == {0, 1}


def test_influence_is_of_whole_columns(model):
    assert set(list(model.influence_)[:3]) == {"a", "b", "site"}
    assert model.influence_["c"] < 0.05
    close(sum(model.influence_.values()), 1)


def test_influence_of_a_linear_model_follows_its_slopes():
    rng = np.random.default_rng(0)
    labels = np.arange(20_000) % 2
    values = (rng.normal(size=(20_000, 3)) + np.outer(labels, [0.4, 0.2, 0])) * [1, 1e6, 1e-6]
    close(list(gk.LDA().fit(values, labels).influence_.values()), [2 / 3, 1 / 3, 0], 0.05)


def test_it_ignores_units_order_and_batching(model):
    def moved(table):
        return table.assign(a=table.a * 1e-9, b=table.b * 1e9, visits=(table.visits + 1e5) / 3)

    expected = model.predict_proba(NEW)
    close(gk.AutoGDA().fit(moved(X)[::-1], Y[::-1]).predict_proba(moved(NEW)), expected, 1e-6)
    close(
        gk.AutoGDA().partial_fit(X[:200], Y[:200]).partial_fit(X[200:], Y[200:]).predict_proba(NEW), expected
    )
    close(np.vstack([model.predict_proba(NEW[i : i + 1]) for i in range(5)]), expected[:5])


def test_constant_and_copied_columns_change_nothing(model):
    def padded(table, constant):
        return table.assign(flat=constant, total=table.a + table.b)

    close(gk.AutoGDA().fit(padded(X, 1), Y).predict_proba(padded(NEW, 7)), model.predict_proba(NEW), 1e-6)


def test_a_weight_of_two_is_the_row_twice():
    weights = np.random.default_rng(0).integers(3, size=len(Y))
    repeated = gk.AutoGDA().fit(X.loc[X.index.repeat(weights)], Y.repeat(weights))
    close(gk.AutoGDA().fit(X, Y, weights).predict_proba(NEW), repeated.predict_proba(NEW), 1e-6)


@pytest.mark.parametrize("scale", [1 / 500, 1000])
def test_the_scale_of_the_weights_does_no_harm(model, scale):
    close(error(gk.AutoGDA().fit(X, Y, np.full(500, scale))), error(model), 0.01)


def test_priors_and_costs_come_in_after_the_blend(model):
    priors, costs = np.array([0.6, 0, 0.4]), np.array([[0, 1, 9], [1, 0, 1], [1, 1, 0]])
    found = gk.AutoGDA(priors=priors, costs=costs).fit(X, Y)
    expected = model.predict_proba(NEW) * priors / model.priors_
    expected /= expected.sum(axis=1, keepdims=True)
    close(found.predict_proba(NEW), expected)
    close(found.predict(NEW), (expected @ costs).argmin(axis=1))
    close(softmax(model.decision_function(NEW), axis=1), np.exp(model.predict_log_proba(NEW)))


def test_odd_queries(model):
    empty = NEW[:1].assign(a=np.nan, b=np.nan, c=np.nan, site=None, visits=np.nan)
    close(model.predict_proba(empty), [model.priors_])
    close(model.predict_proba(NEW[:9].assign(site="moor")), model.predict_proba(NEW[:9].assign(site=None)))
    close(model.predict_proba(NEW[:9].assign(a=1e150, b=-1e150)).sum(axis=1), 1)
    with pytest.raises(ValueError, match="Infinity in column 'b', row 0"):
        model.predict(NEW.assign(b=np.inf))


def test_gaps_in_fitting_and_scoring():
    def holed(table, seed):
        return table.mask(np.random.default_rng(seed).random(table.shape) < 0.1)

    found = gk.AutoGDA().fit(holed(X, 0), Y)
    assert error(found, holed(NEW, 1)) < error(found.best_estimator_, holed(NEW, 1)) - 0.1
    close(found.estimated_error_, error(found, holed(NEW, 1)), 0.05)


def test_columns_that_few_rows_had_do_not_mislead_when_all_have_them():
    (values, labels), test = (chessboard(600, seed, noise_columns=10) for seed in (0, 1))
    values[:, 2:] = with_gaps(values[:, 2:], 0.95)
    assert error(gk.AutoGDA().fit(values, labels), *test) < 0.05


def test_a_kernel_feature_with_a_gap_is_its_mean_over_a_normal_coordinate():
    values, labels = make_moons(400, noise=0.2, random_state=0)
    features = gk.AutoGDA().fit(values, labels)._fitted.refinement.parts[0].model.features
    row = values[:1]
    coordinates = (features.ramps(row) @ features.projection).repeat(40, axis=0)
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    coordinates[:, 0] = nodes * np.sqrt(features.variances[0])
    literal = np.exp(-((coordinates[:, None] - features.landmarks) ** 2).sum(axis=2))
    row[0, 0] = np.nan
    close(features(row)[0], weights @ literal / weights.sum())


def test_a_kernel_part_is_penalised_lda_on_every_row_that_it_has_seen():
    grown = gk.AutoGDA().fit(X, Y).partial_fit(NEW[:300], TRUTH[:300])
    part = grown._fitted.refinement.parts[0].model
    features = part.features(grown.impute(pd.concat([X, NEW[:300]])))
    labels = np.concatenate([Y, TRUTH[:300]])
    means = np.array([features[labels == k].mean(axis=0) for k in range(3)])
    landmarks = part.features.landmarks
    roughness = np.exp(-((landmarks[:, None] - landmarks) ** 2).sum(axis=2)) + 1e-3 * np.eye(len(landmarks))
    residuals = features - means[labels]
    precision = np.linalg.inv((residuals.T @ residuals + part.penalty * roughness) / len(labels))
    distances = np.array([((features - mean) @ precision * (features - mean)).sum(axis=1) for mean in means])
    found = part.densities.of_features(features, 1.0).log_likelihoods
    close(softmax(found, axis=0), softmax(-distances / 2, axis=0), 1e-6)


def test_columns_are_weighed_again_without_the_rows_that_judge_them():
    stated = []
    for seed in range(6):
        skewed = np.random.default_rng(seed).lognormal(size=(80, 70))
        stated.append(gk.AutoGDA().fit(skewed, np.arange(80) % 2).estimated_error_)
    assert np.mean(stated) > 0.44


def test_a_part_that_knows_nothing_is_not_kept_for_its_modesty():
    who = np.arange(40).repeat(10)
    n_blends = 0
    for seed in range(15):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=(40, 20))[who] + 0.5 * rng.normal(size=(400, 20))
        n_blends += len(gk.AutoGDA().fit(values, who % 2, groups=who).blend_) > 1
    assert n_blends <= 1


@pytest.mark.parametrize("n_subjects,trials", [(60, 10), (60, 120)])
def test_whole_groups_are_held_out_of_every_part(n_subjects, trials):
    rng = np.random.default_rng(0)
    who = rng.permutation(np.arange(n_subjects).repeat(trials))
    values = rng.lognormal(size=(n_subjects, 4))[who] + 0.05 * rng.normal(size=(len(who), 4))
    assert gk.AutoGDA().fit(values, who % 2, groups=who).estimated_error_ > 0.35


def test_a_table_of_counts_keeps_its_cells_in_every_fold():
    cells = pd.DataFrame({"p": np.repeat(list("abc"), 9), "q": np.tile(np.repeat(list("abc"), 3), 3)})
    cells["r"] = np.tile(list("abc"), 9)
    parity = np.array([sum(map(ord, row)) % 2 for row in cells.to_numpy()])
    table = pd.concat([cells, cells])
    found = gk.AutoGDA().fit(table, np.r_[parity, 1 - parity], np.repeat([45, 5], 27))
    close(error(found, cells, parity), 0)
    close(found.estimated_error_, 0.1, 0.02)


def test_a_kernel_cannot_pass_by_learning_a_table_of_counts_by_heart():
    labels = np.arange(3000) % 2
    for seed in range(5):
        rng = np.random.default_rng(seed)
        trait = rng.normal(size=(3000, 1)) + 1.5 * (labels[:, None] - 0.5)
        answers = (trait + 0.6 * rng.normal(size=(3000, 3))).round().clip(-2, 2)
        assert gk.AutoGDA().fit(answers, labels).blend_ == {"gaussian": 1}


def test_leave_one_out_and_the_report_judge_the_blend(model):
    weights = np.r_[0, np.ones(499)]
    held_out = np.mean(gk.leave_one_out(gk.AutoGDA(), X, Y, weights).argmax(axis=1) != Y)
    close(held_out, error(model), 0.04)
    page = gk.report(X, Y)
    advice = " ".join(page.findings["Which model to use"])
    assert "a blend of" in advice and "than LDA" in advice and "depend most on “a”" in advice
    assert "What the blend depends on" in page.html
    assert f">{model.influence_['c']:.1%}<" in page.html


def test_long_data_is_the_same_from_memory_files_and_dask(monkeypatch, tmp_path):
    monkeypatch.setattr(training, "_MOST_ROWS", 1500)
    monkeypatch.setattr(budget, "_MOST_SAMPLED_ROWS", 300)
    values, labels = make_moons(4000, noise=0.2, random_state=0)
    found = gk.AutoGDA().fit(values, labels)
    assert len(found.blend_) > 1 and found._fitted.estimate.n_rows == 300
    pd.DataFrame(values, columns=["p", "q"]).assign(y=labels).to_parquet(tmp_path / "t.parquet")
    for other in (tmp_path / "t.parquet", "y"), (da.from_array(values, chunks=(700, -1)), labels):
        close(gk.AutoGDA().fit(*other).predict_proba(values), found.predict_proba(values), 1e-6)


def test_a_linear_boundary_serves_what_needs_coefficients():
    values, labels = load_wine(return_X_y=True)
    linear = gk.AutoGDA(boundary="linear")
    close(linear.fit(values, labels).decision_function(values), values @ linear.coef_.T + linear.intercept_)
    assert RFE(linear, n_features_to_select=9).fit(values, labels).support_.sum() == 9
    assert SelectFromModel(linear, max_features=2).fit_transform(values, labels).shape == (178, 2)


def test_a_blend_has_no_coefficients_and_says_where_to_get_them(model):
    with pytest.raises(AttributeError, match='boundary="linear"'):
        _ = model.coef_
    with pytest.raises(ValueError, match="boundary must be"):
        gk.AutoGDA(boundary="cubic").fit(X, Y)


def test_it_is_saved_whole_and_without_its_rows(model, tmp_path):
    model.save(tmp_path / "m.gk")
    for again in gk.load(tmp_path / "m.gk"), pickle.loads(pickle.dumps(model)):
        close(again.predict_proba(NEW), model.predict_proba(NEW))
        assert (again.blend_, again.get_params()) == (model.blend_, model.get_params())
    arrays = container.unpack(*container.read_checked(tmp_path / "m.gk")[1:]).arrays
    stored = np.concatenate([array.ravel() for array in arrays.values()])
    assert np.isin(X[["a", "b", "c"]], stored).sum() <= 6  # each column's least and greatest
    for part in model._fitted.refinement.parts:
        if part.name != "mixture":
            features = part.model.features
            rows = features.ramps(model.impute(X)) @ features.projection
            assert np.abs(rows[:, None] - features.landmarks).max(axis=2).min() > 1e-3
            assert not np.isin(features(model.impute(X)).round(12), stored.round(12)).any()


def fit_file(cli, name, table, labels):
    table.assign(y=labels).to_csv(f"{name}.csv", index=False)
    said = cli(f"fit {name}.csv --target y -o {name}.gk").out
    return gk.load(f"{name}.gk"), said


def test_fit_says_what_it_chose_and_gained(cli):
    _, said = fit_file(cli, "a", X, Y)
    assert "Chose a blend of a curved boundary" in said and "depend most on 'a'" in said
    lda = np.mean(gk.leave_one_out(gk.LDA(), X, Y).argmax(axis=1) != Y)
    assert f"the error of plain LDA is {lda:.1%}" in said
    assert "Chose one cloud" in cli("fit a.csv --target y --boundary linear -o b.gk").out
    assert gk.load("b.gk").boundary == "linear" and gk.load("b.gk").coef_.shape == (3, 7)
    assert "boundary" in cli("merge a.gk b.gk -o no.gk", fail=True).err
    assert "--model auto" in cli("fit a.csv --target y --model lda --boundary any -o no.gk", fail=True).err


def test_updating_and_merging_do_no_worse_than_the_parts(cli):
    parts = [fit_file(cli, name, *wavy(400, seed))[0] for seed, name in enumerate("abcdef", 2)]
    cli("update a.gk b.csv -o updated.gk")
    cli("merge a.gk b.gk -o two.gk")
    cli("merge two.gk c.gk d.gk e.gk f.gk -o six.gk")
    for name in "updated", "two":
        assert error(gk.load(f"{name}.gk")) <= min(map(error, parts[:2]))
    six = gk.load("six.gk")
    assert error(six) < np.mean(list(map(error, parts))) - 0.01
    assert len(six._fitted.refinement.parts) <= 9
    close(six.blend_["gaussian"], np.mean([part.blend_["gaussian"] for part in parts]))


@pytest.mark.parametrize("command", ["update a.gk b.csv", "merge a.gk b.gk", "merge b.gk a.gk"])
def test_new_classes_levels_and_columns(cli, command):
    """The later rows have their columns in another order, and a label that turns the others into text."""
    first, _ = fit_file(cli, "a", X.assign(late=np.nan), Y + 9)
    table, labels = wavy(600, 2)
    labels = np.where(table.c > 1.3, "odd", (labels + 9).astype(str))
    table = table.assign(late=np.arange(600) % 7 / 3, c=table.c + 4 * (labels == "odd"))
    table.loc[::10, "site"] = "dune"
    fit_file(cli, "b", table[table.columns[::-1]], labels)
    cli(f"{command} -o m.gk")
    joined = gk.load("m.gk")
    assert list(joined.classes_) == ["10", "11", "9", "odd"] and "dune" in joined.levels_["site"]
    usual = (NEW.c < 1.3).to_numpy()
    new = NEW[usual].assign(late=1.0)
    assert error(joined, new, (TRUTH[usual] + 9).astype(str)) < error(first, new, TRUTH[usual] + 9) + 0.02
    assert np.mean(joined.predict(new.assign(c=6)) == "odd") > 0.95


@pytest.mark.parametrize("make", [gk.AutoGDA, gk.MDA])
def test_regions_draw_the_boundary_that_predicts(make):
    values, labels = chessboard(600, noise_columns=1)
    found = make().fit(values, labels)
    ax = gk.plot.regions(found, values, labels)
    lines = [each for each in ax.collections if not getattr(each, "filled", True)]
    points = np.vstack([path.vertices for line in lines for path in line.get_paths()])
    pyplot.close(ax.figure)
    posteriors = found.predict_proba(np.column_stack([points, np.full(len(points), np.nan)]))
    assert len(points) > 500
    close(posteriors[:, 0], 0.5, 0.02)
