"""The manual's examples run and print what it shows, and it leaves nothing out."""

import doctest
import re
import runpy
import shlex
from pathlib import Path

import pytest
from matplotlib import pyplot
from sklearn.datasets import load_iris

import gausskit as gk

ROOT = Path(__file__).parent.parent
PAGES = {
    path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


@pytest.mark.parametrize(
    "page", [page for page, text in PAGES.items() if "```" in text], ids=lambda page: page.name
)
def test_examples(page, cli):
    flowers = load_iris(as_frame=True).frame.rename(columns={"target": "species"})
    flowers.to_excel("flowers.xlsx", index=False)
    flowers.iloc[:5, :4].to_csv("new.csv", index=False)
    names = {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", PAGES[page], re.DOTALL):
        if language == "pycon":
            example = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
            complaints = []
            doctest.DocTestRunner().run(example, out=complaints.append, clear_globs=False)
            assert not complaints, "".join(complaints)
            names = example.globs
        elif language == "python":
            exec(code, names)
        else:
            for line in re.findall(r"^gausskit (.*)", code, re.MULTILINE):
                cli(shlex.split(line))
    pyplot.close("all")


def test_links_lead_somewhere():
    links = [
        (page, link)
        for page, text in PAGES.items()
        for link in re.findall(r'(?:\]\(|src=")([\w./-]+\.\w+)', text)
    ]
    assert len(links) > 15 and [link for page, link in links if not (page.parent / link).exists()] == []


def test_the_script_draws_every_figure(cli):
    runpy.run_path(ROOT / "docs/figures/draw.py")["main"](".")
    elsewhere = {"report.png", "speed.png"}  # one needs a browser, and the other a run of the benchmarks
    assert {path.name for path in Path().glob("*.png")} | elsewhere == {
        path.name for path in ROOT.glob("docs/figures/*.png")
    }


def test_every_public_name_is_documented():
    reference = PAGES[ROOT / "docs/reference.md"]
    for module in gk, gk.stats, gk.plot:
        for name in module.__all__:
            assert name in reference and getattr(module, name).__doc__, name


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^python3 .*pytest$", PAGES[ROOT / "README.md"], re.MULTILINE)
    assert command in (ROOT / ".ci/run").read_text()
