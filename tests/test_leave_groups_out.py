"""Holding out whole groups, against literal refits."""

import numpy as np
import pytest
from oracles import blobs, close, literal_fit, posteriors, subjects, surveyed, with_gaps
from sklearn.base import clone

import gausskit as gk
from gausskit.data.sample import Sample
from gausskit.fitting.method import Method
from gausskit.io.memory import as_batch
from gausskit.model.recipe import Recipe
from gausskit.validation.docket import Docket
from gausskit.validation.grid import Scope, Setting
from gausskit.validation.holding_out import hold_out
from gausskit.validation.panel import Panel
from gausskit.validation.search import Search

pytestmark = pytest.mark.filterwarnings("ignore::gausskit.RegularizedWarning")


def refits(model, X, y, groups, weights=None):
    """Each group's posteriors from a fit to the others, at the full data's priors."""
    weights = np.ones(len(y)) if weights is None else weights
    classes = np.unique(y)
    result = np.zeros((len(y), len(classes)))
    for group in np.unique(groups):
        out = groups == group
        totals = {k: weights[y == k].sum() for k in np.unique(y[~out & (weights > 0)])}
        priors = {k: total / sum(totals.values()) for k, total in totals.items()}
        fitted = clone(model).set_params(priors=priors).fit(X[~out], y[~out], weights[~out])
        result[np.ix_(out, classes.searchsorted(fitted.classes_))] = fitted.predict_proba(X[out])
    return result


def some_groups(n_rows, n_groups=9):
    return np.random.default_rng(0).integers(n_groups, size=n_rows)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"pooling": 0, "unbiased": True},
        {"pooling": 0, "diagonal": True},
        {"pooling": 0.2, "shrinkage": 0.3},
        {"pooling": 0.5, "shrinkage": 0.3, "target": "range"},
    ],
)
@pytest.mark.parametrize("n_groups", [3, 130])
def test_it_equals_the_formulae(settings, n_groups):
    X, y = blobs()
    groups, expected = np.arange(len(y)) % n_groups, np.empty((len(y), 3))
    for group in range(n_groups):
        out = groups == group
        fit = literal_fit(X[~out], y[~out], **settings)
        expected[out] = posteriors(np.bincount(y) / len(y), *fit[1:], X[out])
    close(gk.leave_one_out(gk.GDA(**settings), X, y, groups=groups), expected)


def hard_tables():
    X, y = blobs()
    groups = some_groups(len(y))
    first = (groups == 0)[:, None]
    yield "a far group", X + first * [1e7, 0, 0, 0], y, groups
    yield "far from zero", X * [1e-9, 1, 1e9, 1] + [0, 1e5, 0, 0], y, groups
    yield "a column that one group holds up", np.c_[X, first * X[:, :1]], y, groups
    yield "a sum but for one group", np.c_[X, X[:, :1] + X[:, 1:2] + first], y, groups
    yield "a class in one group", X, y, np.where(y == 2, 0, groups)
    yield "gaps", with_gaps(X), y, groups
    yield "wide", *blobs((12, 10, 8), 150), some_groups(30, 6)
    yield "few rows", *blobs((12, 10, 8), 24), some_groups(30, 6)
    frame, labels = surveyed()
    groups = some_groups(len(labels))
    yield "categories", frame, labels, groups
    frame = frame.assign(site=frame.site.mask((groups == 0) & (frame.a > 1), "cave"))
    yield "a level in one group", frame, labels, groups


@pytest.mark.parametrize("table", list(hard_tables()), ids=lambda table: table[0])
@pytest.mark.parametrize("settings", [{}, {"shrinkage": "auto", "tails": 5, "temperature": 2}], ids=str)
def test_it_equals_refitting_on_hard_data(make, table, settings):
    _, X, y, groups = table
    model = make(**settings)
    close(gk.leave_one_out(model, X, y, groups=groups), refits(model, X, y, groups), 1e-6)


def test_weights_go_with_their_group(make):
    X, y = blobs()
    groups, weights = some_groups(len(y)), np.random.default_rng(1).choice([0, 0.5, 1, 4], len(y))
    model = make(shrinkage=0.2, target="range")
    close(gk.leave_one_out(model, X, y, weights, groups), refits(model, X, y, groups, weights))


def test_many_groups_with_gaps_come_close_to_refitting():
    X, y = blobs((400, 300))
    X, groups, priors = with_gaps(X, 0.1), np.arange(700) // 2, [4 / 7, 3 / 7]
    found = gk.leave_one_out(gk.QDA(), X, y, groups=groups)
    for group in range(5):
        out = groups == group
        close(found[out], gk.QDA(priors=priors).fit(X[~out], y[~out]).predict_proba(X[out]), 0.002)


@pytest.mark.parametrize("d", [4, 150])
@pytest.mark.parametrize("setting", [Setting("variance", 0.5, 0.2, 0), Setting("range", 1, 0.6, 0)])
def test_the_search_measures_what_a_refit_would(d, setting):
    X, y = blobs((30, 25, 20), d)
    groups = some_groups(len(y), 5)
    batch = as_batch(X, y, groups=groups)
    pilot = Recipe(pooling=0.2)
    docket = Docket(Method(pilot).fit(batch).moments, Panel.of(Sample.of(batch, 100), None), pilot, None)
    search = Search(docket, Scope())
    distances = search.measure(setting).distances[0]
    model = gk.GDA(float(search.pooling(setting.share)[0]), setting.shrinkage, setting.target)
    for group in range(5):
        out = groups == group
        close(np.sqrt(distances[:, out].T), model.fit(X[~out], y[~out]).mahalanobis(X[out]))


@pytest.mark.parametrize("d", [5, 400])
def test_a_sampled_row_is_held_out_with_all_of_its_group(d):
    X, y, _ = subjects(4, 60, d)
    groups = np.arange(len(y)) // 12 % 5
    batch = as_batch(X, y, groups=groups)
    panel = Panel.of(Sample.of(batch, 50), batch)
    model = gk.QDA(shrinkage=0.3, temperature=d)
    found = hold_out(model._method().fit(batch).model, panel).posteriors
    close(found, refits(model, X, y, groups)[panel.sample.positions])
