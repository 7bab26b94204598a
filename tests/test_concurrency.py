"""One model in many threads and processes."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from oracles import blobs, close
from threadpoolctl import threadpool_info, threadpool_limits

import gausskit as gk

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
