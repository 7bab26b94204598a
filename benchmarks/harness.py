"""Timing gausskit beside its peers, once their answers are seen to agree."""

import gc
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Work = Callable[[], Any]

GAUSSKIT = Path(sys.executable).with_name("gausskit")

LONG = 2.0
"""Seconds. Longer work is timed once, as it varies less."""


@dataclass
class Case:
    """One job. `agree` takes our result and a peer's; `flops` and `size` are the least that the job needs."""

    name: str
    ours: Work
    peers: dict[str, Work]
    agree: Callable[[Any, Any], bool]
    target: float = 2
    flops: float = 0
    size: float = 0


class Folder(NamedTuple):
    """Where whole commands, and the scripts that they are set against, run. Each gives what it printed."""

    path: Path

    def command(self, line: str) -> Work:
        return self._running([GAUSSKIT, *line.split()])

    def script(self, code: str) -> Work:
        return self._running([sys.executable, "-c", code])

    def _running(self, arguments: list[Any]) -> Work:
        return partial(subprocess.check_output, arguments, cwd=self.path, stderr=subprocess.DEVNULL)

    def __truediv__(self, name: str) -> Path:
        return self.path / name


@contextmanager
def scratch() -> Iterator[Folder]:
    with tempfile.TemporaryDirectory() as path:
        yield Folder(Path(path))


class Result(NamedTuple):
    name: str
    ours: float
    theirs: float
    peer: str
    target: float
    flops: float
    size: float

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


class Machine(NamedTuple):
    bytes_per_second: float
    flops_per_second: float

    @classmethod
    def measure(cls) -> Machine:
        parts, square = np.split(np.ones(2**26), 64), np.ones((2000, 2000))
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            reading = best_time(lambda: list(pool.map(np.max, parts)))
        return cls(2**29 / reading, 2 * 2000**3 / best_time(lambda: square @ square))

    def __str__(self) -> str:
        versions = ", ".join(
            f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn", "pandas")
        )
        return (
            f"{os.cpu_count()} cores, reading {self.bytes_per_second / 1e9:.0f} GB/s, dgemm "
            f"{self.flops_per_second / 1e9:.0f} GFLOP/s; Python {platform.python_version()}, {versions}"
        )


def timed(work: Work) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def best_time(work: Work, budget: float = 0.4) -> float:
    """The least of three runs or more, or of two long ones. A pause lets the other side's threads stop."""
    gc.collect()
    time.sleep(0.3)
    times = [timed(work)[0] for _ in range(2)]
    while sum(times) < budget or (len(times) < 3 and sum(times) < LONG):
        times.append(timed(work)[0])
    return min(times)


def run(case: Case) -> Result:
    first, answer = timed(case.ours)
    first_times = {}
    for name, work in case.peers.items():
        first_times[name], theirs = timed(work)
        if not case.agree(answer, theirs):
            raise AssertionError(f"{case.name}: gausskit and {name} disagree.")
    before = first if first > LONG / 2 else best_time(case.ours, 0.2)
    quickest = min(first_times.values())
    times = {
        name: seconds if seconds > LONG else min(seconds, best_time(case.peers[name]))
        for name, seconds in first_times.items()
        if seconds < 1.5 * quickest + 0.02
    }
    peer = min(times, key=times.__getitem__)
    # Timing on both sides of the peer's turn guards against a passing slowdown of the machine.
    ours = min(before, first if first > LONG else best_time(case.ours, 0.2))
    return Result(case.name, ours, times[peer], peer, case.target, case.flops, case.size)


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def row_of(result: Result, machine: Machine) -> list[str]:
    floor = max(result.size / machine.bytes_per_second, result.flops / machine.flops_per_second)
    return [
        result.name,
        duration(result.ours),
        f"{duration(result.theirs)} ({result.peer})",
        f"{result.ratio:,.{1 if result.ratio < 100 else 0}f}x",
        f"{result.target:g}x" + " (under)" * (result.ratio < result.target),
        f"{floor / result.ours:.0%}" if floor else "",
    ]


def markdown(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


def near(ours: Any, theirs: Any, tolerance: float = 0.02) -> bool:
    """The default allows for scikit-learn's solvers, some of which divide by N - K and some by N."""
    return bool(np.abs(np.asarray(ours, float) - theirs).max() < tolerance)


def classes(n_rows: int, n_features: int, n_classes: int, seed: int = 0) -> tuple[Any, Any]:
    """Shuffled Gaussian classes of unequal spread, whose means are about three standard deviations apart."""
    rng = np.random.default_rng(seed)
    y, X = rng.integers(0, n_classes, n_rows), rng.standard_normal((n_rows, n_features))
    y[:n_classes] = np.arange(n_classes)
    X *= rng.uniform(0.9, 1.1, (n_classes, n_features))[y]
    X += rng.normal(0, 2 / n_features**0.5, (n_classes, n_features))[y]
    return X, y
