"""Putting cases into folds, which bounds the cost of holding out many."""

import numpy as np

from gausskit.types import Indices
from gausskit.validation.budget import LEAST_FOLDS
from gausskit.validation.cases import Cases


def deal(cases: Cases, class_codes: Indices, most: int) -> Indices:
    """The fold of each case, such that every class loses about as much in each.

    Otherwise a row's own class would always be the one fitted to fewer cases, which gives its label away.
    """
    n_cases = cases.by_class(class_codes)
    n_folds = int(n_cases.min(initial=most, where=n_cases >= LEAST_FOLDS))
    # A case that has several classes goes with the rarest of them.
    strata = np.full(len(cases.repeats), len(n_cases))
    np.minimum.at(strata, cases.codes, n_cases.argsort(kind="stable").argsort()[class_codes])
    order = np.lexsort((-np.bincount(cases.codes), strata))
    strata = strata[order]
    turns = np.arange(len(order))
    # A class that can fill every fold starts at the first. Smaller ones take turns, lest they all crowd it.
    turns -= strata.searchsorted(strata) * (np.bincount(strata)[strata] >= n_folds)
    return np.unique(turns % n_folds, return_inverse=True)[1][order.argsort()]
