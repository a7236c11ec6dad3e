"""How good each number of clusters is for a table."""

from collections.abc import Callable
from functools import cache, partial

from clustersift.choosing.tables.graph import MOST_COORDINATES
from clustersift.choosing.tables.judge import Judge
from clustersift.kernel.graph.choosing import LOOK_AHEAD, RESOLUTION, eigengap_score
from clustersift.kernel.graph.tuning import WidthTrial
from clustersift.measures.separation import apart_clusters
from clustersift.mixture.model import Mixture
from clustersift.mixture.search import Level

EVIDENCE_WEIGHTS = (0.12, 0.35)
THRIFT, HARDLY = 0.005, 0.1  # where hardly any rows stand apart, a few segments serve best
APART_BONUS = 0.03  # settles near ties, which the seed would decide
SHAPE_RATIO = 0.5
BLOB_MISFIT = 0.2  # in nats; a mixture that tiles a shape misses by more


def count_scores(judge: Judge, most: int, may_be_one: bool) -> dict[int, float]:
    """Score k from 2 up: by the mixtures, unless the graph shows shapes that they only tile.

    Beside far groups the other rows `may_be_one` cluster, if the likelihood asks for no more.
    """
    ahead = min(max(most + most // 2, LOOK_AHEAD), len(judge.graph.copies) // 2)
    graphs = judge.graphs if judge.can_cut(2) else []
    cuts = [graph.rough_cuts(ahead) for graph in graphs]
    path = judge.sample.path(most + 1, partial(_rough_mixture, judge, cuts[0] if cuts else {}))
    likeliest = max(path, key=lambda k: path[k].evidence)

    @cache
    def share_apart(k: int) -> float:
        return float(apart_clusters(judge.view, path[k].labels)[path[k].labels].mean())

    scores = _favouring_groups(_balanced_scores(judge, path, max(likeliest, 2)), share_apart)
    gaps = _shape_scores(judge, cuts) if cuts and judge.may_have_shapes else {}
    if gaps and not (_best(scores) == likeliest and _touch(judge, _best(gaps), likeliest)):
        scores = gaps
    best = _best(scores)
    # Where groups nest, the finer level wins if it is real throughout, and not a shape in tiles.
    if likeliest > best and share_apart(likeliest) == 1 and judge.winner(likeliest).cut is None:
        scores[likeliest] = scores.get(best, 0) + 0.01
    elif may_be_one and likeliest == 1 and (best not in path or share_apart(best) <= HARDLY):
        scores[1] = scores.get(best, 0) + 0.01
    return scores


def _rough_mixture(judge: Judge, cuts: dict[int, WidthTrial], n_clusters: int) -> Mixture:
    """Give the better of the mixtures that start from k-means and from the graph."""
    fits = [judge.sample.rough_fit(n_clusters)]
    if n_clusters not in cuts:
        return fits[0].mixture
    labels = cuts[n_clusters].spectrum.rough_labels(n_clusters)[judge.graph.places]
    fits.append(judge.sample.fit(labels))
    return fits[judge.merits(fits).argmax()].mixture


def _balanced_scores(judge: Judge, path: dict[int, Level], most: int) -> dict[int, float]:
    """Reward links kept inside, even sizes and evidence. Past `most`, a k can only come second."""
    gains = {k: level.evidence - path[1].evidence for k, level in path.items()}
    weight = judge.blend(EVIDENCE_WEIGHTS)
    whole = max(*gains.values(), 1e-9)
    scores = {
        k: judge.counting_graph.modularity(labels, RESOLUTION) + weight * max(gains[k] / whole, 0)
        for k, (labels, _) in path.items()
        if k > 1
    }
    ceiling = max((score for k, score in scores.items() if k <= most), default=1.0)
    return {k: min(score, ceiling - 0.01 * max(k - most, 0)) for k, score in scores.items()}


def _favouring_groups(
    scores: dict[int, float], share_apart: Callable[[int], float]
) -> dict[int, float]:
    """Prefer clusters that stand apart, and few of them in a continuum."""
    # In a single partition, a cluster may stand apart by chance.
    around_best = [k for k in scores if abs(k - _best(scores)) <= 1]
    if sum(map(share_apart, around_best)) <= HARDLY * len(around_best):
        scores = {k: score - THRIFT * (k - 2) ** 2 for k, score in scores.items()}
    within_reach = [k for k in scores if scores[k] + APART_BONUS > max(scores.values())]
    return scores | {k: scores[k] + APART_BONUS * share_apart(k) for k in within_reach}


def _shape_scores(judge: Judge, cuts: list[dict[int, WidthTrial]]) -> dict[int, float]:
    """Score each k by its eigengap, or none if the clearest gap shows no shapes."""
    trials = {
        k: max((each[k] for each in cuts), key=partial(eigengap_score, n_clusters=k))
        for k in cuts[0]
    }
    gaps = {k: eigengap_score(trial, k) for k, trial in trials.items()}
    if trials[clearest := _best(gaps)].gap_ratio > SHAPE_RATIO:
        return {}
    if judge.sample.space.width <= MOST_COORDINATES:
        return gaps
    winner = judge.winner(clearest)
    return gaps if winner.cut is not None and judge.apart(winner).all() else {}


def _touch(judge: Judge, n_pieces: int, n_clusters: int) -> bool:
    """Tell whether the graph's pieces are no shapes, but the mixture's clusters run together."""
    return (
        n_clusters > n_pieces
        and judge.winner(n_pieces).cut is None
        and judge.misfit(judge.winner(n_clusters).fit) < BLOB_MISFIT
    )


def _best(scores: dict[int, float]) -> int:
    return max(scores, key=scores.__getitem__, default=1)
