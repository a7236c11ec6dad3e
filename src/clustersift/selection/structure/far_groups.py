"""Columns in which a small group of rows lies far out. It is too small to count as a mode."""

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.measures.relevance import FEW_LONE, LIKELY, Relevance
from clustersift.measures.scaling import Standardised

MOST_TESTED = 64
FEWEST_FAR, NEIGHBOURS = 5, 10  # rows beyond a gap, and rows before it that show the usual step


def far_group_columns(table: Standardised, relevance: Relevance) -> Array:
    """Give the columns that have a far group and no other evidence.

    If there are many, they are errors or codes that run through the table, and none is given.
    """
    doubtful = np.flatnonzero((relevance.evidence <= LIKELY) & (table.scale > 0))
    tested = doubtful[np.argsort(relevance.evenness[doubtful], kind="stable")[:MOST_TESTED]]
    ordered = np.sort(table.pick(tested), axis=0)
    found = tested[_ends_in_a_group(ordered) | _ends_in_a_group(-ordered[::-1])]
    return found if len(found) <= FEW_LONE else found[:0]


def _ends_in_a_group(ordered: Array) -> Array:
    """Look in the top quarter for a gap that is wide beside the bulk and the steps before it."""
    n_rows = len(ordered)
    bulk = ordered[3 * n_rows // 4] - ordered[n_rows // 4]
    at = np.arange(max(3 * n_rows // 4, NEIGHBOURS), n_rows - FEWEST_FAR)
    gaps, before = ordered[at + 1] - ordered[at], ordered[at] - ordered[at - NEIGHBOURS]
    return (bulk > 0) & (gaps > np.maximum(1.5 * bulk, 2 * before)).any(axis=0)
