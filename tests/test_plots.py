"""What the plots draw is what the model says."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.contour import ContourSet
from matplotlib.text import Text
from oracles import blobs, close
from scipy import stats

import gausskit as gk
from gausskit.plot.reliability import draw_calibration
from gausskit.validation.cases import Cases

X, Y = blobs()


@pytest.fixture(autouse=True)
def closed():
    yield
    pyplot.close("all")


def boundary(ax):
    lines = [found for found in ax.collections if isinstance(found, ContourSet) and not found.filled]
    return np.vstack([path.vertices for found in lines for path in found.get_paths()])


def in_plane(points, pair=(3, 1)):
    rows = np.full((len(points), 4), np.nan)
    rows[:, pair] = points
    return rows


@pytest.mark.parametrize("model", [gk.LDA(priors=[0.6, 0.2, 0.2]), gk.QDA(tails=4), gk.AutoGDA()], ids=repr)
def test_the_boundary_is_where_the_two_best_posteriors_meet(model):
    ax = gk.plot.regions(model.fit(X, Y), X, Y, features=(3, 1))
    *_, second, best = np.sort(model.predict_proba(in_plane(boundary(ax)))).T
    assert np.median(best - second) < 1e-4 and (best - second).max() < 0.02


def test_costs_move_the_boundary():
    model = gk.LDA(costs={(1, 0): 4}).fit(X[Y < 2], Y[Y < 2])
    close(model.predict_proba(in_plane(boundary(gk.plot.regions(model, features=(3, 1)))))[:, 1], 0.2, 1e-3)


def test_contours_hold_the_mass_on_their_labels():
    gaussian = gk.Gaussian.fit(X * [1e-6, 1e6, 1, 1])
    ax = gk.plot.contours(gaussian)
    for line, text in zip(ax.lines, ax.texts, strict=True):
        mass = stats.chi2(2).cdf(gaussian.marginal([0, 1]).mahalanobis(line.get_xydata()) ** 2)
        close(100 * mass, float(text.get_text().removesuffix("%")), 1e-7)


def test_curve_and_surface():
    x, density = gk.plot.curve(gk.Gaussian(1, 4), X[:, 0]).lines[0].get_data()
    close(density, stats.norm(1, 2).pdf(x))
    assert gk.plot.surface(gk.Gaussian([0, 0], np.eye(2))).zz_dataLim.xmax == pytest.approx(
        0.5 / np.pi, rel=0.01
    )


def test_canonical_plot():
    model = gk.LDA().fit(X, Y)
    close(gk.plot.canonical(model, X, Y).collections[1].get_offsets(), model.transform(X[Y == 1]))
    bars = gk.plot.canonical(gk.LDA().fit(X, Y > 0), X, Y > 0).patches
    assert [bar.get_data().values.sum() for bar in bars[::2]] == [60, 70]


def test_gaussian_rows_follow_the_qq_line():
    X, y = blobs((20_000, 10_000))
    expected, seen = gk.plot.qq(gk.QDA().fit(X, y), X, y).collections[0].get_offsets().data.T
    assert len(seen) < 1200 and np.median(np.abs(seen / expected - 1)) < 0.03


def test_confusion_counts():
    ax = gk.plot.confusion(list("aaabbc"), list("aabbbb"))
    assert {text.get_position(): text.get_text() for text in ax.texts} == {
        (0, 0): "2",
        (1, 0): "1",
        (1, 1): "2",
        (1, 2): "1",
    }


def test_a_true_model_is_calibrated():
    model = gk.QDA().fit(X, Y)
    rows, labels = model.sample(2_000_000, rng=0)
    close(*gk.plot.calibration(labels, model.predict_proba(rows)).containers[0][0].get_data(), 0.02)


@pytest.mark.parametrize("rows_in_a_case", [1, 25])
def test_a_calibration_bar_is_as_long_as_its_cases_allow(rows_in_a_case):
    who = np.arange(400).repeat(rows_in_a_case)
    posteriors = np.tile([0.75, 0.25], (len(who), 1))
    ax = draw_calibration(posteriors, (who >= 280) * 1, np.ones(len(who)), Cases.sharing(who))
    ((low, high),) = ax.containers[0][2][0].get_segments()
    close([low[1], high[1]], stats.binomtest(280, 400).proportion_ci(method="wilson"), 1e-3)


def test_the_tuning_surface_holds_the_search():
    model = gk.AutoGDA().fit(X, Y)
    search = pd.DataFrame(model.search_).query(f"target == {model.best_params_['target']!r}")
    expected = search.pivot_table("log_loss", "pooling", "shrinkage", "min")
    close(gk.plot.tuning(model).collections[0].get_array(), expected)


def test_large_data_is_sampled_and_rare_classes_stay():
    X, y = blobs((100_000, 10))
    ax = gk.plot.regions(gk.LDA().fit(X, y), X, y)
    assert [len(points.get_offsets()) for points in ax.collections[:2]] == [3990, 10]
    assert ax.get_title("right") == "4,000 of 100,010 rows"


@pytest.mark.parametrize("n_classes", [3, 26])
def test_labels_show_as_typed(n_classes):
    X, y = blobs((20,) * n_classes)
    names = ["$\\oops{$", "_x", "$5 to $9", *"abcdefghijklmnopqrstuvw"]
    frame, labels = pd.DataFrame(X, columns=["$\\bad$", "b", "c", "d"]), np.array(names)[y]
    model = gk.LDA().fit(frame, labels)
    for ax in (
        gk.plot.regions(model, frame, labels),
        gk.plot.canonical(model, frame, labels),
        gk.plot.confusion(labels, labels),
    ):
        ax.figure.savefig(io.BytesIO())  # which fails if the dollars are taken for mathematics
        assert set(names[:n_classes]) <= {text.get_text() for text in ax.findobj(Text)}


def test_mistakes_are_named():
    with pytest.warns(gk.RegularizedWarning):
        model = gk.LDA().fit(np.column_stack([X, X[:, 0], X[:, 0] + X[:, 1]]), Y)
    assert len(boundary(gk.plot.regions(model, features=(5, 2))))
    with pytest.raises(ValueError, match="copy"):
        gk.plot.regions(model, features=(0, 4))
    with pytest.raises(ValueError, match="not tuned"):
        gk.plot.tuning(model)
    with pytest.raises(ValueError, match="label 3, unknown"):
        gk.plot.canonical(gk.LDA().fit(X, Y), X, Y + 1)


def test_centroids_are_named_and_arrows_are_the_structure_matrix():
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = gk.LDA().fit(frame, np.array(list("uvw"))[Y])
    texts = gk.plot.canonical(model, frame, model.classes_[Y], arrows=2).texts
    places = {text.get_text(): text.xy for text in texts if text.get_text()}
    close([places.pop(label) for label in "uvw"], model.transform(model.means_))
    structure = gk.stats.structure(frame, Y).to_pandas()
    assert list(places) == list((structure**2).sum(axis=1).nlargest(2).index)
    ratios = np.array(list(places.values())) / structure.loc[list(places)].to_numpy()
    close(ratios / abs(ratios[0, 0]), np.ones((2, 2)))


def test_only_a_linear_model_has_a_cut_off():
    model = gk.LDA(priors=[0.9, 0.1], temperature=2).fit(X, Y > 0)
    (line,) = gk.plot.canonical(model, X, Y > 0).lines
    slope, intercept = np.polyfit(model.transform(X)[:, 0], model.decision_function(X), 1)
    close(line.get_xdata()[0], -intercept / slope)
    assert not gk.plot.canonical(gk.QDA().fit(X, Y > 0), X, Y > 0).lines


@pytest.mark.parametrize(
    "names,axis", [(["nm900", "nm850.5", "nm800", "nm7"], [900, 850.5, 800, 7]), (list("abcd"), [1, 2, 3, 4])]
)
def test_coefficients_lie_along_the_axis_that_the_names_give(names, axis):
    frame = pd.DataFrame(X, columns=names)
    for name in "coefficients", "structure":
        line = getattr(gk.plot, name)(gk.LDA().fit(frame, Y), variates=[1]).lines[-1]
        close(line.get_data(), [axis, getattr(gk.stats, name)(frame, Y)["CV2"]])


def test_a_short_last_bin_joins_the_one_before():
    posteriors = np.array([[0.75, 0.25]] * 30 + [[0.999, 0.001]] * 2)
    ax = gk.plot.calibration(np.zeros(32, int), posteriors, classes=[0, 1])
    close(ax.containers[0][0].get_xdata(), [posteriors[:, 0].mean()])
