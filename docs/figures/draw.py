"""Draw the manual's figures: python docs/figures/draw.py [FOLDER]."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import gausskit as gk
from gausskit.cli.main import main as command


def densities(figure):
    left, right = figure.subplots(1, 2)
    for mean, variance in (0, 1), (0, 4), (2, 0.25):
        gk.plot.curve(gk.Gaussian(mean, variance), ax=left).lines[-1].set_label(f"N({mean}, {variance})")
    left.legend()
    gaussian = gk.Gaussian([0, 0], [[1, 0.6], [0.6, 1]])
    gk.plot.contours(gaussian, gaussian.sample(400, rng=0), ax=right)


def bayes(figure):
    prior = gk.stats.NormalInverseWishart.around(gk.Gaussian(0, 1), rows=4)
    rows, means = gk.Gaussian(2, 1).sample(40, rng=1), np.linspace(-1.5, 3.5, 400)
    for ax, n in zip(figure.subplots(1, 2, sharey=True), (4, 40), strict=True):
        # The likelihood of the mean, with the variance at its best for each, scaled to unit area.
        likelihood = ((rows[:n] - means) ** 2).mean(axis=0) ** (-n / 2)
        ax.plot(means, prior.mean_distribution.pdf(means), ":", color="#555555", label="prior")
        ax.plot(
            means, likelihood / np.trapezoid(likelihood, means), "--", color="#D55E00", label="likelihood"
        )
        ax.plot(
            means, prior.update(rows[:n]).mean_distribution.pdf(means), color="#0072B2", label="posterior"
        )
        ax.set(title=f"{n} rows", xlabel="mean")
    figure.axes[0].legend()


def bias(figure):
    ax, sizes, rng = figure.add_subplot(), np.arange(2, 16), np.random.default_rng(0)
    for unbiased, marker, colour in (False, "o", "#0072B2"), (True, "s", "#D55E00"):
        # Each column is one sample of n rows.
        averages = [
            gk.Gaussian.fit(rng.normal(size=(n, 50_000)), unbiased=unbiased).variances.mean() for n in sizes
        ]
        ax.plot(
            sizes, averages, marker, color=colour, label="scatter / (N - 1)" if unbiased else "scatter / N"
        )
    ax.plot(sizes, (sizes - 1) / sizes, color="#0072B2", linewidth=1, label="(N - 1) / N")
    ax.axhline(1, color="#555555", linewidth=1)
    ax.set(xlabel="N", ylabel="average estimate of a variance of 1")
    ax.legend()


def shapes(figure, covariances):
    for column, (title, cov) in enumerate(covariances.items(), 1):
        gaussian, limits = gk.Gaussian([0, 0], cov), {"xlim": (-4.7, 4.7), "ylim": (-4.7, 4.7)}
        space = figure.add_subplot(2, 3, column, projection="3d", title=title, zlim=(0, 0.27), **limits)
        gk.plot.surface(gaussian, ax=space).set(zlabel="", zticks=[0, 0.1, 0.2])
        gk.plot.contours(gaussian, ax=figure.add_subplot(2, 3, 3 + column, aspect=1, **limits))


def scale(figure):
    shapes(figure, {"I": np.eye(2), "0.6 I": 0.6 * np.eye(2), "2 I": 2 * np.eye(2)})


def correlation(figure):
    shapes(figure, {f"correlation {r}": [[1, r], [r, 1]] for r in (0.5, 0.8, -0.8)})


def discriminants(figure):
    classes = gk.Gaussian([0, 0], [[1, 0.5], [0.5, 1]]), gk.Gaussian([2.5, 0], [[0.3, -0.3], [-0.3, 2]])
    X, y = np.vstack([c.sample(150, rng=k) for k, c in enumerate(classes)]), np.repeat([0, 1], 150)
    left, middle, right = figure.subplots(1, 3)
    lda = gk.LDA().fit(X, y)
    gk.plot.regions(lda, X, y, ax=left).set_title("LDA")
    gk.plot.regions(gk.QDA().fit(X, y), X, y, ax=middle).set_title("QDA")
    middle.get_legend().remove()
    left.get_legend().remove()
    right.plot(X @ lda.coef_[0] + lda.intercept_, lda.predict_proba(X)[:, 1], ".", color="#0072B2")
    right.set(title="LDA's posterior", xlabel="w · x + b", ylabel="P(y = 1 | x)")


def main(folder=Path(__file__).parent):
    heights = {densities: 3.3, bayes: 3, bias: 3, scale: 6, correlation: 6, discriminants: 3.3}
    for draw, height in heights.items():
        figure = Figure(figsize=(9, height), layout="constrained")
        draw(figure)
        figure.savefig(Path(folder, f"{draw.__name__}.png"), dpi=90)
    command(["demo", "-o", str(Path(folder, "demo.png"))])


if __name__ == "__main__":
    main(*sys.argv[1:])
