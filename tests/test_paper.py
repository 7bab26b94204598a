"""What a paper needs of a report: class means, the equation, options, a test set and a line for each row."""

import html
import re
import shlex
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracles import apart, blobs, close, with_gaps
from scipy import special
from sklearn.datasets import load_iris

import gausskit as gk
from gausskit.stats import analysis, casewise

X, Y = blobs()
FRAME = pd.DataFrame(X, columns=list("abcd")).assign(y=np.array(list("uvw"))[Y])


def words(report):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", report.html.partition("</style>")[2])).split())


def printed(table):
    """The figures as a reader sees them."""
    return np.array([cells[1:] for cells, _ in table.cells()[1:]], float).T


def two_classes(n=300, shift=0.8, d=3, seed=0):
    y = np.arange(n) % 3 // 2
    return np.random.default_rng(seed).normal(size=(n, d)) + shift * y[:, None], y


def test_the_equation_for_iris_is_the_one_that_spss_prints():
    tables = gk.report(*load_iris(return_X_y=True), model="lda", unbiased=True).tables
    raw = [[-2.105, -6.661], [-0.829, 0.024], [-1.534, 2.165], [2.201, -0.932], [2.810, 2.839]]
    close(printed(tables["Raw canonical coefficients"]) * [1, -1], raw, 6e-4)
    close(printed(tables["Centroids"]) * [1, -1], [[-7.608, 0.215], [1.825, -0.728], [5.783, 0.513]], 6e-4)
    close(
        printed(tables["Classification functions"])[:, 0], [-86.308, 23.544, 23.588, -16.431, -17.398], 6e-4
    )
    assert tables["Means (and standard deviations) by class"]["0"][0] == "5.0060 (0.3525)"


@pytest.mark.parametrize("offset", [0, 2000])
@pytest.mark.parametrize(
    "options", [{"model": "lda", "priors": "equal"}, {"model": "auto", "boundary": "linear"}]
)
def test_the_printed_digits_classify_as_the_model_does(offset, options):
    frame = FRAME.assign(
        a=FRAME.a + offset, b=FRAME.b * 1e-6, site=np.array(["p", "q"])[np.arange(len(Y)) % 2]
    )
    tables = gk.report(frame, "y", **options).tables
    model = (gk.LDA(priors="equal") if options["model"] == "lda" else gk.AutoGDA(boundary="linear")).fit(
        frame, "y"
    )
    terms = pd.get_dummies(frame, prefix_sep="=", dtype=float).assign(**{"(constant)": 1.0})
    raw, functions = tables["Raw canonical coefficients"], tables["Classification functions"]
    close(terms[raw["variable"]] @ printed(raw), model.transform(frame), 2e-3)
    close(
        special.softmax(terms[functions[""]] @ printed(functions), axis=1), model.predict_proba(frame), 1e-3
    )


@pytest.mark.parametrize("options", [{}, {"priors": [0.1, 0.9]}, {"costs": {(1, 0): 5}}])
def test_the_cut_off_parts_the_decisions(options):
    X, y = two_classes()
    cut_off = float(
        re.search(r"score above (\S+) means “1”", words(gk.report(X, y, model="lda", **options)))[1]
    )
    model = gk.LDA(**options).fit(X, y)
    assert ((model.transform(X)[:, 0] > cut_off) == model.predict(X)).all()


def test_findings_say_which_class_is_higher():
    X, y = two_classes()
    frame = pd.DataFrame({"up": X[:, 0], "down": -X[:, 1], "smoker": np.where(X[:, 2] > 0.4, "yes", "no")})
    said = str(gk.report(frame, np.array(["well", "ill"])[y]))
    assert f"“up” is higher in “ill” (mean {X[y == 1, 0].mean():.3f}) than in “well”" in said
    assert "“down” is higher in “well”" in said
    assert f"“smoker” is “yes” in {np.mean(X[y == 1, 2] > 0.4):.0%} of “ill”" in said


def test_the_tables_of_variables_give_each_ones_own_values():
    holed = with_gaps(X, 0.15)
    report = gk.report(holed, Y)
    close(report.tables["Variables"]["sd"], np.nanstd(holed, axis=0, ddof=1))
    close(report.tables["Variables"]["mean"], np.nanmean(holed, axis=0))
    assert f"{100 * np.isnan(holed).any(axis=1).mean():.3g}% of the rows have missing" in str(report)
    assert "EM estimates with a conservative sample size" in words(report)


def test_incomplete_rows_count_as_often_as_they_come():
    X = np.r_[np.random.default_rng(0).normal(size=80), np.full(20, np.nan)][:, None]
    said = str(gk.report(X, np.arange(100) % 2))
    assert "20% of the rows have missing" in said and "repeat" not in said


def test_a_weak_difference_and_what_was_left_out_are_both_told():
    X, y = two_classes(600, 0.2)
    frame = pd.DataFrame(X).add_prefix("x").assign(remark=[f"note {i} on {k}" for i, k in enumerate(y)])
    with pytest.warns(gk.RegularizedWarning):
        findings = gk.report(frame, y).findings
    said = " ".join(findings["How well the classes separate"])
    assert f"differ in their means (Wilks' test, p = {gk.stats.wilks(X, y).pvalue:.3g})" in said
    assert "left out" in said and "'remark'" in findings["What was left out"][0]


def test_near_copies_are_named_and_other_columns_are_not():
    twin = X[:, 0] + np.random.default_rng(0).normal(0, 0.01 * X[:, 0].std(), len(Y))
    (said,) = (
        line for line in gk.report(FRAME.assign(e=twin), "y").findings["What is doubtful"] if "nearly" in line
    )
    assert set(re.findall("“(.)”", said)) == {"a", "e"}
    assert "nearly" not in str(gk.report(FRAME, "y"))


def test_a_table_that_is_cut_offers_the_rest():
    X, y = blobs((40,) * 8, 25)
    report = gk.report(pd.DataFrame(X).add_prefix("v"), y, model="lda")
    excerpt, _, rest = (
        report.html.partition("<h3>Raw canonical")[2].partition("</details>")[0].partition("<details>")
    )
    assert "(constant)" in excerpt and ">v24<" not in excerpt and "CV5" not in excerpt
    last = report.tables["Raw canonical coefficients"].cells()[-1][0]
    assert last[0] == "CV7" and all(f">{cell}<" in rest for cell in last)


def test_the_page_is_in_the_readers_order_and_has_only_what_applies():
    report = gk.report(*two_classes(), model="lda")
    assert re.findall("<h2[^>]*>(.*)</h2>", report.html) == [
        *("Findings", "The classes", "The picture", "How well", "Which variables", "The equation"),
        *("Rows to check", "Assumptions", "Methods"),
    ]
    assert (
        "Stepwise selection"
        not in gk.report(np.random.default_rng(3).normal(size=(60, 2)), np.arange(60) % 2).tables
    )
    tuned = gk.report(*two_classes(), model="auto")
    assert ">Tuning</h2>" in tuned.html and not re.search("temperature|target|pooling", str(tuned))


def test_only_a_spectrum_has_its_coefficients_drawn():
    noise, y = two_classes(120, 0.1, 60)
    assert "along the columns" in gk.report(noise.cumsum(axis=1), y).html
    assert "along the columns" not in gk.report(noise + 5 * noise[:, :1], y).html


def test_the_tests_do_without_the_cells_that_the_model_does():
    X, y = two_classes(shift=1.5)
    dirty = np.where(np.random.default_rng(1).random(X.shape) < 0.02, -9999, X)
    tables = gk.report(dirty, y).tables
    clean = np.where(dirty == -9999, np.nan, X)
    close(tables["Tests of each variable alone"]["F"], gk.stats.f_tests(clean, y)["F"])
    close(tables["Raw canonical coefficients"]["CV1"][1:], gk.LDA().fit(clean, y).scalings_[:, 0], 0.1)


@pytest.mark.parametrize(
    "options,method",
    [
        ("--model qda --priors equal --unbiased", "Prior probabilities were equal"),
        ("--priors u=0.2 v=0.2 w=0.6 --cost u v 4 --shrinkage 0.1", "4 for taking “u” for “v”"),
        ("--model lda --robust", "minimum covariance determinant"),
        ("--model mixture --subclasses 2", "a mixture of 6 clusters"),
        ("--model auto --boundary linear", "corrected for the tuning"),
    ],
)
def test_the_command_that_a_report_gives_fits_the_model_that_it_judged(options, method, cli):
    FRAME.to_csv("t.csv", index=False)
    said = cli(f"report t.csv --target y -o r.html {options}").out
    command = re.search(r"gausskit (fit .*)\.\n", said)[1]
    fitted = cli([*shlex.split(command), "--target", "y", "-o", "m.gk", "t.csv"]).out
    errors = [float(re.search(r"(misclassify|new rows:) (\S+)%", text)[2]) for text in (said, fitted)]
    close(*errors, 0.15 if "robust" in options else 0)  # there, fit weighs the classes by the rows it kept
    assert method in Path("r.html").read_text(encoding="utf-8").partition("Methods</h2>")[2]


def test_mistaken_options_are_named_before_any_work(cli):
    FRAME.to_csv("t.csv", index=False)
    for options, message in [
        ("--subclasses 2", "--subclasses is only for --model mixture"),
        ("--model auto --unbiased", "--model lda, qda, naive or mixture"),
        ("--test absent.csv", "absent.csv"),
        ("--test t.csv", "also the training data"),
        ("--rows t.csv", "another name to --rows"),
        ("--rows r.html", "different names"),
        ("--rows rows.xlsx", "End the name in .csv"),
    ]:
        assert message in cli(f"report t.csv --target y -o r.html {options}", fail=True).err
    for options, message in [
        ({"model": "svm"}, "model must be 'lda'"),
        ({"model": "auto", "robust": True}, 'robust needs model="lda", "qda" or "naive"'),
        ({"test": X}, "pair"),
        ({"id": ["a"]}, "one value for each row"),
        ({"id": "tag"}, "lacks column 'tag'"),
    ]:
        with pytest.raises(ValueError, match=message):
            gk.report(X, Y, **options)


def test_a_test_set_is_judged_as_evaluate_would(cli):
    FRAME[::2].assign(n=2).to_csv("t.csv", index=False)
    new = FRAME[1::2].assign(a=lambda rows: rows.a.mask(rows.index < 9, -99))
    new[list("ydcba")].to_parquet("new.parquet")
    options = "--target y --model qda --weights n --missing -99"
    said = cli(f"report t.csv {options} --test new.parquet -o r.html").out
    new = new.replace(-99, np.nan)
    error = 1 - gk.QDA().fit(FRAME[::2], "y").score(new, "y")
    assert f"test set of {len(new)} rows, the model misclassifies {error:.1%}" in said
    for test in new, (new, new.y):
        assert f"the model misclassifies {error:.1%}" in str(
            gk.report(FRAME[::2], "y", model="qda", test=test)
        )


def test_every_row_has_its_line_even_a_copy_or_one_without_a_label(cli):
    table = pd.concat([FRAME, FRAME[:1]], ignore_index=True).assign(
        tag=lambda rows: [f"=K{i}" for i in rows.index]
    )
    table.loc[[5, 9], "y"] = None
    table.to_csv("t.csv", index=False)
    cli("report t.csv --target y --model qda --id tag --rows rows.csv -o r.html")
    rows = pd.read_csv("rows.csv")
    assert list(rows) == ["tag", "y", "predicted", "p_u", "p_v", "p_w", "CV1", "CV2", "typicality"]
    assert list(rows.tag) == list("'" + table.tag) and rows.y.fillna("").equals(table.y.fillna(""))
    labelled = table.dropna()[list("abcdy")]
    model = gk.QDA().fit(labelled, "y")
    expected = gk.leave_one_out(gk.QDA(), labelled, "y", groups=labelled.index % len(FRAME))
    close(rows.filter(like="p_").loc[labelled.index], expected)
    close(rows.filter(like="p_").loc[[5, 9]], model.predict_proba(table.loc[[5, 9]]))
    close(rows[["CV1", "CV2"]], model.transform(table))
    assert list(rows.predicted) == list(rows.filter(like="p_").idxmax(axis=1).str[2:])


@pytest.mark.parametrize("groups", [None, np.arange(len(Y) + 3) // 5])
def test_rows_beyond_the_sample_are_held_out_too(groups, monkeypatch, tmp_path):
    copied = np.r_[X, X[:3]], np.r_[Y, Y[:3]]
    gk.report(*copied, model="lda", groups=groups, rows=tmp_path / "whole.csv")
    monkeypatch.setattr(analysis, "_MOST_ROWS", 60)
    assert (
        "from 60 of them" in gk.report(*copied, model="lda", groups=groups, rows=tmp_path / "rows.csv").html
    )
    close(pd.read_csv(tmp_path / "rows.csv"), pd.read_csv(tmp_path / "whole.csv"))
    monkeypatch.setattr(casewise, "_MOST_CELLS", 700)
    with pytest.raises(ValueError, match="at most 100 rows"):
        gk.report(X, Y, rows=tmp_path / "rows.csv")


def test_an_identifier_is_no_feature_in_any_kind_of_table(tmp_path):
    table = FRAME.assign(tag=np.random.default_rng(0).permutation(len(Y)) + 1000 * Y)
    table.to_parquet(tmp_path / "t.parquet")
    expected = gk.report(FRAME, "y", model="lda", id=table.tag, rows=tmp_path / "expected.csv")
    for given in table, pl.from_pandas(table), pl.from_pandas(table).lazy(), tmp_path / "t.parquet":
        with pytest.warns(gk.RegularizedWarning, match="'tag'"):
            report = gk.report(given, "y", model="lda", id="tag", rows=tmp_path / "rows.csv")
        assert (
            report.findings["Which variables separate them"]
            == expected.findings["Which variables separate them"]
        )
        pd.testing.assert_frame_equal(
            pd.read_csv(tmp_path / "rows.csv"), pd.read_csv(tmp_path / "expected.csv")
        )


def test_the_equation_of_a_gene_panel_has_only_its_genes():
    X, y = apart(100, 1500, shift=2)
    with warnings.catch_warnings(action="ignore"):
        selected = gk.AutoGDA().fit(X, y).selected_
    report = gk.report(X, y)
    assert set(report.tables["Raw canonical coefficients"].columns["variable"][1:]) == set(selected)
    assert "farther apart than new ones" in report.html


def test_an_identifier_that_repeats_is_the_groups_in_a_frame_as_in_a_file(tmp_path):
    table = FRAME.assign(bird=np.arange(len(Y)) // 5)
    table.to_csv(tmp_path / "t.csv", index=False)
    with warnings.catch_warnings(action="ignore"):
        said = [
            gk.report(given, "y", id="bird").findings["How well the classes separate"]
            for given in (table, tmp_path / "t.csv")
        ]
    assert said[0] == said[1] and "26 groups of 'bird'" in said[0][-1]
