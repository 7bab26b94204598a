"""The commands that explain: show, describe --by and predict --scores."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracles import blobs, close, with_gaps

import gausskit as gk
from gausskit.io import splitting

X, Y = blobs()
FRAME = pd.DataFrame(X, columns=list("abcd")).assign(y=np.array([10, 2, 3])[Y])


def test_show_repeats_what_fit_said_and_adds_the_rest(cli):
    FRAME.assign(site=np.where(X[:, 0] ** 2 % 1 < 0.5, "dry", "wet"), day="2020-01-01").to_csv(
        "t.csv", index=False
    )
    for options in "--model lda --priors equal --cost 2 3 7 --missing -99", "", "--model mixture":
        _, *said = cli(f"fit t.csv --target y -o m.gk {options}").out.splitlines()
        shown = cli("show m.gk").out
        assert said and all(line in shown for line in said)
        assert "Category 'site': 'dry' and 'wet'" in shown and "Left out 'day'" in shown
        if "lda" in options:
            assert all(text in shown for text in ("Classification functions", "0.33333", "'-99'", "Costs"))


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("fixtures/*.gk")), ids=lambda path: path.stem
)
def test_show_opens_every_saved_model(path, cli):
    model = gk.load(path)
    assert cli(["show", str(path)]).out.startswith(f"{type(model).__name__} on ")


@pytest.mark.parametrize("n_components", [None, 1])
def test_scores_are_the_models_variates(n_components, cli):
    model = gk.QDA(n_components=n_components).fit(FRAME, "y")
    model.save("m.gk")
    new = pd.DataFrame(with_gaps(X, 0.1), columns=list("abcd"))
    new.to_csv("t.csv", index=False)
    close(
        pd.read_csv(io.StringIO(cli("predict m.gk t.csv --scores").out)).filter(like="CV"),
        model.transform(new),
    )


@pytest.mark.parametrize("kept_cells", [0, 10_000])
@pytest.mark.parametrize("options", ["", "--unbiased --prior-mean 0 --prior-sd 1", "--robust"])
def test_each_group_is_described_as_if_alone(options, kept_cells, cli, monkeypatch):
    monkeypatch.setattr(splitting, "SAMPLE_CELLS", kept_cells)
    table = FRAME.assign(
        a=FRAME.a.mask((Y == 0) & (FRAME.index % 7 == 0)), site=np.where(X[:, 1] ** 2 % 1 < 0.5, "dry", "wet")
    )
    table[:70].to_csv("first.csv", index=False)
    table[70:].to_csv("second.csv", index=False)
    found = json.loads(cli(f"describe first.csv second.csv --by y --json {options}").out)
    assert found["by"] == "y" and list(found["groups"]) == ["2", "3", "10"]
    for label, rows in table.groupby("y"):
        rows.drop(columns="y").to_csv("one.csv", index=False)
        expected = json.loads(cli(f"describe one.csv --json {options}").out)
        own = found["groups"][str(label)]
        assert own["levels"] == expected["levels"]
        for name in "n", "mean", "cov", "mean_interval", "log_likelihood":
            close(own[name], expected[name], 1e-6)


def test_a_group_of_one_row_does_not_stop_the_others(cli):
    FRAME.assign(
        y=FRAME.y.mask(FRAME.index == 0, 7), site=np.where(X[:, 0] ** 2 % 1 < 0.5, "dry", "wet")
    ).to_csv("t.csv", index=False)
    said = cli("describe t.csv --by y")
    assert said.out.count("== y: ") == 3 and "Left out the group '7'" in said.err
    assert cli("describe t.csv --by y --columns site").out.count("== y: ") == 4
