"""Generated data, and slow, literal versions of the formulae to test against."""

import mpmath
import numpy as np
import pandas as pd
from scipy.special import softmax
from scipy.stats import multivariate_normal, multivariate_t


def close(actual, expected, tolerance=1e-9):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, equal_nan=False)


def blobs(sizes=(60, 40, 30), d=4, seed=0):
    """Shuffled classes with their own covariances, near enough that posteriors are not 0 or 1."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(len(sizes)).repeat(sizes))
    X = rng.standard_normal((len(y), d))
    for k in range(len(sizes)):
        mixing = np.eye(d) + rng.uniform(-0.6, 0.6, (d, d)) / d**0.5
        X[y == k] = X[y == k] @ mixing + rng.uniform(-2, 2, d) / d**0.5
    return X, y


def chessboard(n, seed=0, side=3, noise_columns=0):
    """Two classes on alternate squares, each a round cluster. The least error is under 0.01."""
    rng = np.random.default_rng(seed)
    squares = rng.integers(side, size=(n, 2))
    X = 4 * squares + 0.7 * rng.standard_normal((n, 2))
    return np.hstack([X, rng.standard_normal((n, noise_columns))]), squares.sum(axis=1) % 2


def with_gaps(X, share=0.15, seed=0):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)


def target_of(X, y, target="variance", unbiased=False):
    residuals = np.vstack([X[y == k] - X[y == k].mean(axis=0) for k in np.unique(y)])
    variances = (residuals**2).sum(axis=0) / (len(y) - unbiased * len(np.unique(y)))
    squares = np.ptp(X, axis=0) ** 2
    return np.diag(variances if target == "variance" else squares * np.mean(variances / squares))


def literal_fit(X, y, pooling=1.0, shrinkage=0.0, target="variance", diagonal=False, unbiased=False, T=None):
    """Priors, means and covariances."""
    labels, counts = np.unique(y, return_counts=True)
    means = np.array([X[y == k].mean(axis=0) for k in labels])
    scatters = np.array(
        [np.einsum("ni,nj->ij", X[y == k] - m, X[y == k] - m) for k, m in zip(labels, means, strict=True)]
    )
    v = (counts - unbiased)[:, None, None]
    blends = ((1 - pooling) * scatters + pooling * scatters.sum(0)) / ((1 - pooling) * v + pooling * v.sum())
    if diagonal:
        blends = blends * np.eye(X.shape[1])
    T = target_of(X, y, target, unbiased) if T is None else T
    return counts / len(y), means, (1 - shrinkage) * blends + shrinkage * T


def log_densities(means, covariances, X, tails=None):
    """(N, K), by SciPy, over each row's observed cells."""
    result, seen = np.zeros((len(X), len(means))), ~np.isnan(X)
    for pattern in np.unique(seen[seen.any(axis=1)], axis=0):
        rows = (seen == pattern).all(axis=1)
        for k, (mean, cov) in enumerate(zip(means, covariances, strict=True)):
            parameters = mean[pattern], cov[pattern][:, pattern]
            law = multivariate_t(*parameters, df=tails) if tails else multivariate_normal(*parameters)
            result[rows, k] = law.logpdf(X[rows][:, pattern])
    return result


def posteriors(priors, means, covariances, X, tails=None, temperature=1.0):
    return softmax(np.log(priors) + log_densities(means, covariances, X, tails) / temperature, axis=1)


def exact_log_posteriors(X, y, queries, pooling, diagonal=False):
    """The whole fit and its log-posteriors in 50-digit arithmetic."""
    with mpmath.workdps(50):
        d, classes = X.shape[1], []
        for k in np.unique(y):
            rows = [mpmath.matrix(row) for row in X[y == k].tolist()]
            mean = sum(rows[1:], rows[0]) / len(rows)
            classes.append((len(rows), mean, sum(((r - mean) * (r - mean).T for r in rows), mpmath.zeros(d))))
        pooled, joints = sum((scatter for *_, scatter in classes), mpmath.zeros(d)), []
        for n, mean, scatter in classes:
            cov = pooled / len(y) if pooling else scatter / n
            cov = mpmath.diag([cov[j, j] for j in range(d)]) if diagonal else cov
            unit = mpmath.diag([cov[j, j] ** -0.5 for j in range(d)])
            correlation = unit * cov * unit
            constant = mpmath.log(n) - mpmath.log(mpmath.det(correlation)) / 2
            constant += sum(mpmath.log(unit[j, j]) for j in range(d))
            offsets = [unit * (mpmath.matrix(query) - mean) for query in queries.tolist()]
            joints.append([constant - (z.T * mpmath.lu_solve(correlation, z))[0] / 2 for z in offsets])
        return np.array(
            [
                [float(j - mpmath.log(sum(map(mpmath.exp, row)))) for j in row]
                for row in zip(*joints, strict=True)
            ]
        )


def surveyed(sizes=(150, 110, 90), seed=0):
    """A frame of two numbers and two categories, all related, in which every class has every level."""
    X, y = blobs(sizes, 2, seed)
    rng = np.random.default_rng(seed)
    site = np.where(rng.random(len(y)) < 0.4, y, rng.integers(4, size=len(y)))
    wet = rng.random(len(y)) < 0.3 + 0.15 * y
    columns = {
        "a": X[:, 0] + 0.5 * site,
        "site": np.array(["hill", "marsh", "wood", "shore"])[site],
        "b": X[:, 1] - wet,
        "soil": np.where(wet, "wet", "dry"),
    }
    return pd.DataFrame(columns), np.array(list("uvwxyz"))[y]


def treatment_coded(frame):
    """As R codes factors: in place, with an indicator for each level but the first."""
    parts = [
        column if column.dtype.kind == "f" else pd.get_dummies(column, drop_first=True)
        for _, column in frame.items()
    ]
    return pd.concat(parts, axis=1).to_numpy(float)


def subjects(n=40, trials=25, d=30, gap=2.0, noise=0.5, seed=0):
    """Rows, labels and subjects, in order. Each subject has one class, and rows that are much alike."""
    rng, who = np.random.default_rng(seed), np.arange(n).repeat(trials)
    centres = rng.normal(size=(n, d)) + gap / d**0.5 * (np.arange(n) % 2)[:, None]
    return centres[who] + noise * rng.normal(size=(len(who), d)), who % 2, who


def apart(n, d=5, seed=0, useful=3, shift=1.5):
    """Two classes around 10 that differ in their first columns. By default the least error is 0.097."""
    y = np.arange(n) % 2
    X = 10 + np.random.default_rng(seed).standard_normal((n, d))
    X[:, :useful] += shift * y[:, None]
    return X, y


def spectra(n, d=200, seed=0, height=0.02):
    """Three classes, each with a faint band under broad interference. The least error is about 0."""
    rng = np.random.default_rng(seed)
    axis, y = np.linspace(0, 1, d), np.arange(n) % 3
    broad = np.exp(-(((axis - np.linspace(0, 1, 10)[:, None]) / 0.2) ** 2))
    faint = np.exp(-(((axis - np.array([[0.2], [0.45], [0.7]])) / 0.04) ** 2))
    return rng.standard_normal((n, 10)) @ broad + height * faint[y] + 0.002 * rng.standard_normal((n, d)), y
