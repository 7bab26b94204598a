"""Simulate data whose rows are not independent, and set the stated error beside the error on new cases.

python benchmarks/honesty.py [REPEATS [FIRST_SEED]]
"""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from harness import markdown

import gausskit as gk

NEW_CASES = 4000


class Data(NamedTuple):
    X: Any
    y: Any
    options: dict[str, Any]
    new_X: Any
    new_y: Any


def gaussian(rng: Any, n: int, d: int, gap: float) -> tuple[Any, Any]:
    """Two classes whose means are `gap` standard deviations apart."""
    y = np.arange(n) % 2
    return rng.normal(size=(n, d)) + gap / d**0.5 * y[:, None], y


def independent(rng: Any, n: int, d: int, gap: float) -> Data:
    return Data(*gaussian(rng, n, d, gap), {}, *gaussian(rng, NEW_CASES, d, gap))


def replicated(
    rng: Any, n: int, d: int, gap: float, copies: int, noise: float, shuffled: bool = False
) -> Data:
    X, y, _, new_X, new_y = independent(rng, n, d, gap)
    rows = np.repeat(np.arange(n), copies)
    rows = rng.permutation(rows) if shuffled else rows
    X, new_X = (values + noise * rng.normal(size=values.shape) for values in (X[rows], new_X))
    return Data(X, y[rows], {}, new_X, new_y)


def subjects(rng: Any, n: int, trials: int, d: int, gap: float) -> Data:
    """Each has one class."""
    data = replicated(rng, n, d, gap, trials, noise=0.5)
    return data._replace(options={"groups": np.repeat(np.arange(n), trials)})


def speakers(rng: Any, n: int, n_classes: int, trials: int, d: int) -> Data:
    """Each says every class, with a voice and an accent of their own."""
    means = rng.normal(size=(n_classes, d))

    def recorded(n: int, trials: int) -> tuple[Any, Any, Any]:
        who, y, _ = np.indices((n, n_classes, trials)).reshape(3, -1)
        habits = 0.6 * rng.normal(size=(n, 1, d)) + 0.7 * rng.normal(size=(n, n_classes, d))
        return means[y] + habits[who, y] + 0.3 * rng.normal(size=(len(y), d)), y, who

    X, y, who = recorded(n, trials)
    return Data(X, y, {"groups": who}, *recorded(NEW_CASES // n_classes, 1)[:2])


def rebalanced(rng: Any, how: str, rate: float | None = None) -> Data:
    """A class of 40 rows is made to count as much as one of 1,960. With a `rate`, the columns are yes/no."""

    def draw(y: Any) -> Any:
        if rate is None:
            return rng.normal(size=(len(y), 30)) + 0.2 * y[:, None]
        return (rng.random((len(y), 30)) < np.where(y, rate, 0.1)[:, None]) * 1.0

    y = np.repeat([0, 1], [1960, 40])
    X, new_y = draw(y), np.arange(NEW_CASES) % 2
    if how == "weights":
        return Data(X, y, {"sample_weight": 1000 / np.bincount(y)[y]}, draw(new_y), new_y)
    rows = rng.permutation(np.r_[np.arange(1960), rng.integers(1960, 2000, 1960)])
    jitter = 0.05 * (how == "jitter") * y[rows, None] * rng.normal(size=X[rows].shape)
    return Data(X[rows] + jitter, y[rows], {}, draw(new_y), new_y)


def scores(rng: Any, n: int, d: int, as_counts: bool = False) -> Data:
    """Correlated answers on a scale of five, so that many rows coincide."""

    def draw(n: int) -> tuple[Any, Any]:
        y = np.arange(n) % 2
        trait = rng.normal(size=(n, 1)) + 1.5 * (y[:, None] - 0.5)
        return (trait + 0.6 * rng.normal(size=(n, d))).round().clip(-2, 2), y

    X, y = draw(n)
    if not as_counts:
        return Data(X, y, {}, *draw(10 * NEW_CASES))
    cells, counts = np.unique(np.c_[X, y], axis=0, return_counts=True)
    return Data(cells[:, :-1], cells[:, -1], {"sample_weight": counts}, *draw(10 * NEW_CASES))


def with_a_block(rng: Any) -> Data:
    """Three tenths of the common class read zero throughout."""

    def draw(n: int) -> tuple[Any, Any]:
        y = (rng.random(n) < 0.1) * 1
        X = np.abs(rng.normal(size=(n, 3)) + 2 * y[:, None]).round(3)
        return X * ((y == 1) | (rng.random(n) > 0.3))[:, None], y

    return Data(*draw(3000), {}, *draw(10 * NEW_CASES))


def curved(rng: Any, n: int, noise_columns: int) -> Data:
    """The class turns on a wave in one column and on the product of two others."""

    def draw(count: int) -> tuple[Any, Any]:
        X = rng.normal(size=(count, 3 + noise_columns))
        return X, np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.5 * rng.normal(size=count) > 0

    return Data(*draw(n), {}, *draw(NEW_CASES))


def genes(rng: Any, n: int, d: int, shift: float) -> Data:
    """Ten of the columns are of use."""

    def draw(count: int) -> tuple[Any, Any]:
        X, y = gaussian(rng, count, d, gap=0)
        X[:, :10] += shift * y[:, None]
        return X, y

    return Data(*draw(n), {}, *draw(NEW_CASES))


def with_codes(rng: Any, kind: Callable[[Any], Data]) -> Data:
    """One training cell in five hundred is -9999."""
    data = kind(rng)
    return data._replace(X=np.where(rng.random(data.X.shape) < 0.002, -9999, data.X))


def skewed(rng: Any, kind: Callable[[Any], Data]) -> Data:
    data = kind(rng)
    return Data(np.exp(data.X), data.y, data.options, np.exp(data.new_X), data.new_y)


KINDS: dict[str, Callable[[Any], Data]] = {
    "Independent rows, 200 x 10": partial(independent, n=200, d=10, gap=2),
    "The same, pure noise, 80 x 10": partial(independent, n=80, d=10, gap=0),
    "The same, pure noise, 60 x 2,000": partial(independent, n=60, d=2000, gap=0),
    "40 subjects of 25 rows, as groups": partial(subjects, n=40, trials=25, d=30, gap=2),
    "The same, pure noise": partial(subjects, n=40, trials=25, d=30, gap=0),
    "12 subjects of 20 rows, as groups": partial(subjects, n=12, trials=20, d=8, gap=2.5),
    "300 subjects of 100 rows, as groups": partial(subjects, n=300, trials=100, d=40, gap=2),
    "15 speakers of 8 classes, as groups": partial(speakers, n=15, n_classes=8, trials=6, d=10),
    "60 triplicates, pure noise": partial(replicated, n=60, d=20, gap=0, copies=3, noise=0.05),
    "100 triplicates, shuffled": partial(replicated, n=100, d=30, gap=2, copies=3, noise=0.2, shuffled=True),
    "5,000 rows thrice, pure noise": partial(replicated, n=5000, d=100, gap=0, copies=3, noise=0),
    "Oversampled yes/no columns, pure noise": partial(rebalanced, how="copies", rate=0.1),
    "Oversampled yes/no columns": partial(rebalanced, how="copies", rate=0.2),
    "Oversampled with jitter": partial(rebalanced, how="jitter"),
    "Balanced weights": partial(rebalanced, how="weights"),
    "Coarse scores, 1,000 x 6": partial(scores, n=1000, d=6),
    "A table of counts, 3 scores": partial(scores, n=3000, d=3, as_counts=True),
    "A block of identical readings": with_a_block,
    "A curved boundary, 100 x 5": partial(curved, n=100, noise_columns=2),
    "A curved boundary, 600 x 15": partial(curved, n=600, noise_columns=12),
    "Skewed pure noise, 80 x 10": partial(skewed, kind=partial(independent, n=80, d=10, gap=0)),
    "40 skewed subjects, as groups": partial(skewed, kind=partial(subjects, n=40, trials=10, d=8, gap=2)),
    "10 useful columns, 100 x 3,000": partial(genes, n=100, d=3000, shift=1.1),
    "10 faint columns, 100 x 1,000": partial(genes, n=100, d=1000, shift=0.6),
    "Pure noise with -9999s, 60 x 200": partial(with_codes, kind=partial(independent, n=60, d=200, gap=0)),
}


def trial(data: Data) -> list[float]:
    model = gk.AutoGDA().fit(data.X, data.y, **data.options)
    truth = 1 - model.score(data.new_X, data.new_y)
    low, high = model.error_interval_
    alarms = np.mean(model.typicality(data.new_X) < 0.05)
    return [model.estimated_error_, truth, low <= truth <= high, high - low, alarms]


def without_groups(data: Data) -> list[float]:
    model = gk.AutoGDA().fit(data.X, data.y)
    runs_error = model._fitted.estimate.runs_error
    truth = 1 - model.score(data.new_X, data.new_y)
    return [model.estimated_error_, runs_error is not None, runs_error or model.estimated_error_, truth]


def main(repeats: int = 200, first_seed: int = 1000) -> None:
    warnings.simplefilter("ignore")
    rows = []
    seeds = range(first_seed, first_seed + repeats)
    for name, kind in KINDS.items():
        trials = [trial(kind(np.random.default_rng(seed))) for seed in seeds]
        stated, truth, covered, width, alarms = np.mean(trials, axis=0)
        shares = [f"{covered:.0%}", f"{width:.3f}", f"{alarms:.1%}"]
        rows.append([name, f"{stated:.3f}", f"{truth:.3f}", f"{stated - truth:+.3f}", *shares])
        print(*rows[-1], sep=" | ", file=sys.stderr)
    print(markdown(["Data", "Stated", "True", "Bias", "Covered", "Width", "Typicality under 0.05"], rows))
    for name in "40 subjects of 25 rows, as groups", "15 speakers of 8 classes, as groups":
        trials = [without_groups(KINDS[name](np.random.default_rng(seed))) for seed in seeds]
        stated, noticed, in_runs, truth = np.mean(trials, axis=0)
        print(f"\n{name}, but unnamed: stated {stated:.3f}, true {truth:.3f}.")
        print(f"Runs were noticed in {noticed:.0%}, and gave {in_runs:.3f}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
