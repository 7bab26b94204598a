"""Letting one command at a time read a file and write it back."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gausskit.io.output import discard_temporaries, temporaries


@contextmanager
def locked(path: str, on_waiting: Callable[[], None]) -> Iterator[None]:
    """Wait for any other holder. The system frees the lock of a command that is killed."""
    if not os.path.isfile(path):
        yield  # there is nothing to lose
        return
    from filelock import FileLock, Timeout

    folder, name = os.path.split(os.path.realpath(path))
    lock = FileLock(os.path.join(folder, f".{name}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_waiting()
        lock.acquire()
    temporaries.add(lock.lock_file)
    try:
        yield
    finally:
        # While it is still held, so that whoever waits on this file sees it gone and makes another.
        discard_temporaries(lock.lock_file)
        lock.release()
