"""The procedure of patent CN106503731A: a search for each k-means run, and then a vote."""

import numpy as np

from clustersift.engine.arrays import Array, dense
from clustersift.engine.progress import tracked
from clustersift.engine.rows import LocalRows
from clustersift.engine.threads import in_order
from clustersift.kmeans.lloyd import refine_from
from clustersift.measures.information import Bins, conditional_information, entropy, quantile_bins
from clustersift.measures.modularity import modularities
from clustersift.measures.moments import summarise_columns
from clustersift.measures.scaling import uniform_space
from clustersift.selection.search import Candidates, Picks, forward_search

THREADED_CELLS = 2**16


class ModularityAndRelevance:
    """Rates a column by w Q + (1 - w) RI, each scaled to [0, 1] over the columns."""

    tie = 1e-10

    def __init__(
        self,
        bins: Bins,
        labels: Array,
        modularity: Array,
        candidates: Candidates,
        weight: float,
    ) -> None:
        self.bins, self.labels, self.candidates, self.weight = bins, labels, candidates, weight
        self.modularity = _spread_out(modularity, candidates.usable)
        self.information = conditional_information(bins, labels, np.zeros_like(labels))
        self.relevance = np.zeros(len(modularity))
        self.waiting: list[int] = []  # taken, but not yet counted into the relevance
        self.ratings = candidates.best_of_each(self.modularity)

    def gains(self, is_open: Array) -> Array:
        if not self.waiting:
            return self.ratings
        for taken in self.waiting:
            given = conditional_information(self.bins, self.labels, self.bins.column(taken))
            # By the chain rule, I(g; C | f) = I(f; C | g) + I(g; C) - I(f; C).
            both = 2 * given + self.information[taken] - self.information
            self.relevance += both / max(2 * entropy(self.labels), 1e-12)
        self.waiting = []
        remaining = self.candidates.usable & is_open[self.candidates.source_of]
        relevance = _spread_out(self.relevance, remaining)
        ratings = self.weight * self.modularity + (1 - self.weight) * relevance
        self.ratings = self.candidates.best_of_each(ratings)
        return self.ratings

    def take(self, source: int) -> float:
        self.waiting += self.candidates.columns(source)
        return float(self.ratings[source])


def random_runs(rows: LocalRows, sizes: Array, rng: np.random.Generator) -> Array:
    """Run k-means from random rows once for each of `sizes`, and give each run's labels."""
    points = uniform_space(rows.matrix, summarise_columns(rows)).all_points(rows)
    starts = [rng.choice(rows.n_rows, (size,), replace=False) for size in sizes]

    def run(start: Array) -> Array:
        return refine_from(points, dense(points[start]))[0]

    labels = in_order(run, starts, _threads(rows))
    return np.array(list(tracked("Clustering the rows", labels, len(sizes))), np.intp)


def search_and_vote(
    rows: LocalRows,
    runs: Array,
    candidates: Candidates,
    count: int,
    weight: float,
    n_bins: int,
) -> Picks:
    """Search once for each run, and keep the sources with the largest share of the votes."""
    modularity = modularities(rows.matrix, runs, rows.n_threads)
    bins = quantile_bins(rows.matrix, n_bins, rows.n_threads)

    def search(run: int) -> Array:
        criterion = ModularityAndRelevance(bins, runs[run], modularity[run], candidates, weight)
        return forward_search(criterion, candidates, count).sources

    votes, steps = np.zeros((2, len(candidates.widths)))
    searches = in_order(search, range(len(runs)), _threads(rows))
    for sources in tracked("Picking columns", searches, len(runs)):
        votes[sources] += 1
        steps[sources] += np.arange(count)
    order = np.lexsort((steps, -votes))[:count]
    return Picks(order, votes[order] / len(runs))


def _spread_out(values: Array, among: Array) -> Array:
    """Map the range of some values onto [0, 1]. A range that is only rounding error maps to 0."""
    low, width = values[among].min(), np.ptp(values[among])
    return (values - low) / width if width > 1e-12 else np.zeros(len(values))


def _threads(rows: LocalRows) -> int:
    return rows.n_threads if rows.n_rows * rows.n_columns >= THREADED_CELLS else 1
