"""Running independent pieces of work on every core, with BLAS held at one thread inside."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")

# BLAS's thread count is global, and two overlapping limits would leave it stuck at one. So only
# the holder of this lock sets it; any other caller works on its own thread.
_limiting = threading.Lock()


def _renew_lock() -> None:
    global _limiting
    _limiting = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    # Once glibc has freed a chunk this large it recycles smaller ones rather than handing them back
    # to the kernel, which spares the temporaries of every block their page faults.
    np.empty(2**24, np.uint8)
    return ThreadpoolController().select(user_api="blas")


@cache
def quick_product_size() -> int:
    """The most multiplications in a product that BLAS does in place, or 0 if it always copies its operands.

    OpenBLAS has such kernels for AVX-512. There, many small products beat one thin one by up to half.
    """
    cores = {getattr(library, "architecture", None) for library in _blas().lib_controllers}
    return 10**6 if cores & {"SkylakeX", "Cooperlake", "SapphireRapids"} else 0


def parallel_map(
    work: Callable[[Item], Result], items: Sequence[Item], worthwhile: bool = True
) -> list[Result]:
    """`[work(item) for item in items]`, on as many threads as BLAS is currently allowed.

    Following BLAS's limit keeps joblib and Dask workers from being oversubscribed. Pass
    `worthwhile=False` for items so small that threads would only fight over the GIL.
    """
    lock = _limiting
    if len(items) < 2 or not worthwhile or not lock.acquire(blocking=False):
        return [work(item) for item in items]
    try:
        allowed = min((library.num_threads for library in _blas().lib_controllers), default=None)
        with _blas().limit(limits=1):
            return _share_out(work, items, min(allowed or os.cpu_count() or 1, len(items)))
    finally:
        lock.release()


def _share_out(work: Callable[[Item], Result], items: Sequence[Item], n_threads: int) -> list[Result]:
    """Threads last for one call, since a standing pool would hang in a forked child."""
    results: dict[int, Result] = {}
    failures: dict[int, BaseException] = {}
    positions = iter(range(len(items)))
    float_errors = np.geterr()

    def drain() -> None:
        position = -1
        try:
            with np.errstate(**float_errors):
                for position in positions:
                    results[position] = work(items[position])
                    if failures:
                        return
        except BaseException as failure:
            failures[position] = failure

    helpers = [threading.Thread(target=drain) for _ in range(n_threads - 1)]
    for helper in helpers:
        helper.start()
    drain()
    for helper in helpers:
        helper.join()
    if failures:
        raise failures[min(failures)]
    return [results[position] for position in range(len(items))]


def read_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, with the next one being made on another thread while this one is used."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(lambda: next(items, None))
        while (item := coming.result()) is not None:
            coming = reader.submit(lambda: next(items, None))
            yield item
