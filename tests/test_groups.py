"""Groups through every way in, and what is said of them."""

import json
import subprocess
import sys

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from oracles import close, subjects, with_gaps
from scipy import stats
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gausskit as gk

pytestmark = pytest.mark.filterwarnings("ignore::gausskit.RegularizedWarning")
X, Y, WHO = subjects(20, 10, 12)
NAMES = np.array([f"S{i:02}" for i in WHO])
FRAME = pd.DataFrame(X).add_prefix("x").assign(y=Y, who=NAMES)
EXPECTED = gk.AutoGDA().fit(X, Y, groups=NAMES)


def agrees(model, expected=EXPECTED):
    assert model.held_out_.startswith(expected.held_out_[:9]) and model.n_features_in_ == 12
    close(
        [model.estimated_error_, *model.error_interval_],
        [expected.estimated_error_, *expected.error_interval_],
    )
    close(model.predict_proba(X), expected.predict_proba(X), 1e-7)


@pytest.mark.parametrize("gaps", [0, 0.15])
def test_the_estimate_and_typicality_hold_on_new_subjects(gaps):
    found = []
    for seed in range(8):
        X, y, who = subjects(trials=10, seed=seed)
        new, truth, _ = subjects(1000, 1, seed=seed + 50)
        new = with_gaps(new, gaps, 1)
        model = gk.AutoGDA().fit(with_gaps(X, gaps), y, groups=who)
        found.append(
            [model.estimated_error_ + model.score(new, truth) - 1, np.mean(model.typicality(new) < 0.05)]
        )
    bias, alarms = np.mean(found, axis=0)
    assert abs(bias) < 0.06 and 0.01 < alarms < 0.1


@pytest.mark.parametrize(
    ("n", "trials", "d", "seeds"), [(30, 400, 20, 3), (3000, 3, 100, 3), (24, 4, 600, 10)]
)
def test_long_or_wide_noise_is_not_separable(n, trials, d, seeds):
    errors = []
    for seed in range(seeds):
        X, y, who = subjects(n, trials, d, gap=0, seed=seed)
        rows = np.random.default_rng(0).permutation(len(y))
        errors.append(gk.AutoGDA().fit(X[rows], y[rows], groups=who[rows]).estimated_error_)
    assert np.mean(errors) > 0.4


@pytest.mark.parametrize(
    "dress",
    [
        lambda frame: frame,
        lambda frame: frame.astype({"who": "category"}),
        pl.from_pandas,
        pa.Table.from_pandas,
        lambda frame: pl.from_pandas(frame).lazy(),
        lambda frame: dd.from_pandas(frame, npartitions=3),
    ],
)
def test_a_named_column_or_an_identifier(dress):
    agrees(gk.AutoGDA().fit(dress(FRAME), "y", groups="who"))
    table = FRAME.assign(id=np.arange(len(Y)), trial_id=np.arange(len(Y)) % 10, patient_id=FRAME.who)
    table["who"] = "same"
    with pytest.warns(gk.RegularizedWarning, match="'patient_id' are taken for one case.*groups=False"):
        model = gk.AutoGDA().fit(dress(table), "y")
    assert model.held_out_ == "20 groups of 'patient_id'"
    close(model.estimated_error_, EXPECTED.estimated_error_)
    assert gk.AutoGDA().fit(dress(table), "y", groups=False).held_out_ == "200 rows"


@pytest.mark.parametrize(
    "groups", [NAMES.tolist(), pd.Series(NAMES), pl.Series(NAMES), NAMES[:, None], WHO + 100.0, WHO + 2**62]
)
def test_values_of_any_type(groups):
    agrees(gk.AutoGDA().fit(X, Y, groups=groups))


def test_dask_arrays_cut_in_other_places():
    agrees(gk.AutoGDA().fit(da.from_array(X, 70), Y, groups=da.from_array(NAMES, 45)))


def test_order_units_and_batches_change_nothing():
    rows = np.random.default_rng(0).permutation(len(Y))
    agrees(gk.AutoGDA().fit(X[rows], Y[rows], groups=NAMES[rows]))
    close(gk.AutoGDA().fit(X * 1e6 + 1e8, Y, groups=NAMES).estimated_error_, EXPECTED.estimated_error_)
    model = gk.AutoGDA()
    for part in np.array_split(rows, 4):
        model.partial_fit(FRAME.iloc[part], "y", groups="who")
    with pytest.raises(ValueError, match="groups for all the rows, or none"):
        model.partial_fit(FRAME, "y")
    agrees(model)


def test_a_long_stream_is_judged_on_its_sample():
    X, y, who = subjects(30, 300, 20, gap=0)
    model = gk.AutoGDA()
    for part in np.array_split(np.arange(len(y)), 5):
        model.partial_fit(X[part], y[part], groups=who[part])
    assert model.held_out_ == "30 groups" and model.estimated_error_ > 0.3


def test_files_that_spell_a_group_in_two_ways(cli):
    table = FRAME.assign(who=WHO + 100)
    table[::2].to_csv("a.csv", index=False)
    table[1::2].astype({"who": float}).to_parquet("b.parquet", index=False)
    agrees(gk.AutoGDA().fit(["a.csv", "b.parquet"], "y", groups="who"))


def test_metadata_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), gk.AutoGDA().set_fit_request(groups=True))
        found = cross_validate(
            pipeline, X, Y, cv=GroupKFold(4), params={"groups": WHO}, return_estimator=True
        )
    assert [each[-1].held_out_ for each in found["estimator"]] == ["15 groups"] * 4


def test_leave_one_out_takes_a_repeating_identifier():
    table = FRAME.rename(columns={"who": "subject"})
    close(gk.leave_one_out(gk.LDA(), table, "y"), gk.leave_one_out(gk.LDA(), X, Y, groups=WHO))
    close(gk.leave_one_out(gk.LDA(), table, "y", groups=False), gk.leave_one_out(gk.LDA(), X, Y))


def test_identifiers_that_cannot_be_groups():
    table = FRAME.drop(columns="who").assign(y=WHO % 4, class_id=WHO % 4, id=np.arange(len(Y)))
    assert gk.AutoGDA().fit(table, "y").held_out_ == "200 rows"


def test_groups_that_cannot_judge():
    for groups in Y, np.zeros(len(Y)):
        with pytest.raises(ValueError, match="No class has rows in two groups"):
            gk.AutoGDA().fit(X, Y, groups=groups)
    with pytest.raises(ValueError, match=r"200 rows of X, but its shape is \(199,\)"):
        gk.AutoGDA().fit(X, Y, groups=WHO[1:])
    with pytest.raises(ValueError, match="lacks column 'whom'"):
        gk.AutoGDA().fit(FRAME, "y", groups="whom")


def test_rows_without_a_group_and_a_class_with_one():
    model = gk.AutoGDA().fit(X, np.where(WHO == 5, 2, Y), groups=np.where(WHO == 0, np.nan, WHO))
    assert model.held_out_ == "29 groups"
    assert "10 rows with no group" in model.notes_[0] and "class 2 are in one group" in model.notes_[1]


def test_the_commands(cli):
    FRAME.to_csv("t.csv", index=False)
    FRAME.rename(columns={"who": "Subject"}).to_csv("named.csv", index=False)
    assert "on new groups" in cli("fit t.csv --target y --group WHO -o m.gk").out
    agrees(gk.load("m.gk"))
    for options in "", "--id Subject", "--exclude Subject", f"--columns {' '.join(FRAME.columns[:12])}":
        assert "--no-groups" in cli(f"fit named.csv --target y {options} -o m.gk").err
        agrees(gk.load("m.gk"))
    assert "groups of 'who'" in cli("fit t.csv --target y --id who -o m.gk").out
    assert "holding out 200 rows" in cli("fit named.csv --target y --no-groups -o m.gk").out
    assert "given two" in cli("fit t.csv --target y --group y -o m.gk", fail=True).err
    assert "did you mean 'who'" in cli("report t.csv --target y --group whom -o r.html", fail=True).err


@pytest.mark.parametrize("kind", ["lda", "qda", "naive"])
def test_fit_states_the_error_of_a_textbook_model(cli, kind):
    FRAME.to_csv("t.csv", index=False)
    out = cli(f"fit t.csv --target y --model {kind} --exclude who -o m.gk").out
    model = gk.load("m.gk")
    error = np.mean(gk.leave_one_out(model, X, Y).argmax(axis=1) != Y)
    close(model.estimated_error_, error)
    assert f"new rows: {error:.1%}" in out
    cli(f"fit t.csv --target y --model {kind} --group who -o m.gk")
    in_pairs = gk.leave_one_out(model, X, Y, groups=WHO // 2)
    close(gk.load("m.gk").estimated_error_, np.mean(in_pairs.argmax(axis=1) != Y))


@pytest.mark.parametrize(("options", "n", "d"), [("lda", 2000, 5), ("qda", 2000, 5), ("lda", 80, 400)])
def test_reject_is_calibrated_for_textbook_models(cli, options, n, d):
    rng, y = np.random.default_rng(0), np.arange(n + 2000) % 2
    table = pd.DataFrame(rng.standard_t(3, (len(y), d)) + y[:, None]).add_prefix("x").assign(y=y)
    table[:n].to_parquet("t.parquet")
    table[n:].to_parquet("new.parquet")
    cli(f"fit t.parquet --target y --model {options} -o m.gk")
    assert "not calibrated" not in cli("predict m.gk new.parquet --reject 0.1 -o out.csv").err
    assert 0.05 < pd.read_csv("out.csv").rejected.mean() < 0.15
    gk.LDA().fit(table[:n], "y").save("m.gk")
    assert "not calibrated" in cli("predict m.gk new.parquet --reject 0.1 -o out.csv").err


def test_the_report():
    report = gk.report(FRAME, "y", groups="who")
    said = str(report)
    assert "rows of new groups" in said and "20 groups of 'who'" in said and "assume independent rows" in said
    error = np.mean(gk.leave_one_out(gk.LDA(), X, Y, groups=WHO // 2).argmax(axis=1) != Y)
    assert f"{error:.1%}" in report.html
    assert "far from every class" not in said
    far = FRAME.assign(x3=FRAME.x3.mask(FRAME.index == 7, 60))
    assert "1 row far from every class" in str(gk.report(far, "y", groups="who"))


def test_a_saved_model_keeps_its_basis(tmp_path):
    model = gk.AutoGDA().fit(FRAME.rename(columns={"who": "subject"}), "y")
    model.save(tmp_path / "m.gk")
    loaded = gk.load(tmp_path / "m.gk")
    assert loaded._fitted.estimate == model._fitted.estimate and loaded.notes_ == model.notes_
    assert b"S01" not in (tmp_path / "m.gk").read_bytes()


def test_evaluate_allows_for_groups(cli):
    FRAME.to_csv("t.csv", index=False)
    cli("fit t.csv --target y --group who -o m.gk")
    new, truth, who = subjects(60, 20, 12, seed=1)
    table = pd.DataFrame(new).add_prefix("x").assign(y=truth, who=who)
    table.to_csv("new.csv", index=False)
    table.rename(columns={"who": "person"}).to_csv("other.csv", index=False)

    def width(line):
        return np.ptp(json.loads(cli(f"evaluate m.gk {line} --json").out)["error_interval"])

    rates = (EXPECTED.predict(new) != truth).reshape(60, 20).mean(axis=1)
    close(width("new.csv"), 2 * stats.t.ppf(0.975, 59) * stats.sem(rates), 0.015)
    assert width("other.csv --group person") == width("new.csv") > 2 * width("new.csv --no-groups")


def test_groups_from_standard_input(cli):
    X, y, who = subjects(30, 200, 5)
    table = pd.DataFrame(X).add_prefix("x").assign(y=y, subject=who)
    line = [sys.executable, "-c", "from gausskit.cli.main import main; main()", "fit", "-", "--target", "y"]
    subprocess.run([*line, "-o", "m.gk"], input=table.to_csv(index=False).encode(), check=True)
    close(gk.load("m.gk").error_interval_, gk.AutoGDA().fit(table, "y").error_interval_)
