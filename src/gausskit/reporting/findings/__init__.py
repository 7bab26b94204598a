"""What an analysis means, in plain words."""

from gausskit.reporting.findings.advice import advice
from gausskit.reporting.findings.doubts import doubts
from gausskit.reporting.findings.separation import separation
from gausskit.reporting.findings.variables import variables
from gausskit.reporting.material import Material

_LEFT_OUT = "What was left out"
_DOUBTS = "What is doubtful"

LISTS = (_LEFT_OUT, _DOUBTS)
"""Under the other headings, the sentences follow on from each other."""


def findings(material: Material) -> dict[str, list[str]]:
    said = {
        "How well the classes separate": list(separation(material)),
        "Which variables separate them": list(variables(material.analysis)),
        "Which model to use": list(advice(material.analysis)),
        _LEFT_OUT: material.omissions,
        _DOUBTS: list(doubts(material.analysis)) or ["Nothing stands out in the checks below."],
    }
    return {heading: lines for heading, lines in said.items() if lines}
