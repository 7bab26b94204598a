"""Dask, on a real cluster of local worker processes."""

import io
import os

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from oracles import blobs, close, subjects, surveyed, with_gaps

import gausskit as gk

X, Y = blobs((1500, 1000, 40))
X, Y = X[Y.argsort()], np.sort(Y)  # so most partitions lack some class
FRAME = pd.DataFrame(X, columns=list("abcd")).assign(y=np.array(list("pqr"))[Y])
CHUNKS = (0, 900, 0, *[150] * 10, 140)


@pytest.fixture(scope="module", autouse=True)
def client():
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        yield client


@pytest.mark.parametrize("model", [gk.LDA(), gk.QDA(), gk.NaiveBayes(), gk.AutoGDA()], ids=repr)
def test_arrays_with_empty_partitions(model):
    rows, weights = da.from_array(X, (CHUNKS, 3)), Y + 1
    lazy = model.fit(rows, da.from_array(Y, 700), weights).predict_proba(rows)
    assert isinstance(lazy, da.Array) and lazy.shape == (len(X), 3)
    close(lazy.compute(), model.fit(X, Y, weights).predict_proba(X))


def test_data_frames():
    frame, kept = dd.from_pandas(FRAME, npartitions=7), FRAME.query("y != 'q'")
    frame = frame[frame.y != "q"]
    expected = gk.QDA().fit(kept, "y")
    for model in gk.QDA().fit(frame, "y"), gk.QDA().fit(frame[list("dcba")], frame.y):
        close(model.predict_proba(frame).compute(), expected.predict_proba(kept))
        assert list(model.predict(frame).compute()) == list(expected.predict(kept))


@pytest.fixture(params=["cluster", "threads"])
def scheduler(request, client):
    """Each has its own way to shuffle."""
    method = "p2p" if request.param == "cluster" else "disk"
    chosen = client if request.param == "cluster" else "threads"
    with dask.config.set({"scheduler": chosen, "dataframe.shuffle.method": method}):
        yield


KEYED = FRAME.assign(key=np.arange(len(Y)) * 7 % 50, w=1.0 + (X[:, 0] > 0))
MOVES = {
    "set_index": lambda frame: frame.set_index("key"),
    "sort_values": lambda frame: frame.sort_values("key"),
    "shuffle": lambda frame: frame.shuffle("key"),
    "merge": lambda frame: frame.merge(
        dd.from_pandas(pd.DataFrame({"key": range(50)}), npartitions=5), on="key", broadcast=False
    ),
}


@pytest.mark.usefixtures("scheduler")
@pytest.mark.parametrize("move", MOVES)
def test_rows_stay_with_their_labels_and_weights(move):
    moved = MOVES[move](dd.from_pandas(KEYED, npartitions=5))
    expected = gk.QDA().fit(X, FRAME.y, KEYED.w)
    features = moved[list("abcd")]
    for rows in features, features.repartition(npartitions=2):
        close(gk.QDA().fit(rows, moved.y, moved.w).means_, expected.means_)
    close(expected.score(features, moved.y), expected.score(X, FRAME.y))


@pytest.mark.usefixtures("scheduler")
def test_every_row_of_fused_partitions_is_used(tmp_path):
    padded = FRAME.assign(**{f"spare {j}": 0.0 for j in range(12)})
    for part, rows in enumerate(np.array_split(np.arange(len(Y)), 8)):
        padded.iloc[rows].to_parquet(tmp_path / f"{part}.parquet")
    table = dd.read_parquet(tmp_path)[["a", "y"]].dropna()
    assert table.optimize().npartitions < table.npartitions
    expected = gk.LDA().fit(FRAME[["a"]], FRAME.y)
    close(gk.AutoGDA().fit(table, "y").means_, expected.means_)
    for labels in table.y, FRAME.y, da.from_array(Y, 999):
        close(gk.LDA().fit(table[["a"]], labels).means_, expected.means_)
    close(expected.predict_proba(table[["a"]]).compute(), expected.predict_proba(FRAME))
    assert gk.report(table, "y").findings == gk.report(FRAME[["a", "y"]], "y").findings


@pytest.mark.usefixtures("scheduler")
def test_as_many_partitions_of_other_lengths():
    rows = dd.from_map(lambda span: FRAME[list("abcd")][span], [slice(900), slice(900, None)])
    labels = dd.from_map(lambda span: FRAME.y[span], [slice(2000), slice(2000, None)])
    close(gk.LDA().fit(rows, labels).means_, gk.LDA().fit(X, Y).means_)
    with pytest.raises(ValueError, match="2540 rows, but its labels, weights or groups have 2539"):
        gk.LDA().fit(rows, Y[1:])


@pytest.mark.usefixtures("scheduler")
@pytest.mark.parametrize("move", MOVES)
def test_arrays_that_each_have_their_own_shuffle_are_refused(move):
    moved = MOVES[move](dd.from_pandas(KEYED.assign(y=Y), npartitions=5))
    for rows in moved[list("abcd")], moved[list("abcd")].values:
        with pytest.raises(ValueError, match="shuffled apart"):
            gk.LDA().fit(rows, moved.y.values)
    moved = moved.persist()
    close(gk.LDA().fit(moved[list("abcd")].values, moved.y.values).means_, gk.LDA().fit(X, Y).means_)


def test_labels_that_were_moved_apart_from_their_rows_are_refused():
    frame = dd.from_pandas(FRAME, npartitions=3)
    with pytest.raises(ValueError, match="different orders"):
        gk.LDA().fit(frame[list("abcd")], frame.y.sample(frac=1, random_state=0))


@pytest.mark.parametrize("lazy", [False, True])
def test_masks_survive_being_cut_into_partitions(lazy):
    def masked(values):
        values = np.ma.array(values, mask=np.arange(len(Y)) == 1234)
        return da.from_array(values, 700, asarray=False) if lazy else values

    rows = da.from_array(X, (1000, -1))
    with pytest.raises(ValueError, match="missing label"):
        gk.LDA().fit(rows, masked(Y))
    with pytest.raises(ValueError, match="weight must not be"):
        gk.LDA().fit(rows, Y, masked(Y + 1))


def test_a_missing_label_is_judged_over_all_the_files(cli, client):
    FRAME[:1500].assign(y="NA").to_csv("a.csv", index=False)
    FRAME[1500:].assign(y=Y[1500:]).to_csv("b.csv", index=False)
    said = cli(f"fit a.csv b.csv --target y --model lda -o m.gk --scheduler {client.scheduler.address}").err
    assert gk.load("m.gk").classes_.tolist() == [1, 2] and "1,500 rows" in said and "'NA'" in said


def test_gaussians_moments_and_missing_cells():
    holed = with_gaps(X)
    close(gk.Gaussian.fit(da.from_array(holed, (CHUNKS, -1))).cov, gk.Gaussian.fit(holed).cov, 1e-7)
    close(gk.Moments.of(da.from_array(X, 500), Y).scatter, gk.Moments.of(X, Y).scatter)
    close(gk.Gaussian.fit(da.from_array(X[:, 0], 500)).cov, [[X[:, 0].var()]])


def test_the_command_line(cli, client):
    FRAME[:1000].to_csv("a.csv", index=False)
    FRAME[:0].to_csv("b.csv", index=False)
    FRAME[1000:].to_parquet("c.parquet", index=False)
    data = f"a.csv b.csv c.parquet --scheduler {client.scheduler.address}"
    cli(f"fit {data} --target y --model qda -o m.gk")
    scores = pd.read_csv(io.StringIO(cli(f"predict m.gk {data}").out))
    close(scores.iloc[:, 1:], gk.QDA().fit(X, Y).predict_proba(X))
    assert cli(f"evaluate m.gk {data}").out == cli("evaluate m.gk a.csv c.parquet").out


def test_categories_whose_levels_are_in_different_files(cli, client):
    frame, y = surveyed()
    table = frame.assign(y=y, long_y=np.char.upper(y)).sort_values("site")
    table[:100].to_csv("a.csv", index=False)
    table[100:].to_parquet("b.parquet", index=False)
    data = f"a.csv b.parquet --scheduler {client.scheduler.address}"
    assert "'long_y': the target" in cli(f"fit {data} --target y -o m.gk").err
    expected = gk.AutoGDA().fit(table.drop(columns="long_y"), "y").predict_proba(table)
    close(pd.read_csv(io.StringIO(cli(f"predict m.gk {data}").out)).iloc[:, 1:], expected)
    parts = dd.from_pandas(table.drop(columns="long_y").reset_index(drop=True), npartitions=6)
    close(gk.AutoGDA().fit(parts, "y").predict_proba(parts).compute(), expected)
    table[:100].assign(site="dune").to_csv("a.csv", index=False)
    assert "'dune'" in cli(f"evaluate m.gk {data}").err


def test_tuning_samples_the_rows_that_it_would_in_memory(cli, client):
    X, y = blobs((5000, 4000))
    frame = pd.DataFrame(X, columns=list("abcd")).assign(y=y)
    expected = gk.AutoGDA().fit(frame, "y").predict_proba(X)
    close(gk.AutoGDA().fit(dd.from_pandas(frame, npartitions=4), "y").predict_proba(X), expected)
    frame[:3000].to_csv("a.csv", index=False)
    frame[3000:].to_csv("b.csv", index=False)
    cli(f"fit a.csv b.csv --target y -o m.gk --scheduler {client.scheduler.address}")
    close(gk.load("m.gk").predict_proba(X), expected)


def test_a_worker_killed_during_the_fit(tmp_path):
    marker = tmp_path / "killed"

    def die_once(block, block_id=None):
        if block_id[0] == 5 and not marker.exists():
            marker.touch()
            os._exit(1)
        return block

    rows = da.from_array(X, (200, -1)).map_blocks(die_once, meta=X[:0])
    close(gk.QDA().fit(rows, Y).predict_proba(X), gk.QDA().fit(X, Y).predict_proba(X))
    assert marker.exists()


@pytest.mark.filterwarnings("ignore::gausskit.RegularizedWarning")
@pytest.mark.parametrize("options", ["--group who", "--exclude who"], ids=["groups", "runs"])
def test_long_groups_that_span_files(cli, client, options):
    X, y, who = subjects(30, 200, 8, noise=0.8)
    table = pd.DataFrame(X).add_prefix("x").assign(y=y, who=who)
    table[:2900].to_parquet("a.parquet", index=False)
    table[2900:].to_parquet("b.parquet", index=False)
    line = f"fit a.parquet b.parquet --target y {options} -o m.gk"
    assert cli(f"{line} --scheduler {client.scheduler.address}").out == cli(line).out
    frame = dd.from_pandas(table, npartitions=3)
    close(*(gk.AutoGDA().fit(each, "y", groups="who").error_interval_ for each in (frame, table)))
