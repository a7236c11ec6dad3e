"""How good each number of clusters is for a table."""

from functools import partial

from clustersift.choosing.tables.graph import MOST_COORDINATES
from clustersift.choosing.tables.judge import Judge
from clustersift.engine.arrays import Array
from clustersift.kernel.graph.choosing import LOOK_AHEAD, RESOLUTION, eigengap_score
from clustersift.kernel.graph.tuning import WidthTrial
from clustersift.measures.separation import apart_clusters
from clustersift.mixture.model import Mixture
from clustersift.mixture.search import Level

EVIDENCE_WEIGHTS = (0.12, 0.35)
THRIFT, HARDLY = 0.005, 0.1  # where hardly any rows stand apart, a few segments serve best
N_LEADERS = 3  # in a single partition, a cluster may stand apart by chance
SHAPE_RATIO = 0.5


def count_scores(judge: Judge, most: int, may_be_one: bool) -> dict[int, float]:
    """Score k from 2 up: by the mixtures, unless the graph shows shapes that they only tile.

    Beside far groups the other rows `may_be_one` cluster, if the likelihood asks for no more.
    """
    ahead = min(max(most + most // 2, LOOK_AHEAD), len(judge.graph.copies) // 2)
    graphs = judge.graphs if judge.can_cut(2) else []
    cuts = [graph.rough_cuts(ahead) for graph in graphs]
    path = judge.sample.path(most + 1, partial(_rough_mixture, judge, cuts[0] if cuts else {}))
    likeliest = max(path, key=lambda k: path[k].evidence)
    scores = _balanced_scores(judge, path, max(likeliest, 2))
    leaders = sorted(scores, key=scores.__getitem__)[-N_LEADERS:]
    if sum(_share_apart(judge, path[k].labels) for k in leaders) <= HARDLY * len(leaders):
        scores = {k: score - THRIFT * (k - 2) ** 2 for k, score in scores.items()}
    if cuts and judge.may_have_shapes:
        ranked = {
            k: max((each[k] for each in cuts), key=partial(eigengap_score, n_clusters=k))
            for k in cuts[0]
        }
        gaps = {k: eigengap_score(trial, k) for k, trial in ranked.items()}
        clearest = max(gaps, key=gaps.__getitem__)
        if _shows_shapes(judge, clearest, ranked[clearest]):
            scores = gaps
    best = max(scores, key=scores.__getitem__, default=1)
    # Where groups nest, the finer level wins if it is real throughout.
    is_real = likeliest > best and apart_clusters(judge.view, path[likeliest].labels).all()
    if is_real and judge.winner(likeliest).cut is None:  # else the mixture only tiles a shape
        scores[likeliest] = max(scores.values()) + 0.01
    elif may_be_one and likeliest == 1 and _share_apart(judge, path[best].labels) <= HARDLY:
        scores[1] = max(scores.values(), default=0) + 0.01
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


def _shows_shapes(judge: Judge, n_clusters: int, trial: WidthTrial) -> bool:
    if trial.gap_ratio > SHAPE_RATIO:
        return False
    if judge.sample.space.width <= MOST_COORDINATES:
        return True
    winner = judge.winner(n_clusters)
    return winner.cut is not None and bool(judge.apart(winner).all())


def _share_apart(judge: Judge, labels: Array) -> float:
    return float(apart_clusters(judge.view, labels)[labels].mean())
