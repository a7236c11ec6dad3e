"""The default's automatic size: the picks that beat chance, unless validation says otherwise."""

from collections.abc import Callable

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.measures.validation.folds import Fold
from clustersift.measures.validation.scoring import SizeScores, spaced_sizes, validate
from clustersift.selection.ridge.correlations import HeldRows
from clustersift.selection.ridge.fit import (
    Plan,
    Search,
    explained_shares,
    search_again,
    search_held,
)
from clustersift.selection.ridge.residual import proven_picks

TRIFLE = 0.01  # of held-out R², for which no sure pick is dropped
THREADED_CELLS = 2**18  # below this, folds are too quick to gain from threads


def size_by_tests(
    rows: HeldRows, plan: Plan, most: int, folds: list[Fold]
) -> tuple[Search, Plan, SizeScores]:
    """Give the search at its size, the plan that repeats it, and each size's held-out R².

    The tests depend on no seed, and count a small gain that is sure. They are blind to many weak
    columns and misled by rows that repeat, so a size that validates clearly better overrules them.
    """
    is_tall = len(rows.weights) > plan.candidates.count
    search = search_held(rows, plan, most, may_stop=is_tall)
    least, length = max(len(plan.candidates.forced), 1), len(search.picks.sources)

    def score_sizes(fold: Fold) -> Array:
        found = search_held(rows.part(fold[0]), plan, length)
        return explained_shares(found, rows.part(fold[1]))[least - 1 :]

    folds = [fold for fold in folds if rows.weights[fold[0]].any()]
    n_threads = rows.terms.n_threads if np.prod(rows.terms.columns.shape) >= THREADED_CELLS else 1
    scores = validate(score_sizes, np.arange(least, length + 1), folds, n_threads)
    proven = proven_picks(rows, search.criterion)
    count = max(int(proven.sum()), least)
    if _is_overruled(scores, count - least):
        count = scores.smallest_good()
    elif proven.any():
        others = np.setdiff1d(np.arange(len(plan.candidates.widths)), search.picks.sources[proven])
        plan = plan._replace(barred=tuple(others.tolist()))
    return search_again(search, plan, count), plan, scores


def _is_overruled(scores: SizeScores, at: int) -> bool:
    """Tell whether a larger size scores an error better, or a smaller one both sizes' errors.

    One far row in one fold can spoil the mean of every larger size, but widens their errors too.
    """
    best = int(scores.scores.argmax())
    lead = scores.scores[best] - scores.scores[at] - TRIFLE
    return not scores.is_good[at] and (best > at or lead > scores.errors[[best, at]].sum())


def size_by_model(
    rows: HeldRows, plan: Plan, most: int, folds: list[Fold], score: Callable[[Array, Fold], float]
) -> SizeScores:
    """Score each size by the user's model. `score` takes a mask of columns, and a fold."""
    candidates = plan.candidates
    sizes = spaced_sizes(max(len(candidates.forced), 1), most)

    def score_sizes(fold: Fold) -> list[float]:
        sources = search_held(rows.part(fold[0]), plan, most).picks.sources
        return [score(np.isin(candidates.source_of, sources[:size]), fold) for size in sizes]

    return validate(score_sizes, sizes, folds, 1)
