"""Telling vectors, counts and words from an ordinary table, by the values alone."""

import numpy as np
from scipy import sparse

from clustersift.engine.arrays import Array, Block

FEWEST_COLUMNS = 50
WIDEST_TABLE = 600  # beyond this, nobody has named and coded the columns one by one
MOST_LEVELS = 11  # of a rating scale
THIN_SHARE = 0.1  # of the columns, filled in a usual row
MOST_WORDS = 120  # distinct ones in a usual document; a cell shows more genes
CHANCE_EXCESS = 10  # four deviations of the median column's sum of squared t-scores
LARGEST_LOGARITHM = 30
MOST_CELLS, FEWEST_ROWS = 2**21, 100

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


def recognise(sample: Block) -> str:
    """Say whether raw, finite rows are "vectors", "counts", "words" or a "table"."""
    n_rows, n_columns = sample.shape
    if n_rows < 2 or n_columns < FEWEST_COLUMNS:
        return "table"
    step = min((sample != 0).sum() // MOST_CELLS + 1, -(-n_rows // FEWEST_ROWS))
    cells = sparse.csr_array(sample[::step], dtype=np.float64, copy=True)
    cells.eliminate_zeros()
    mean, deviation = _moments(cells)
    if len(mean) < FEWEST_COLUMNS:
        return "table"
    if cells.data.min() > 0 and not _has_dominant_column(deviation):
        kind = _kind_of_amounts(cells, mean, deviation)
        if kind:
            return kind
    if not _share_a_unit(deviation):
        return "table"
    if n_columns > WIDEST_TABLE:
        return "vectors"
    is_table = _are_z_scores(mean, deviation) or _are_ratings(cells) or _most_stand_alone(cells)
    return "table" if is_table else "vectors"


def are_logged_counts(sample: Block) -> bool:
    """Tell whether rows that are compared as vectors are the logarithms of scaled counts."""
    cells = sparse.csr_array(sample, copy=True)
    cells.eliminate_zeros()
    return bool((cells.data % 1).any() and cells.data.min() > 0 and _are_scaled_counts(cells))


def _moments(cells: sparse.csr_array) -> tuple[Array, Array]:
    """Give the means and deviations of the columns that vary."""
    # Imported late, since a narrow table is recognised without Numba and scikit-learn.
    from clustersift.engine.rows import LocalRows
    from clustersift.measures.moments import summarise_columns

    columns = summarise_columns(LocalRows(cells))
    return columns.mean[columns.varies], columns.deviation[columns.varies]


def _kind_of_amounts(cells: sparse.csr_array, mean: Array, deviation: Array) -> str | None:
    """Tell the kinds that have no negative values, if this is one."""
    n_columns, length = cells.shape[1], np.median(np.diff(cells.indptr))
    is_thin, largest = length < THIN_SHARE * n_columns, cells.data.max()
    if (cells.data % 1).any() or largest > 2**53:
        if length > MOST_WORDS and _are_scaled_counts(cells):
            return "counts" if largest > LARGEST_LOGARITHM else "vectors"
        return "words" if is_thin else None
    if _has_ceiling(cells):
        return "words" if is_thin and largest == 1 and n_columns > WIDEST_TABLE else None
    if is_thin and length <= MOST_WORDS:
        return "words"
    return "counts" if _are_counts(cells, mean, deviation) else None


def _has_dominant_column(deviation: Array) -> bool:
    """Tell an amount among many indicators, as in a table that has been encoded."""
    return deviation.max() > deviation.sum() / 2


def _has_ceiling(cells: sparse.csr_array) -> bool:
    """Many pixels and ratings reach the top of their scale. Counts have no top."""
    tops = cells.indices[cells.data == cells.data.max()]
    return len(np.unique(tops)) > 0.2 * len(np.unique(cells.indices))


def _are_counts(cells: sparse.csr_array, mean: Array, deviation: Array) -> bool:
    """Counts vary at least as Poisson draws do. They have a long tail, or vary no more."""
    dispersion, chance = deviation**2 / mean, 3 * np.sqrt(2 / cells.shape[0])
    if np.percentile(dispersion, 5) < 0.9 - chance:
        return False
    gaps, totals = cells.data - cells.data.mean(), cells.sum(axis=1)
    if np.mean(gaps**3) > 2 * np.mean(gaps**2) ** 1.5:
        return True
    return np.median(dispersion - mean * totals.var() / totals.mean() ** 2) < 1.5


def _are_scaled_counts(cells: sparse.csr_array) -> bool:
    """Tell counts over a row's total, or their logarithms: a row's least value is its commonest."""
    lengths = np.diff(cells.indptr)
    least = np.minimum.reduceat(cells.data, cells.indptr[:-1][lengths > 0])
    ties = np.mean(cells.data == np.repeat(least, lengths[lengths > 0]))
    return ties > 0.25


def _are_z_scores(mean: Array, deviation: Array) -> bool:
    """Z-scores hide the units that the columns had."""
    return np.mean((np.abs(mean) < 0.15) & (np.abs(deviation - 1) < 0.15)) > 0.8


def _are_ratings(cells: sparse.csr_array) -> bool:
    """Indicators and answers on a scale are told apart by their level, not only by direction."""
    return len(np.unique(cells.data)) <= MOST_LEVELS


def _most_stand_alone(cells: sparse.csr_array) -> bool:
    """The parts of a vector move together. If few columns do, those must be picked out."""
    values = cells.toarray()
    values = values[:, np.ptp(values, axis=0) > 0]
    n_rows, width = values.shape
    squares = np.square(np.corrcoef(values / np.abs(values).max(), rowvar=False)).sum(axis=0) - 1
    excess = squares * (n_rows - 1) - (width - 1)  # over that of independent columns
    return bool(np.median(excess) < max(excess.mean() / 4, CHANCE_EXCESS))


def _share_a_unit(deviation: Array) -> bool:
    """Pixels at the border vary little and some embeddings have a few wide columns, but no more."""
    usual, high, highest = np.percentile(deviation, [50, 90, 100])
    return high < 2.5 * usual and highest < 20 * usual
