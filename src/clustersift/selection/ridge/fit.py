"""The default search: on the rows in memory, then on all rows if there are more."""

from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array, PerRow
from clustersift.engine.rows import Rows
from clustersift.measures.scaling import Space
from clustersift.selection.base import Selection
from clustersift.selection.ridge.correlations import HeldRows, Moments, Response, StreamedRows
from clustersift.selection.ridge.groups import with_groups
from clustersift.selection.ridge.interactions import find_pairs
from clustersift.selection.ridge.scatter import RidgeScatter
from clustersift.selection.search import Candidates, Picks, forward_search

LEAST_RIDGE = 1e-4
MOST_RIDGE = 1.25


class Plan(NamedTuple):
    """What a search is asked to do."""

    candidates: Candidates
    ridge: float
    interactions: bool = False
    merit: Array | None = None


class Search(NamedTuple):
    """A finished search."""

    picks: Picks
    criterion: RidgeScatter

    def selection(self, count: int) -> Selection:
        """Give the first picks with their groups."""
        criterion = self.criterion
        n_copies = int(np.count_nonzero(np.diff([0, *criterion.n_taken_at[:count]]) == 0))
        picks = self.picks.first(count)
        return with_groups(picks, criterion.moments, criterion.candidates, n_copies)


def ridge_for(asked: float | str, n_rows: int, candidates: Candidates) -> float:
    """Resolve "auto": more columns for each row offer more combinations that fit by chance."""
    if asked != "auto":
        return float(asked)
    return min((2 * np.count_nonzero(candidates.usable) / n_rows) ** 2, MOST_RIDGE)


def search_held(rows: HeldRows, plan: Plan, count: int) -> Search:
    """Search rows in memory, and once more if products of columns turn out to matter."""
    criterion = _criterion(Moments(rows), plan, rows.terms.pairs)
    picks = forward_search(criterion, plan.candidates, count)
    if plan.interactions and len(pairs := find_pairs(rows, criterion, picks.gains.min())):
        moments = Moments(rows.with_products(pairs, criterion.moments.mean))
        products = range(len(plan.candidates.source_of), len(moments.mean))
        moments.fetch(sorted({*criterion.taken, *pairs.ravel().tolist(), *products}))
        criterion = _criterion(moments, plan, pairs)
        picks = forward_search(criterion, plan.candidates, count)
    return Search(picks, criterion)


def search_all(
    rows: Rows,
    y: PerRow | None,
    space: Space,
    response: Response,
    plan: Plan,
    trial: Search,
    count: int,
) -> Search:
    """Repeat a search on all rows. The trial on a sample says which correlations to fetch first."""
    pairs, centres = trial.criterion.pairs, trial.criterion.moments.mean
    moments = Moments(StreamedRows(rows, y, space, response, pairs, centres))
    criterion = _criterion(moments, plan, pairs)
    criterion.expect(trial.picks.sources.tolist())
    return Search(forward_search(criterion, plan.candidates, count), criterion)


def _criterion(moments: Moments, plan: Plan, pairs: Array) -> RidgeScatter:
    return RidgeScatter(moments, plan.candidates, max(plan.ridge, LEAST_RIDGE), pairs, plan.merit)


def explained_shares(search: Search, test: HeldRows) -> Array:
    """Give the held-out R² of the search's own ridge regression after each pick."""
    criterion = search.criterion
    test = test.with_products(criterion.pairs, criterion.moments.mean)
    directions, loadings, left = criterion.fitted_parts(test)
    weights = test.weights / test.weights.sum()
    errors = [weights @ np.square(left).sum(axis=1)]
    for direction, loading in zip(directions.T, loadings, strict=True):
        left -= direction[:, None] * loading
        errors.append(weights @ np.square(left).sum(axis=1))
    return 1 - np.array(errors)[criterion.n_taken_at]
