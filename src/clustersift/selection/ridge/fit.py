"""The default search: on the rows in memory, then on all rows if there are more."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.engine.sampling import uniform_rows
from clustersift.selection.base import Selection
from clustersift.selection.ridge.bends import find_bends
from clustersift.selection.ridge.correlations import HeldRows, Moments, StreamedRows
from clustersift.selection.ridge.groups import with_groups
from clustersift.selection.ridge.interactions import find_products
from clustersift.selection.ridge.residual import Residual
from clustersift.selection.ridge.scatter import RidgeScatter
from clustersift.selection.ridge.shapes import Shapes
from clustersift.selection.search import Candidates, Picks, forward_search

FEWEST_ROWS, PRODUCT_ROWS, BEND_ROWS = 60, 4000, 20_000  # for the tests of shapes
LITTLE = 0.3  # of one direction of the response, explained by straight lines
FEWEST_WIDE_ROWS = 100  # with fewer, no bend stands out among many columns
TALL = 8  # rows for each source, from which every pick may bend
LEAST_RIDGE = 1e-4
MOST_RIDGE = 1.25


class Plan(NamedTuple):
    """What a search is asked to do."""

    candidates: Candidates
    ridge: float
    interactions: bool = False
    merit: Array | None = None
    barred: tuple[int, ...] = ()


class Search(NamedTuple):
    """A finished search."""

    picks: Picks
    criterion: RidgeScatter

    def selection(self, count: int) -> Selection:
        """Give the first picks with their groups."""
        criterion = self.criterion
        n_copies = sum(step.terms.start == step.terms.stop for step in criterion.steps[:count])
        picks = self.picks.first(count)
        return with_groups(picks, criterion.moments, criterion.candidates, n_copies)


def ridge_for(asked: float | str, n_rows: int, candidates: Candidates) -> float:
    """Resolve "auto": more columns for each row offer more combinations that fit by chance."""
    if asked != "auto":
        return float(asked)
    return min((2 * np.count_nonzero(candidates.usable) / n_rows) ** 2, MOST_RIDGE)


def search_held(rows: HeldRows, plan: Plan, count: int, may_stop: bool = False) -> Search:
    """Search rows in memory, and once more if bends or pairs of columns turn out to matter."""
    search = _search(_criterion(Moments(rows), plan, Shapes()), count, may_stop)
    if plan.interactions and (shapes := _find_shapes(rows, search)):
        moments = Moments(rows.with_shapes(shapes))
        if plan.candidates.are_columns:
            shaped = range(len(plan.candidates.source_of), len(moments.mean))
            likely = {
                *search.criterion.taken,
                *shapes.bent.tolist(),
                *shapes.pairs.ravel().tolist(),
            }
            moments.fetch(sorted({*likely, *shaped}))
        search = _search(_criterion(moments, plan, shapes), count, may_stop)
    return search


def search_again(search: Search, plan: Plan, count: int) -> Search:
    """Search the same rows and terms by another plan."""
    return _search(_criterion(search.criterion.moments, plan, search.criterion.shapes), count)


def search_all(rows: StreamedRows, plan: Plan, trial: Search, count: int) -> Search:
    """Repeat a search on all rows. The trial on a sample says which correlations to fetch first."""
    shapes = trial.criterion.shapes
    criterion = _criterion(Moments(replace(rows, shapes=shapes)), plan, shapes)
    criterion.expect(trial.picks.sources.tolist())
    return _search(criterion, count)


def explained_shares(search: Search, test: HeldRows) -> Array:
    """Give the held-out R² of the search's own ridge regression after each pick."""
    criterion = search.criterion
    directions, loadings, left = criterion.fitted_parts(test.with_shapes(criterion.shapes))
    weights, errors = test.weights / max(test.weights.sum(), 1e-300), []
    for step in criterion.steps:
        left -= directions[:, step.terms] @ loadings[step.terms]
        errors.append(weights @ np.square(left).sum(axis=1))
    return 1 - np.array(errors) if weights.any() else np.full(len(errors), np.nan)


def _criterion(moments: Moments, plan: Plan, shapes: Shapes) -> RidgeScatter:
    ridge = max(plan.ridge, LEAST_RIDGE)
    return RidgeScatter(moments, plan.candidates, ridge, shapes, plan.merit, plan.barred)


def _search(criterion: RidgeScatter, count: int, may_stop: bool = False) -> Search:
    until = criterion.is_spent if may_stop else None
    return Search(forward_search(criterion, criterion.candidates, count, until), criterion)


def _find_shapes(rows: HeldRows, search: Search) -> Shapes:
    """Spend further terms where the rows allow: on a wide table, only if lines explain little."""
    fitted, candidates = search.criterion, search.criterion.candidates
    n_rows, n_columns = rows.terms.columns.shape
    sure = sum(step.gain for step in fitted.steps if step.beats_chance)
    sure *= len(fitted.cross)
    is_tall, may_pair = n_rows >= TALL * candidates.count, n_rows >= n_columns / 4
    may_bend = is_tall or (sure < LITTLE and n_rows >= FEWEST_WIDE_ROWS)
    if n_rows < FEWEST_ROWS or not (may_bend or may_pair):
        return Shapes()

    def residual_of(most: int) -> Residual:
        return Residual(rows if n_rows <= most else rows.part(uniform_rows(n_rows, most)), fitted)

    residual, products = residual_of(BEND_ROWS), []
    if not residual.usable.any():
        return Shapes()
    if may_pair:
        some = residual if n_rows <= 2 * PRODUCT_ROWS else residual_of(PRODUCT_ROWS)
        products = find_products(some, search.picks.gains.min(), sure < LITTLE)
    if not may_bend:
        return Shapes(products=products)
    single = [step for step in fitted.steps if step.source not in candidates.wide]
    picked = [candidates.columns(step.source)[0] for step in single]
    if is_tall:
        bends, grids = find_bends(residual, picked)
        return Shapes(bends, products, grids)
    # With few rows, terms go only to columns that would otherwise be missed.
    residual.usable[[j for j, step in zip(picked, single, strict=True) if step.beats_chance]] = (
        False
    )
    return Shapes(find_bends(residual, [], with_grids=False)[0], products)
