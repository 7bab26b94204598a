"""What `import gausskit` gives, and what it spares."""

import re
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pytest

import gausskit as gk
from gausskit.messages import listing, word_list
from gausskit.validation.catalogue import KINDS

SOURCE = Path(gk.__file__).parent


def test_importing_is_lazy_and_submodules_import_by_name():
    script = """
import sys, gausskit
assert "numpy" not in sys.modules and "LDA" in dir(gausskit)
import gausskit.plot, gausskit.stats
from gausskit.plot import regions
assert gausskit.plot.regions is regions and callable(gausskit.report) and "sklearn" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_library_that_another_thread_is_importing_is_no_obstacle(monkeypatch):
    monkeypatch.setitem(sys.modules, "polars", ModuleType("polars"))
    assert gk.LDA().fit([[0.0], [2], [5], [7]], list("aabb")).means_.tolist() == [[1], [6]]


def test_the_reader_of_files_names_no_option():
    assert [path for path in SOURCE.glob("io/**/*.py") if re.search("--[a-z]", path.read_text("utf-8"))] == []


def test_the_help_lists_the_catalogue(cli):
    listed = re.search(r"--model \{(.*?)\}", cli("fit --help").out)[1]
    assert set(listed.split(",")) == {kind.short_name for kind in KINDS}
    assert "naive" in cli("fit t.csv --target y -o m.gk --model forest", fail=True).err


def test_the_architecture_names_what_exists():
    text = (Path(__file__).parent.parent / "docs/architecture.md").read_text("utf-8")
    named = re.findall(r"`((?!tests/)[a-z_/]+(?:\.py|/))`", text)
    assert [name for name in named if not (SOURCE / name).exists()] == []
    assert {f"{path.parent.name}/" for path in SOURCE.glob("*/__init__.py")} <= set(named)


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ("", ""),
        ("a", "'a'"),
        ("ab", "'a' and 'b'"),
        ("abc", "'a', 'b' and 'c'"),
        ("abcd", "'a', 'b' and 2 more"),
    ],
)
def test_lists_in_sentences(items, expected):
    assert word_list(items, most=2) == expected


def test_a_listing_agrees_with_its_noun():
    assert (listing("class", [1]), listing("class", [1, "b"])) == ("class 1", "classes 1 and 'b'")
