"""Dask, on a real cluster of local worker processes."""

import io
import os

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from oracles import blobs, close, with_gaps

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
