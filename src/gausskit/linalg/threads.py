"""Running independent pieces of work on every core, with BLAS held at one thread inside."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from contextvars import copy_context
from functools import cache
from typing import Any

# BLAS's thread count is global in most builds, and two overlapping limits would leave it stuck at one. So
# only the holder of this lock, and its helpers, set it; any other caller works on its own thread.
_limiting = threading.Lock()


def _renew_lock() -> None:
    global _limiting
    _limiting = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def parallel_map[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], worthwhile: bool = True
) -> list[Result]:
    """`[work(item) for item in items]`, on as many threads as BLAS is currently allowed.

    Following BLAS's limit keeps joblib and Dask workers from being oversubscribed. Pass
    `worthwhile=False` for items so small that threads would only fight over the GIL.
    """
    lock = _limiting
    if len(items) <= 1 or not worthwhile or not lock.acquire(blocking=False):
        return [work(item) for item in items]
    try:
        allowed = min((library.num_threads for library in _blas().lib_controllers), default=None)
        n_threads = min(allowed or os.process_cpu_count() or 1, len(items))
        with _blas().limit(limits=1):
            return _share_out(work, items, n_threads)
    finally:
        lock.release()


def _share_out[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], n_threads: int
) -> list[Result]:
    """The caller and its helpers draw from one queue, which costs less than a future for each item."""
    results: dict[int, Result] = {}
    failures: dict[int, BaseException] = {}
    queue = iter(range(len(items)))

    def drain() -> None:
        position = -1
        try:
            for position in queue:
                results[position] = work(items[position])
                if failures:
                    return
        except BaseException as failure:
            failures[position] = failure

    def help_out() -> None:
        with _blas().limit(limits=1):  # OpenMP builds of BLAS have a limit for each thread
            drain()

    # Helpers last for one call, since standing ones would hang in a forked child.
    helpers = []
    with suppress(RuntimeError):  # no thread starts once Python is shutting down
        for _ in range(n_threads - 1):
            helper = threading.Thread(target=copy_context().run, args=(help_out,))  # for NumPy's error state
            helper.start()
            helpers.append(helper)
    drain()
    for helper in helpers:
        helper.join()
    if failures:
        raise failures[min(failures)]
    return [results[position] for position in range(len(items))]


def read_ahead[Item](items: Iterator[Item]) -> Iterator[Item]:
    """The same items, with the next one being made on another thread while this one is used."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(lambda: next(items, None))
        while (item := coming.result()) is not None:
            coming = reader.submit(lambda: next(items, None))
            yield item
