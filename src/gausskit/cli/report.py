"""The report command."""

import os
from argparse import Namespace
from dataclasses import replace
from functools import partial

from gausskit.cli import console
from gausskit.cli.evaluate import evaluation
from gausskit.cli.outputs import check_csv_name, check_output
from gausskit.cli.reading import Data, reading
from gausskit.cli.remedies import with_options
from gausskit.cli.settings import request_of
from gausskit.io.identifiers import RowNaming
from gausskit.reporting.material import Material, TestSet
from gausskit.reporting.page import Report
from gausskit.reporting.rows_file import rows_frame, save_rows
from gausskit.stats.analysis import Analysis, draw
from gausskit.stats.casewise import require_room


def report(options: Namespace) -> None:
    request = request_of(options)
    _check_paths(options)
    with reading(options, options.target) as data:
        source, drawn = draw(data.source)
        if options.rows is not None:
            require_room(drawn)
        analysis = Analysis.of(source, drawn, request)
        files = data.files
        naming = options.id and RowNaming(
            files.table.matched([options.id])[0], partial(files.cells_at, options.id)
        )
    notes = with_options(options, data.messages)
    test = _test_set(options, analysis, data) if options.test else None
    material = Material(analysis, files.target, notes, naming, test)
    page = Report.of(material, f"Discriminant analysis of {_named(options.data)}")
    saved = options.output
    if options.rows is not None:
        every_row = replace(data.source, table=replace(files, target=None))
        save_rows(rows_frame(material, every_row), options.rows)
        saved += f" and {options.rows}"
    page.save(options.output)
    console.show(page, f"Saved {saved}.")


def _check_paths(options: Namespace) -> None:
    """Before the work, which may be long."""
    for path in options.test:
        if path != "-":
            os.stat(path)
            if any(os.path.exists(other) and os.path.samefile(path, other) for other in options.data):
                raise ValueError(f"{path} is also the training data. --test needs a file of other rows.")
    check_output(options.output, options.test)
    check_output(options.rows, [*options.data, *options.test], "--rows")
    check_csv_name(options.rows, "--rows")
    if options.rows is not None and os.path.realpath(options.rows) == os.path.realpath(options.output):
        raise ValueError("--rows and -o need different names.")


def _test_set(options: Namespace, analysis: Analysis, training: Data) -> TestSet:
    """Read as `evaluate` would for a model from `fit`: with weights and groups if it has their columns."""
    fitted = analysis.subject.fitted
    fitted = replace(fitted, schema=training.labelling(fitted.schema))
    groups = None if analysis.basis.unit == "group" or options.groups is None else False
    changes = {"data": options.test, "sheet": None, "weights": None, "groups": groups}
    console.note(f"The test set is {_named(options.test)}.")
    found, notes = evaluation(Namespace(**vars(options) | changes), fitted, analysis.basis.column)
    return TestSet(found.performance, [*notes, *found.notes])


def _named(paths: list[str]) -> str:
    first = os.path.basename(paths[0])
    return first if len(paths) == 1 else f"{first} and {len(paths) - 1} more"
