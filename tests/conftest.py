import signal
from typing import NamedTuple

import matplotlib
import pytest
from hypothesis import settings

import gausskit as gk
from gausskit.cli.main import main

matplotlib.use("agg")
settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(params=["LDA", "QDA", "NaiveBayes"])
def make(request):
    """Each corner of the family."""
    return getattr(gk, request.param)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command in this process, in an empty folder. Unless it should `fail`, it must succeed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # leave pytest's own handlers alone

    def run(line, fail=False):
        try:
            status = main(line.split() if isinstance(line, str) else line)
        except SystemExit as exit:
            status = exit.code
        outcome = Outcome(status, *capsys.readouterr())
        assert bool(status) == fail, outcome.err
        return outcome

    return run
