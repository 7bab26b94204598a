"""The report command."""

import os
from argparse import Namespace

from gausskit.cli import console
from gausskit.cli.inputs import reading
from gausskit.present.reporting.analysis import Analysis
from gausskit.present.reporting.page import Report


def report(options: Namespace) -> None:
    with reading(options, options.target) as data:
        analysis = Analysis.of(data.source)
    names = [os.path.basename(path) for path in options.data]
    subject = names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1} more"
    page = Report.of(analysis, f"Discriminant analysis of {subject}", data.files.target, data.files.notes)
    page.save(options.output)
    console.show(page, f"Saved {options.output}.")
