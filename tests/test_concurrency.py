"""One model in many threads and processes."""

import multiprocessing
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from oracles import blobs, close
from threadpoolctl import threadpool_info, threadpool_limits

import gausskit as gk
from gausskit.linalg.threads import parallel_map

X, Y = blobs((60_000, 40_000, 100), 8)


def test_threads_agree_and_leave_blas_as_it_was(make):
    before, model = threadpool_info(), make().fit(X, Y)
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(model.predict_proba, [X] * 12))
    for result in results:
        close(result, model.predict_proba(X), 1e-14)
    assert threadpool_info() == before


def test_the_thread_count_changes_no_bit(make):
    with threadpool_limits(1):
        alone = make().fit(X, Y).predict_proba(X)
    assert np.array_equal(make().fit(X, Y).predict_proba(X), alone)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_worker_processes_agree(method):
    model = gk.QDA().fit(X, Y)
    expected = model.predict_proba(X)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert np.array_equal(pool.apply_async(model.predict_proba, (X,)).get(60), expected)


def test_each_helper_limits_a_blas_whose_limit_is_per_thread(monkeypatch):
    limits = threading.local()

    @contextmanager
    def limit(**_):
        limits.n_threads = 1
        yield

    def seen(_):
        time.sleep(0.005)  # so that every thread gets some
        return threading.get_ident(), getattr(limits, "n_threads", 3)

    blas = SimpleNamespace(lib_controllers=[SimpleNamespace(num_threads=3)], limit=limit)
    monkeypatch.setattr("gausskit.linalg.threads._blas", lambda: blas)
    helpers, counts = map(set, zip(*parallel_map(seen, range(30)), strict=True))
    assert len(helpers) == 3 and counts == {1}


def test_helpers_share_the_callers_error_state():
    def overflows(_):
        time.sleep(0.005)  # so that every thread gets some
        return np.float64(1e300) * 1e300

    with np.errstate(over="ignore"):
        assert parallel_map(overflows, range(8)) == [np.inf] * 8


def test_the_first_failure_is_the_one_raised():
    def fail(item):
        time.sleep(0.05 if item == 0 else 0)
        raise KeyError(item)

    with pytest.raises(KeyError, match="0"):
        parallel_map(fail, range(4))


def test_a_thread_that_outlives_the_main_one_can_score():
    script = """
import threading, numpy as np, gausskit as gk
X = np.random.default_rng(0).normal(size=(200_000, 4))
gaussian = gk.Gaussian.fit(X)
expected = gaussian.logpdf(X)
def late():
    threading.main_thread().join()
    print(np.array_equal(gaussian.logpdf(X), expected))
threading.Thread(target=late).start()
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "True\n"
