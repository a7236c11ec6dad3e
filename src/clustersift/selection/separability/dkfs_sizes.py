"""How patent CN106022385A chooses the length of its search and its number of clusters."""

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.engine.sampling import uniform_rows
from clustersift.measures.validation.folds import Fold
from clustersift.measures.validation.scoring import SizeScores, validate
from clustersift.selection.judging import ModelJudge
from clustersift.selection.separability.dkfs import ClassTable, Pruner, clustering_accuracy

JUDGED_ROWS = 5000  # on each side of a fold
SHORTEST = 4
MOST_COUNTS = 10


def validated_length(
    table: ClassTable, least: int, most: int, judge: ModelJudge, folds: list[Fold]
) -> int:
    """Try lengths that double from `least` to `most`, with the search redone in each fold."""
    least = min(max(least, SHORTEST), most)
    lengths = np.unique(np.minimum(least * 2 ** np.arange(int(most).bit_length()), most))
    if len(lengths) == 1:
        return most

    def score_lengths(fold: Fold) -> list[float]:
        sources = table.preselect(table.scatter(fold[0]), most)
        return [_score(table, sources[:length], judge, fold) for length in lengths]

    return validate(score_lengths, lengths, folds, 1).best()


def validated_counts(pruner: Pruner, judge: ModelJudge | None, folds: list[Fold]) -> SizeScores:
    """Score evenly spaced numbers of clusters: by a classifier or, with no judge, by clustering."""
    table, length = pruner.table, len(pruner.preselected)
    counts = np.linspace(2, max(int(length**0.5), 2), MOST_COUNTS).round().astype(int)
    counts = np.unique(counts.clip(max(len(pruner.forced), 1), length))
    kept = [pruner.keep(count).picks.sources for count in counts]
    if judge is not None:
        return validate(
            lambda fold: [_score(table, s, judge, fold) for s in kept], counts, folds, 1
        )
    rows = _thinned(np.arange(len(table.codes)))
    scores = [clustering_accuracy(table.scaled(s, rows), table.codes[rows]) for s in kept]
    return SizeScores(counts, np.array(scores), np.zeros(len(counts)))


def _score(table: ClassTable, sources: Array, judge: ModelJudge, fold: Fold) -> float:
    train, test = map(_thinned, fold)
    return judge.score(table.scaled(sources, train), table.scaled(sources, test), (train, test))


def _thinned(rows: Array) -> Array:
    return rows[uniform_rows(len(rows), JUDGED_ROWS)]
