"""From a command's options to the rows that it reads."""

import errno
import os
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from gausskit.cli import console
from gausskit.core.moments import ClassMoments
from gausskit.core.rows import Source
from gausskit.io.files import FileSource
from gausskit.io.model_file import Saved
from gausskit.io.tables import Table


class Data(NamedTuple):
    """The files, the source to reduce (they, or they on a cluster), and any client of that cluster."""

    files: FileSource
    source: Source
    client: Any = None


@contextmanager
def reading(
    options: Namespace, target: str | None = None, saved: Saved | None = None, bar: bool = True
) -> Iterator[Data]:
    """Open the data, with the columns of a `saved` model if given, and report on how it was read."""
    check_output(options.output, options.data)
    table, columns, weights = _open(options, saved), options.columns, options.weights
    if saved is not None:
        if target is not None and weights is None and saved.weights in table.names:
            weights = saved.weights
            table.notes.append(f"Rows are weighted by {weights!r}, as in the model.")
        columns = _model_columns(table, saved.fitted.moments, [target, weights])
    files = FileSource.of(table, target, weights, columns)
    console.note(*files.notes)
    told = set(files.notes)
    with console.progress(bar) as files.progress:
        if options.scheduler is None:
            yield Data(files, files)
        else:
            try:
                from gausskit.io.cluster_files import ClusterFiles, connect
            except ImportError:
                raise ValueError("--scheduler needs Dask: install gausskit with its extra, [dask].") from None
            with connect(options.scheduler) as client:
                if not client.nthreads():
                    console.note("The cluster has no workers yet, so this waits for one.")
                tuned = options.command == "fit" and options.model == "auto"
                yield Data(files, ClusterFiles(files, numbered=tuned), client)
    console.note(*(note for note in files.notes if note not in told))


def _open(options: Namespace, saved: Saved | None) -> Table:
    paths = ["/dev/stdin" if path == "-" else path for path in options.data]
    settings = {name: getattr(options, name) for name in ("encoding", "sheet", "separator", "decimal")}
    table, names = Table(paths, header=options.header, **settings), saved and saved.fitted.moments.names
    # A first row of numbers is a header after all, if they are the numbers that name the model's columns.
    numbered = names and not isinstance(names[0], str) and options.header is None and not table.has_header
    if names and numbered and all(map(os.path.isfile, paths)):
        headed = Table(paths, header=True, **settings)
        return headed if set(map(str, names)) <= set(headed.names) else table
    return table


def _model_columns(table: Table, moments: ClassMoments, others: Sequence[str | None]) -> Sequence[Any]:
    """The model's columns by name or, if either side has no names, by position."""
    names = moments.names
    if names is not None and (table.has_header or set(names) <= set(table.names)):
        return names
    features = table.features([name for name in others if name is not None])
    if len(features) != moments.n_features:
        nameless = "The model's columns have no names" if names is None else "The file has no header"
        raise ValueError(
            f"{nameless}, so columns go by position. But the model has {moments.n_features} "
            f"and the file has {len(features)} that hold numbers."
        )
    table.notes.append("Columns were matched to the model by position, for want of names.")
    return features


def target_of(options: Namespace, saved: Saved) -> str:
    if (target := options.target or saved.target) is None:
        raise ValueError("The model does not record which column holds the classes. Give --target.")
    return target


def check_output(output: str | None, inputs: Sequence[str]) -> None:
    """Refuse, before any work is done, an output that has no folder or would replace an input."""
    if output is None:
        return
    if not os.path.isdir(os.path.dirname(output) or "."):
        raise FileNotFoundError(errno.ENOENT, "its folder does not exist", output)
    if os.path.isfile(output) and any(os.path.exists(p) and os.path.samefile(output, p) for p in inputs):
        raise ValueError(f"{output} is also an input, and would be overwritten. Give another name to -o.")
