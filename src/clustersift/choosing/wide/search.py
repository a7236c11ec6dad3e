"""The door to the searches for wide data."""

import numpy as np

from clustersift.choosing.search import Search
from clustersift.choosing.wide.communities import CommunitySearch
from clustersift.choosing.wide.sample import draw_sample
from clustersift.choosing.wide.text.search import TopicSearch
from clustersift.engine.arrays import PerRow
from clustersift.engine.rows import Rows
from clustersift.engine.threads import serial_blas


@serial_blas()
def search_wide(
    rows: Rows, kind: str, rng: np.random.Generator, weights: PerRow | None = None
) -> Search:
    """Fit the space for this kind of data on a sample, and give the search in that space."""
    sample = draw_sample(rows, weights, rng, as_sparse=kind != "vectors")
    if kind == "words":
        return TopicSearch(sample, int(rng.integers(2**62)), rows.n_threads)
    return CommunitySearch(kind, sample, rng, rows.n_threads)
