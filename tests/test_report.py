"""The report says what is so, and why when it cannot."""

import base64
import html
import re
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.font_manager import FontEntry, fontManager
from oracles import blobs, with_gaps
from sklearn.datasets import load_iris

import gausskit as gk


def words(report):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", report.html)).split())


def test_iris(tmp_path):
    X, y = load_iris(return_X_y=True, as_frame=True)
    report = gk.report(X, y, tmp_path / "r.html")
    assert (tmp_path / "r.html").read_text(encoding="utf-8") == report.html
    for phrase in "very well", "misclassify 2.0%", "strongest are “petal length (cm)”", "Use LDA", "Yet LDA":
        assert phrase in str(report)
    assert "0.02343863" in report.html and "could not" not in report.html
    assert re.findall(r"(\d+) [12] [12] 0\.\d+", words(report).split("Misclassified")[1])[:3] == [
        "84",
        "71",
        "134",
    ]


def test_curved_boundaries_are_not_left_to_lda():
    y = np.arange(600) % 2
    assert "Use LDA" not in str(
        gk.report(np.random.default_rng(0).normal(size=(600, 3)) * (1 + 2 * y[:, None]), y)
    )


@pytest.mark.parametrize("seed", range(4))
def test_noise_is_called_noise_unless_the_page_says_otherwise(seed):
    X, y = np.random.default_rng(0).normal(size=(4, 300, 3))[seed], np.arange(300) % 2
    said = str(gk.report(X, y))
    assert "better than by guessing" in said
    assert ("cannot be told apart" in said) == (gk.stats.wilks(X, y).pvalue >= 0.05)


def test_hostile_text_stays_text_and_nothing_is_fetched():
    X, y = blobs()
    labels = np.array(["<script>alert(1)</script>", "$\\oops{$\x07", "健康 {{7*7}}"])
    frame = pd.DataFrame(X, columns=['"><img src=x>', "b", "c", "d"]).assign(**{"<i>": labels[y]})
    page = gk.report(frame, "<i>", title="</title><u>").html
    assert not re.search("<script|<img src=x|<i>|<u>|https?:", page) and "健康 {{7*7}}" in page
    pictures = [
        base64.b64decode(data) for data in re.findall(r'src="data:image/svg\+xml;base64,([^"]+)', page)
    ]
    assert len(pictures) == page.count("<img") == 6
    assert any(labels[0] in text for svg in pictures for text in ElementTree.fromstring(svg).itertext())


def test_sections_that_cannot_be_computed_say_why():
    assert "too few to estimate the covariance of 300" in words(gk.report(*blobs((12, 9, 1), 300)))
    X, y = blobs()
    assert "leak the label" in str(gk.report(np.column_stack([X, y]), y))
    X = with_gaps(X, 0.05)
    X[np.arange(len(y)), np.arange(len(y)) % 4] = np.nan
    assert "need complete rows from two classes" in words(gk.report(X, y))


def test_rows_keep_their_numbers_in_a_large_sorted_file(cli, tmp_path):
    X, y = blobs((30_000, 40))
    frame = pd.DataFrame(X, columns=list("abcd")).assign(y=np.array(["common", "rare"])[y]).sort_values("y")
    frame.iloc[:3, -1], frame.iloc[30_020, 2] = "", 500
    frame.to_csv("t.csv", index=False)
    cli("report t.csv --target y -o r.html")
    page = " ".join(re.sub(r"<[^>]*>", " ", (tmp_path / "r.html").read_text(encoding="utf-8")).split())
    assert "30,037 rows" in page and "30021 rare c 500" in page and "Left out 3 rows" in page


def test_repeated_rows_do_not_vouch_for_each_other():
    X = np.random.default_rng(1).normal(size=(40, 15))
    said = str(gk.report(X.repeat(3, axis=0), (np.arange(40) % 2).repeat(3)))
    assert "66.7% of the rows repeat" in said and float(re.search(r"misclassify ([\d.]+)%", said)[1]) > 30


def test_a_rare_class_and_a_near_leak_are_pointed_out():
    rng, y = np.random.default_rng(0), np.arange(3000) < 25
    X = rng.normal(size=(3000, 2)) + 1.5 * y[:, None]
    said = str(gk.report(X, y))
    assert "differ in their means" in said and "but overlap" in said and "--priors equal" in said
    assert "all but fixes “1”" in str(gk.report(X * [1, 1e-4] + np.outer(y, [0, 1]), y))


def test_the_users_matplotlib_settings_do_not_touch_the_report():
    rows, labels = blobs()
    expected = gk.report(rows, labels).html
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black", "svg.image_inline": False}):
        assert gk.report(rows, labels).html == expected
        assert matplotlib.rcParams["text.usetex"]


def test_a_font_that_is_gone_or_damaged_does_not_stop_the_report(monkeypatch, tmp_path):
    (tmp_path / "damaged.ttf").write_text("no font")
    stale = [FontEntry(str(tmp_path / name), "A Sans", weight=400) for name in ("gone.ttf", "damaged.ttf")]
    monkeypatch.setattr(fontManager, "ttflist", [*stale, *fontManager.ttflist])
    rows, codes = blobs()
    page = gk.report(rows, np.array(["\U00013000", "b", "c"])[codes]).html
    assert page.count("<img") == gk.report(rows, codes).html.count("<img")
