"""The report command."""

import os
from argparse import Namespace
from functools import partial

from gausskit.cli import console
from gausskit.cli.reading import reading
from gausskit.cli.remedies import with_options
from gausskit.reporting.page import Report
from gausskit.stats.analysis import Analysis


def report(options: Namespace) -> None:
    with reading(options, options.target) as data:
        analysis = Analysis.of(data.source)
    names = [os.path.basename(path) for path in options.data]
    subject = names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1} more"
    notes = with_options(options, data.messages)
    names_of = None if options.id is None else partial(data.files.cells_at, options.id)
    page = Report.of(analysis, f"Discriminant analysis of {subject}", data.files.target, notes, names_of)
    page.save(options.output)
    console.show(page, f"Saved {options.output}.")
