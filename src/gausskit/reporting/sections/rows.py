"""The rows that deserve a second look."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gausskit.reporting.listing import Listing
from gausskit.reporting.material import Material
from gausskit.reporting.parts import Part
from gausskit.stats.table import Table
from gausskit.types import Indices


def parts(material: Material) -> Iterator[Part]:
    analysis = material.analysis
    model = analysis.subject
    sample = analysis.sample
    copies = ", and of rows that are identical only the first is listed" if analysis.repeated else ""
    yield f"Rows of data count from 1{copies}. Each is judged by {model.kind.phrase}, fitted without it."
    names = None if material.naming is None else np.array(material.naming.names_at(sample.positions), object)

    def identify(rows: Indices) -> dict[str, Any]:
        columns: dict[str, Any] = {"row": sample.positions[rows] + 1}
        if names is not None:
            columns["name"] = names[rows]
        return columns | {"class": sample.classes[sample.codes[rows]].astype(object)}

    if len(wrong := np.flatnonzero(model.decisions != sample.codes)):
        sure = model.posteriors[wrong, model.decisions[wrong]]
        columns = {"predicted": sample.classes[model.decisions[wrong]].astype(object), "probability": sure}
        table = Table("Misclassified rows", identify(wrong) | columns)
        yield Listing(table.head(len(table), sure), order=", the most confident first")
    else:
        yield "No row is misclassified."
    if len(far := analysis.atypical):
        worst = analysis.oddest_columns(far)
        columns = {
            "oddest variable": np.array([analysis.marginals.columns[j] for j in worst], object),
            "value": sample.values[far, worst],
            "p": analysis.typicality[far],
        }
        note = (
            "Where the rows allow it, each is also judged by a robust fit, so that outliers cannot hide each "
            "other. A lumpy or skewed class may have many such rows without any being wrong."
        )
        yield Table("Atypical rows, far from every class", identify(far) | columns, [note])
    elif len(analysis.numbers):
        yield "No row lies farther from every class than chance explains."
