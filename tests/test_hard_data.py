"""Each row of docs/hard-data.md, through every way in."""

import warnings

import numpy as np
import pytest
from oracles import blobs, close, exact_log_posteriors
from sklearn import datasets

import gausskit as gk

X, Y = blobs()


def exact(model, X, y, queries):
    return exact_log_posteriors(X, y, queries, model.pooling, model.diagonal)


@pytest.fixture(params=["fit", "partial_fit", "load"])
def learn(request, tmp_path):
    """Fit a model by one route, and return it with the warnings that it raised."""

    def learn(model, X, y):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            if request.param == "partial_fit":
                for rows in np.array_split(np.argsort(y), 5):
                    model.partial_fit(X[rows], y[rows])
                model.predict(X[:1])
            else:
                model.fit(X, y)
        if request.param == "load":
            model.save(tmp_path / "model.gk")
            model = gk.load(tmp_path / "model.gk")
        assert all(warning.category is gk.RegularizedWarning for warning in caught)
        assert [str(warning.message) for warning in caught] == model.notes_
        return model

    return learn


@pytest.mark.parametrize(("units", "shift", "tolerance"), [([1e-12, 1, 1e6, 1e12], 0, 1e-12), (1, 1e8, 1e-6)])
def test_units_and_offsets_against_fifty_digits(make, learn, units, shift, tolerance):
    moved = (X + shift) * units
    model = learn(make(), moved, Y)
    close(model.predict_proba(moved[:9]), np.exp(exact(model, moved, Y, moved[:9])), tolerance)
    assert model.notes_ == []


def test_a_condition_number_of_1e10_drops_nothing(make, learn):
    squeezed = np.column_stack([X[:, :3], X[:, 0] + 2e-5 * X[:, 3]])
    model = learn(make(), squeezed, Y)
    close(model.predict_proba(squeezed[:9]), np.exp(exact(model, squeezed, Y, squeezed[:9])), 1e-4)
    assert model.notes_ == []


@pytest.mark.parametrize("far", [[0], [1, 2]])
def test_remote_classes_harm_no_others(make, learn, far):
    moved = X + 1e6 * np.isin(Y, far)[:, None]
    model, queries = learn(make(), moved, Y), moved[Y > 0][:9]
    close(model.predict_proba(queries), np.exp(exact(model, moved, Y, queries)), 1e-8)
    assert model.notes_ == []


def test_log_posteriors_are_exact_in_the_tails(make):
    model, queries = make().fit(X, Y), X[:5] * 300
    np.testing.assert_allclose(model.predict_log_proba(queries), exact(model, X, Y, queries), 1e-10, 1e-45)


def test_real_data_in_awkward_units_needs_no_regularising(make, learn):
    assert learn(make(), *datasets.load_breast_cancer(return_X_y=True)).notes_ == []


@pytest.mark.parametrize("scale", [1e10, 1e100, 1e150, 1e300])
def test_far_queries_get_probabilities(make, scale):
    p = make().fit(X * 1e-6, Y).predict_proba(X * scale)
    close(p.sum(axis=1), np.ones(len(X)), 1e-14)
    assert (p.argmax(axis=1) == make().fit(X, Y).predict(X * 1e10)).all()


def test_a_constant_column_is_ignored_whatever_a_query_holds(make, learn):
    model = learn(make(), np.insert(X, 1, 0.1, axis=1), Y)
    close(model.predict_proba(np.insert(X, 1, -50, axis=1)), make().fit(X, Y).predict_proba(X))
    assert model.set_aside_ == {1: "constant"} and "column 1" in model.notes_[0]


@pytest.mark.parametrize("corner", [gk.LDA, gk.QDA])
def test_an_average_reference_in_float32_is_redundant(corner, learn):
    referenced = (X - X.mean(axis=1, keepdims=True)).astype(np.float32)
    model = learn(corner(), referenced, Y)
    close(
        model.predict_proba(referenced), corner().fit(referenced[:, :3], Y).predict_proba(referenced[:, :3])
    )


@pytest.mark.parametrize("leak", [Y * 1e-9, Y * 1e9 + 0.1, Y**2.0])
def test_a_separating_column_decides(make, learn, leak):
    model = learn(make(), np.column_stack([X, leak]), Y)
    assert (model.predict(np.column_stack([X[::-1], leak])) == Y).all()
    assert "leak" in model.notes_[0]


@pytest.mark.parametrize("corner", [gk.LDA, gk.QDA])
def test_a_separating_mix_of_columns_decides(corner, learn):
    model = learn(corner(), np.column_stack([X, X[:, 0] + Y]), Y)
    assert (model.predict(np.column_stack([X[::-1], X[::-1, 0] + Y])) == Y).all()


@pytest.mark.parametrize("d", [30, 300])
def test_too_few_rows_are_shrunk(learn, d):
    X, y = blobs((100, 100), d)
    X += 0.8 * y[:, None]
    model = learn(gk.LDA(), X[:16], y[:16])
    assert model.shrinkage_ > 0 and "shrunk" in model.notes_[0]
    assert model.score(X[16:], y[16:]) > 0.9


@pytest.mark.parametrize("size", [1, 3])
def test_a_tiny_class_is_still_predicted(learn, size):
    X, y = blobs((80, 80, 100))
    X[y == 2] += 5
    seen = (y < 2) | (np.cumsum(y == 2) <= size)
    model = learn(gk.QDA(), X[seen], y[seen])
    assert "class 2" in model.notes_[0] and list(model.pooling_ > 0) == [False, False, True]
    assert model.score(X[~seen], y[~seen]) > 0.95


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.uint8, np.int64, bool])
def test_narrow_types_give_the_float64_answer(make, dtype):
    narrow = (X * 99 % 2 > 1 if dtype is bool else 20 * X + 120).astype(dtype)
    wide = narrow.astype(float)
    close(make().fit(narrow, Y).predict_proba(narrow), make().fit(wide, Y).predict_proba(wide), 1e-12)


def test_a_million_float32_pixels_keep_their_mean():
    pixels = np.random.default_rng(0).normal(200, 1, (10**6, 3)).astype(np.float32)
    model = gk.LDA().fit(pixels, np.arange(10**6) % 2)
    close(model.means_[0], pixels[::2].astype(float).mean(axis=0))


@pytest.mark.parametrize(("y", "words"), [([1, 1, 1], "one class"), ([1, 2, 3], "one sample")])
def test_too_little_to_fit_is_refused_but_partial_fit_waits(make, y, words):
    with pytest.raises(ValueError, match=words):
        make().fit(X[:3], y)
    labels = np.r_[y, Y[3:] + 1]
    model = make().partial_fit(X[:3], y).partial_fit(X[3:], labels[3:])
    close(model.predict_proba(X), make().fit(X, labels).predict_proba(X))


def test_a_bad_batch_loses_nothing(make):
    model = make().partial_fit(X, Y)
    for bad, labels in (X + np.inf, Y), (X[:, :2], Y), (X, Y.astype(str)):
        with pytest.raises(ValueError):
            model.partial_fit(bad, labels)
    close(model.predict_proba(X), make().fit(X, Y).predict_proba(X))


def test_a_fit_too_large_for_memory_is_refused_at_once():
    with pytest.raises(ValueError, match="GB"):
        gk.QDA().fit(np.broadcast_to(0.0, (200_000, 2000)), np.arange(200_000) // 2)


def test_a_separating_direction_that_appears_twice_still_decides(learn):
    x, y = np.random.default_rng(0).normal(size=200), np.arange(200) % 2
    twice = np.column_stack([x, x + y / 100, x + y / 100])
    assert learn(gk.LDA(), twice, y).score(twice, y) == 1


def test_a_float32_sum_far_from_zero_is_redundant(learn):
    assert learn(gk.LDA(), np.column_stack([X + 1e4, (X + 1e4).sum(1)]).astype(np.float32), Y).set_aside_ == {
        4: "redundant"
    }


@pytest.mark.parametrize("weight", [1e-200, 1e20])
def test_the_scale_of_the_weights_does_not_matter(make, weight):
    close(make().fit(X, Y, weight).predict_proba(X), make().fit(X, Y).predict_proba(X))


@pytest.mark.filterwarnings("ignore::gausskit.RegularizedWarning")
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("seed", range(5))
def test_gaussians_and_classifiers_agree_on_rank(seed, dtype):
    rng = np.random.default_rng(seed)
    rank = 2 + seed
    free, labels = blobs((80, 70), rank, seed)
    table = (free @ rng.normal(size=(rank, 8)) * 10.0 ** rng.integers(-9, 9, 8)).astype(dtype)
    assert gk.Gaussian.fit(table).rank == 8 - len(gk.LDA().fit(table, labels).set_aside_) == rank


@pytest.mark.parametrize("unit", [1e-130, 1e-12, 1])
@pytest.mark.parametrize("temperature", [1, 1e-3])
def test_a_query_whose_scores_overflow_goes_to_the_class_on_its_side(unit, temperature):
    y = np.repeat([1, 0, 2], 20)  # the first class lies in the middle, where its own score is 0
    rows = (
        np.tile(np.random.default_rng(0).normal(size=(20, 2)), (3, 1)) + np.repeat([-3, 0, 3], 20)[:, None]
    ) * unit
    model = gk.LDA(temperature=temperature).fit(rows, y)
    queries = np.array([[1e300, 1e300], [-1e300, -1e300], [1e307, 1e307]])
    close(model.predict_proba(queries), np.eye(3)[[2, 1, 2]], 0)
    assert model.predict(queries).tolist() == [2, 1, 2]


@pytest.mark.parametrize(("kind", "n_rows"), [(gk.LDA, 6), (gk.QDA, 6), (gk.QDA, 14)])
def test_huge_weights_do_not_make_the_remedy_for_few_rows_vanish(kind, n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 10))
    y = np.arange(n_rows) % 2
    with pytest.warns(gk.RegularizedWarning):
        model = kind().fit(X, y, sample_weight=np.full(n_rows, 1e20))
    # Each row lies in the flat of its own class's rows, and off the other's.
    close(model.predict_proba(X), np.eye(2)[y])
