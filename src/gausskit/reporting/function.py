"""The public function that makes a report."""

import os
from typing import Any

from gausskit.io.identifiers import RowNaming
from gausskit.io.sources import as_source, columns_of
from gausskit.io.targets import is_column_name, target_name
from gausskit.messages import word_list
from gausskit.reporting.material import Material, TestSet
from gausskit.reporting.page import Report
from gausskit.stats.analysis import Analysis, draw
from gausskit.stats.casewise import require_room
from gausskit.stats.evaluation import Evaluation
from gausskit.validation.catalogue import kind_named
from gausskit.validation.request import Request


def report(
    X: Any,
    y: Any,
    path: str | os.PathLike[str] | None = None,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    title: str = "Discriminant analysis",
    model: str | None = None,
    boundary: str | None = None,
    subclasses: int | None = None,
    priors: Any = None,
    costs: Any = None,
    shrinkage: float | str | None = None,
    unbiased: bool = False,
    robust: bool = False,
    test: Any = None,
    id: Any = None,
    rows: str | os.PathLike[str] | None = None,
) -> Report:
    """A whole analysis of the classes in y, saved to `path` if given. The data is as for `AutoGDA.fit`.

    It describes the classes, compares LDA, QDA, naive Bayes and the tuned model on held-out cases, tests the
    variables, gives the equation, checks the assumptions, and lists the rows that deserve a second look.

    Parameters
    ----------
    model : "auto", "lda", "qda", "naive" or "mixture", which the page is then about. By default it is about
        the one that it recommends
    boundary, subclasses, priors, costs, shrinkage, unbiased, robust : as for the models that take them
    test : more labelled rows, only to judge on: a pair (X, y) or, if y names a column, a table that has it
    id : the name of a column that names the rows, and is then no feature; or a name for each row
    rows : a CSV file to write, with each row's held-out results, variates and typicality
    """
    if y is None:
        raise ValueError("y is needed: the class of each row.")
    kind = None if model is None else kind_named(model)
    request = Request(kind, boundary, subclasses, priors, costs, shrinkage, unbiased, robust)
    request.check(_as_an_argument)
    if test is not None and not (isinstance(test, tuple) and len(test) == 2) and not is_column_name(y, X):
        raise ValueError("test must be a pair (X, y), unless y names a column that it has too.")
    naming = None if id is None else RowNaming.of(X, id)
    if groups is None and naming is not None and naming.repeats:
        groups = id
    source = as_source(X, y, sample_weight, groups=groups, identifier=id if isinstance(id, str) else None)
    typed, drawn = draw(source)
    if rows is not None:
        require_room(drawn)
    analysis = Analysis.of(typed, drawn, request)
    test_set = None if test is None else _test_set(analysis, test, y, sample_weight)
    material = Material(analysis, target_name(y), source.notes, naming, test_set)
    page = Report.of(material, title)
    if rows is not None:
        from gausskit.reporting.rows_file import rows_frame, save_rows

        save_rows(rows_frame(material, as_source(X, schema=analysis.schema)), rows)
    if path is not None:
        page.save(path)
    return page


def _as_an_argument(name: str, *values: str) -> str:
    return f"{name}={word_list(values, '"{}"'.format, conjunction='or')}" if values else name


def _test_set(analysis: Analysis, test: Any, y: Any, weights: Any) -> TestSet:
    """It has weights and groups if it has the columns that held them in the training rows."""
    X, labels = test if isinstance(test, tuple) else (test, y)
    names = columns_of(X)
    weights = weights if isinstance(weights, str) and weights in names else None
    groups = column if (column := analysis.basis.column) is not None and column in names else False
    source = as_source(X, labels, weights, analysis.schema, groups)
    found = Evaluation.of(analysis.subject.fitted, source)
    return TestSet(found.performance, [*source.notes, *found.notes])
