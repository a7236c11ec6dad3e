"""The door to the searches for wide data."""

import numpy as np

from clustersift.choosing.search import Search
from clustersift.choosing.wide.communities import CommunitySearch
from clustersift.choosing.wide.sample import draw_sample
from clustersift.choosing.wide.topic_search import TopicSearch
from clustersift.engine.arrays import PerRow
from clustersift.engine.rows import Rows
from clustersift.engine.threads import serial_blas
from clustersift.errors import InputError

SPACE_NOTES = {
    "vectors": (
        "The columns were read as vectors of one unit: rows were compared by direction, on up to "
        "50 principal components, and no column was rescaled."
    ),
    "counts": (
        "The columns were read as counts: rows were scaled to one total and compared on the "
        "logarithms of up to 2,000 of the most variable columns, with the effect of a row's total "
        "taken out."
    ),
    "words": (
        "The columns were read as words: raw counts were turned into TF-IDF weights, and rows "
        "were compared by the words that they share, whatever their length."
    ),
}


@serial_blas()
def search_wide(
    rows: Rows, kind: str, rng: np.random.Generator, weights: PerRow | None = None
) -> Search:
    """Fit the space for this kind of data on a sample, and give the search in that space."""
    if kind not in SPACE_NOTES:
        raise InputError(f"The kind of data must be one of {', '.join(SPACE_NOTES)}; got {kind!r}.")
    sample = draw_sample(rows, weights, rng, as_sparse=kind != "vectors")
    if kind == "words":
        return TopicSearch(sample, int(rng.integers(2**62)), rows.n_threads)
    return CommunitySearch(kind, sample, rng, rows.n_threads)
