"""Time and peak memory for each way of scaling, at a usual size and at ten times that.

Memory is the whole process for commands, the largest worker for Dask, and otherwise what is allocated
beyond the input. It needs Linux or macOS, and 10 GB of temporary disk.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from command_cases import write_table
from harness import GAUSSKIT, classes, duration, markdown, timed

import gausskit as gk

Job = tuple[str, Callable[[], Any]]

# A child's peak starts from its parent's, so a small process stands between.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def command_rows(times: int) -> Iterator[tuple[str, str, float, float]]:
    with tempfile.TemporaryDirectory() as folder:
        write_table(Path(folder, "data.csv"), 300 * times)
        table = pl.scan_csv(Path(folder, "data.csv"))
        table.sink_parquet(Path(folder, "data.parquet"))
        gaps = pl.when(pl.col("column_1") < 1).then("column_0")
        table.with_columns(gaps).sink_parquet(Path(folder, "gaps.parquet"))
        subjects = pl.int_range(pl.len()) // 50
        table.with_columns(subject=subjects).sink_parquet(Path(folder, "groups.parquet"))
        sites = [
            (pl.col(f"column_{j}") * 2).clip(-4, 4).cast(pl.Int8).cast(pl.String) + "-site"
            for j in (17, 18, 19)
        ]
        table.with_columns(*sites, subject=subjects).sink_csv(Path(folder, "mixed.csv"))
        for name, line in {
            "`describe`, CSV": "describe data.csv",
            "`fit --model qda`, CSV": "fit data.csv --target y --model qda -o m.gk",
            "`fit --boundary quadratic`, CSV": "fit data.csv --target y --boundary quadratic -o auto.gk",
            "`fit` with tuning, CSV": "fit data.csv --target y -o auto.gk",
            "`fit --model qda`, Parquet": "fit data.parquet --target y --model qda -o m.gk",
            "`fit --model lda`, Parquet with gaps": "fit gaps.parquet --target y --model lda -o lda.gk",
            "`fit` with tuning, Parquet with groups": "fit groups.parquet --target y -o auto.gk",
            "`fit` with tuning, CSV with categories and groups": "fit mixed.csv --target y -o mixed.gk",
            "`predict` with that model": f"predict mixed.gk mixed.csv -o {os.devnull}",
            "`predict`, CSV": f"predict m.gk data.csv -o {os.devnull}",
            "`evaluate`, CSV": "evaluate m.gk data.csv",
            "`update`, CSV": "update m.gk data.csv",
            "`merge` of two models": "merge m.gk m.gk -o both.gk",
        }.items():
            start = time.perf_counter()
            peak = subprocess.check_output(
                [sys.executable, "-c", MEASURE, GAUSSKIT, *line.split()], cwd=folder
            )
            yield name, f"{300 * times:,} MB", time.perf_counter() - start, float(peak)


def wide(model: Any) -> Callable[[int], Job]:
    def job(times: int) -> Job:
        X, y = classes(200, 20_000 * times, 4)
        return f"200 x {X.shape[1]:,}", lambda: model.fit(X, y).predict(X)

    return job


def many_classes(times: int) -> Job:
    X, y = classes(20_000 * times, 512, 1000)
    return f"{len(y):,} x 512", lambda: gk.LDA().fit(X, y).predict(X)


def sparse_rows(times: int) -> Job:
    from scipy import sparse

    X = sparse.random_array((100_000 * times, 300), density=0.01, format="csr", rng=0)
    return f"{X.shape[0]:,} x 300", lambda: gk.LDA().fit(X, np.arange(X.shape[0]) % 3).predict(X)


def with_categories(times: int) -> Job:
    from category_cases import mixed  # here, as Dask's workers import this file, and their memory is measured

    table, y = mixed(100_000 * times, 10, 10, 20)
    return f"{len(y):,} rows", lambda: gk.LDA().fit(table, y).predict(table)


def one_row_updates(times: int) -> Job:
    X, y = classes(1000 * times + 2000, 512, 3)

    def work() -> Any:
        model = gk.LDA().fit(X[:2000], y[:2000])
        for row in range(2000, len(y)):
            model.partial_fit(X[row : row + 1], y[row : row + 1])
        return model.predict(X[:1])

    return f"{1000 * times:,} updates", work


def library_rows(times: int) -> Iterator[tuple[str, str, float, float]]:
    for name, job in {
        "Wide LDA, fit and predict": wide(gk.LDA(shrinkage="auto")),
        "Wide AutoGDA, fit and predict": wide(gk.AutoGDA()),
        "1,000 classes, fit and predict": many_classes,
        "Sparse LDA, fit and predict": sparse_rows,
        "LDA on 10 numbers and 200 levels, fit and predict": with_categories,
        "`partial_fit`, 512 features": one_row_updates,
    }.items():
        size, work = job(times)
        seconds = min(timed(work)[0] for _ in range(2))
        tracemalloc.start()
        work()
        yield name, size, seconds, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()


def cluster_rows(times: int) -> Iterator[tuple[str, str, float, float]]:
    import dask.array as da
    from distributed import Client

    X = da.random.default_rng(0).standard_normal((2_000_000 * times, 20), chunks=(250_000, -1))
    y = (X[:, 0] > 0).astype(int)
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        gk.QDA().fit(X[:500_000], y[:500_000])
        seconds, _ = timed(lambda: gk.QDA().fit(X, y))
        peak = max(client.run(lambda dask_worker: max(dask_worker.monitor.quantities["memory"])).values())
    yield "QDA on 2 Dask workers, making the rows too", f"{len(y):,} x 20", seconds, peak


def main() -> None:
    warnings.simplefilter("ignore")
    usual, tenfold = ([*command_rows(n), *library_rows(n), *cluster_rows(n)] for n in (1, 10))
    rows = [
        [
            pair[0][0],
            *(
                cell
                for _, size, seconds, peak in pair
                for cell in (size, duration(seconds), f"{peak / 1e6:,.0f} MB")
            ),
        ]
        for pair in zip(usual, tenfold, strict=True)
    ]
    print(markdown(["Work", "Usual size", "Time", "Memory", "Ten times", "Time", "Memory"], rows))
    sent = len(pickle.dumps(gk.Moments.of(*classes(5000, 100, 10))))
    print(f"\nQDA's moments for 100 features and 10 classes take {sent:,} bytes.")


if __name__ == "__main__":
    main()
