"""A new density, feature map or method plugs in through its interface alone, and gets the right answers."""

from dataclasses import FrozenInstanceError, dataclass, fields, replace

import numpy as np
import pytest
from oracles import blobs, close, log_densities, with_gaps
from scipy.special import logsumexp, softmax

import gausskit as gk
from gausskit.data.batch import join
from gausskit.data.groups import Groups
from gausskit.data.rows import ArrayRows
from gausskit.data.sample import Sample, merge_samples
from gausskit.data.source import Chain
from gausskit.features.feature_map import IDENTITY, FeatureMap
from gausskit.fitting import tally
from gausskit.fitting.incremental import Learner
from gausskit.fitting.learning import learn, learn_more
from gausskit.io.memory import as_batch
from gausskit.model.classifier import BayesClassifier
from gausskit.model.decision import DecisionRule, Evidence
from gausskit.model.densities import ClassDensities
from gausskit.model.fitted import Fitted
from gausskit.model.imputation import impute
from gausskit.persist import model_file
from gausskit.persist.sections import SECTIONS
from gausskit.validation.catalogue import KINDS, LDA, TUNED
from gausskit.validation.holding_out import leave_one_out
from gausskit.validation.judging import judging

X, Y = blobs(d=3)
every_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.short_name)


class TwoLumps(ClassDensities):
    """Class k is an even mixture of unit Gaussians at its centre and at minus its centre."""

    def __init__(self, centres):
        super().__init__(len(centres), np.arange(centres.shape[1]))
        self.centres = centres

    def of(self, values):
        units = [np.eye(self.centres.shape[1])] * self.n_classes
        return logsumexp([log_densities(sign * self.centres, units, values) for sign in (1, -1)], 0, 0.5)

    def log_prob(self, block):
        return Evidence(self.of(block.values).T, 1 - np.isnan(block.values).mean(axis=1))


def test_any_densities_get_the_whole_decision_rule():
    densities, classes, queries = TwoLumps(X[:3]), np.array(["a", "b", "c"]), with_gaps(X)
    priors, offsets = np.array([0.2, 0.3, 0.5]), np.array([0.4, 0, -0.1])
    costs = np.array([[0, 5, 5], [1, 0, 1], [1, 1, 0.0]])
    classifier = BayesClassifier(classes, IDENTITY, densities, DecisionRule(priors, offsets, 2, costs))
    seen = (~np.isnan(queries)).mean(axis=1, keepdims=True)
    expected = softmax(densities.of(queries) / 2 + offsets * seen + np.log(priors), axis=1)

    rows = ArrayRows(queries)
    close(classifier.posteriors(rows), expected)
    close(classifier.log_posteriors(rows), np.log(expected))
    close(classifier.log_marginal(rows), logsumexp(densities.of(queries), 1, priors))
    assert list(classifier.labels(rows)) == list(classes[(expected @ costs).argmin(axis=1)])


@dataclass(frozen=True)
class WithSquares(FeatureMap):
    def __call__(self, values):
        return np.hstack([values, values**2])

    def n_features(self, n_columns):
        return 2 * n_columns


def mapped(kind):
    return replace(kind.method, features=WithSquares())


@every_kind
@pytest.mark.parametrize("share", [0, 0.02])
def test_a_feature_map_equals_mapping_by_hand(kind, share):
    values = with_gaps(X, share)
    by_hand, rows, batch = WithSquares()(values), ArrayRows(values), as_batch(values, Y)
    expected, fitted = getattr(gk, kind.estimator)().fit(by_hand, Y), learn(batch, mapped(kind))
    assert fitted.schema.n_columns == 3
    close(fitted.classifier.posteriors(rows), expected.predict_proba(by_hand))
    close(fitted.classifier.labels(rows), expected.predict(by_hand))
    close(fitted.shapes.mahalanobis(rows), expected.mahalanobis(by_hand))
    close(fitted.canonical.transform(rows), expected.transform(by_hand))
    close(fitted.typicality.p_values(rows), expected.typicality(by_hand))
    close(impute(fitted.shapes.clouds, rows), expected.impute(by_hand))
    if fitted.refinement is None:
        held_out = leave_one_out(fitted.model, batch).posteriors
    else:
        held_out = judging(mapped(kind)).every_row_held_out(fitted, batch, None)
    close(held_out, gk.leave_one_out(expected, by_hand, Y))


@every_kind
def test_a_feature_map_goes_with_every_way_of_learning(kind):
    first, second, rows = as_batch(X[:70], Y[:70]), as_batch(X[70:], Y[70:], first_row=70), ArrayRows(X)
    expected = learn(as_batch(X, Y), mapped(kind))
    streamed = learn(Chain([first, second]), mapped(kind))
    for fitted in streamed, Learner(mapped(kind)).add(first).add(second).fitted:
        close(fitted.classifier.posteriors(rows), expected.classifier.posteriors(rows))
    begun = learn(first, mapped(kind))
    for fitted in learn_more(begun, second), Learner.resume(begun).add(second).fitted:
        close(fitted.moments.means, expected.moments.means)


def test_em_reads_the_features_again(monkeypatch):
    values = with_gaps(X, 0.1)
    expected = gk.LDA().fit(WithSquares()(values), Y).means_
    monkeypatch.setattr(tally, "_INCOMPLETE_CELLS", 120)
    close(learn(as_batch(values, Y), mapped(LDA)).moments.means, expected, 1e-7)


def test_a_map_that_the_file_cannot_hold_is_refused(tmp_path):
    with pytest.raises(ValueError, match="WithSquares"):
        model_file.save(tmp_path / "m.gk", model_file.Saved(learn(as_batch(X, Y), mapped(LDA)), "LDA"))
    assert list(tmp_path.iterdir()) == []


def test_every_part_has_a_section():
    assert set(SECTIONS) == {field.name for field in fields(Fitted)}


@pytest.mark.parametrize("part", ["estimate", "search", "calibration"])
def test_each_part_is_saved_without_the_others(part, tmp_path):
    tuned = learn(as_batch(X, Y), TUNED.method)
    absent = {"estimate", "search", "calibration"} - {part}
    model_file.save(tmp_path / "m.gk", model_file.Saved(replace(tuned, **dict.fromkeys(absent)), "GDA"))
    loaded = model_file.load(tmp_path / "m.gk").fitted
    assert [getattr(loaded, name) for name in absent] == [None, None]
    found, expected = getattr(loaded, part), getattr(tuned, part)
    np.testing.assert_equal(getattr(found, "__dict__", found), getattr(expected, "__dict__", expected))


def test_groups_stay_with_their_rows():
    whole = replace(as_batch(X, Y), groups=Groups({None: X[:, 0].astype(str)}, are_declared=True))
    parts = [whole.take(index) for index in np.array_split(np.arange(len(Y)), 3)]
    sample = merge_samples([Sample.of(part, 20, rows_before=50 * i) for i, part in enumerate(parts)])
    for batch in (
        join(parts),
        sample.batch(),
        WithSquares().apply(whole),
        whole.relabelled(np.arange(3)[::-1]),
    ):
        assert list(batch.groups.columns[None]) == list(batch.rows.view()[:, 0].astype(str))
    with pytest.raises(ValueError, match="groups"):
        join([whole, as_batch(X, Y)])


def test_rows_never_change():
    rows = ArrayRows(X)
    renamed = rows.named(("a", "b", "c")).starting_at(7)
    assert (renamed.names, renamed.first_row, rows.names, rows.first_row) == (("a", "b", "c"), 7, None, 0)
    with pytest.raises(FrozenInstanceError):
        rows.first_row = 7
