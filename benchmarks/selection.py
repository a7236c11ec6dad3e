"""Feature selection

Both selectors with their defaults, beside the peers: answers, speed, memory and growth.
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.harness.datasets import Data, Labelled, z_scores
from benchmarks.harness.figures import Figure, geometric_mean
from benchmarks.harness.timing import footprint, race, timed
from clustersift import SeparabilitySelector, StructureSelector

SELECTORS = (SeparabilitySelector, StructureSelector)
MB = 10**6


def measure_supervised_accuracy(data: Data):
    """Supervised selection: answers"""
    methods = {"ours": _separability, "fastcan": _fastcan, "F-test": _f_test}
    detail = [
        {"set": table.name}
        | {name: _supervised(table.z_scored(), f) for name, f in methods.items()}
        for table in data.sets("wide")
    ]
    yield _mean_figure(
        "Supervised selection, accuracy",
        detail,
        at_least=0.795,
        method="wide sets, z-scored; 4 folds with selection inside; 10 and 30 columns; "
        "logistic regression and 5 neighbours",
    )


def measure_unsupervised_accuracy(data: Data):
    """Unsupervised selection: answers"""
    method = "50 columns picked from the raw values, then z-scored; 4-fold accuracy of 3 neighbours"
    wide = [_unsupervised(table) for table in data.sets("wide")]
    yield _mean_figure("Unsupervised selection, accuracy", wide, at_least=0.755, method=method)
    for table in data.sets("singlecell"):
        scores = _unsupervised(table)
        yield Figure(
            f"Unsupervised selection on single cells ({table.name}), accuracy",
            scores["ours"],
            f"top variance {scores['top variance']:.3f}",
            at_least=scores["top variance"],
            method=method,
        )


def measure_decoys(data: Data):
    """Unsupervised selection: decoys"""
    detail = []
    for table in data.sets("tables"):
        n_real, X = table.X.shape[1], table.at_most(2000).with_decoys().X
        picks = StructureSelector(n_real // 2).fit(X).selected_
        detail.append(
            {"set": table.name, "ours": np.mean(picks < n_real), "random": n_real / X.shape[1]}
        )
    yield _mean_figure(
        "Unsupervised picks that are real columns",
        detail,
        at_least=0.98,
        method="tables with shuffled copies of their d columns; d/2 picks",
    )


def measure_speed_beside_fastcan(data: Data):
    """Supervised selection: speed beside fastcan"""
    tables = [*data.sets("wide"), _generated(20_000, 100), _generated(3000, 800)]
    yield _speed("SeparabilitySelector(30)", _separability, "fastcan", _fastcan, tables, 15)


def measure_speed_beside_mrmr(data: Data):
    """Supervised selection: speed beside mRMR"""
    tables = [table for table in data.sets("wide") if table.X.shape[1] <= 3000]
    tables += [_generated(20_000, 100), _generated(3000, 800), _generated(500, 200)]
    yield _speed("SeparabilitySelector(30)", _separability, "mrmr-selection", _mrmr, tables, 200)


def measure_speed_beside_mcfs(data: Data):
    """Unsupervised selection: speed beside MCFS"""
    wide = [table for table in data.sets("wide") if table.X.size >= 3000 * 800]
    shapes = [(3000, 800), (3000, 1500), (3000, 3000), (3500, 800)]
    tables = [*wide, *(_generated(*shape) for shape in shapes)]
    yield _speed("StructureSelector(50)", _structure, "MCFS", _mcfs, tables, 5)


def measure_tall(data: Data):
    """Selection: a million rows"""
    yield from _scale((100_000, 100), (1_000_000, 100))


def measure_wide(data: Data):
    """Selection: 200,000 columns"""
    yield from _scale((500, 20_000), (500, 200_000))


def _separability(X, y):
    return SeparabilitySelector(30, target_type="classes").fit(X, y).selected_


def _structure(X, y):
    return StructureSelector(50).fit(X).selected_


def _fastcan(X, y):
    from fastcan import FastCan

    indicators = y[:, None] == np.unique(y)[1:]
    return FastCan(30, verbose=0).fit(X, indicators.astype(float)).indices_


def _f_test(X, y):
    return np.argsort(-np.nan_to_num(f_classif(X, y)[0]))[:30]


def _mrmr(X, y):
    from mrmr import mrmr_classif

    return np.array(mrmr_classif(pd.DataFrame(X), pd.Series(y), 30, show_progress=False))


def _mcfs(X, y):
    from skfeature.function.sparse_learning_based.MCFS import mcfs

    return mcfs(X.copy(), n_selected_features=50, mode="index", n_clusters=len(np.unique(y)))[:50]


def _folds(y):
    return StratifiedKFold(4, shuffle=True, random_state=0).split(y, y)


def _accuracy(model, X, y, train, test):
    return model.fit(X[train], y[train]).score(X[test], y[test])


def _supervised(table, pick):
    X, y, scores = table.X, table.y, []
    with warnings.catch_warnings(action="ignore"):  # tiny classes, and columns constant in a fold
        for train, test in _folds(y):
            picks = pick(X[train], y[train])
            for model in (LogisticRegression(max_iter=500), KNeighborsClassifier(5)):
                scores += [_accuracy(model, X[:, picks[:n]], y, train, test) for n in (10, 30)]
    return np.mean(scores)


def _neighbours_accuracy(table, picks):
    X = z_scores(table.X[:, picks])
    with warnings.catch_warnings(action="ignore"):  # tiny classes
        folds = list(_folds(table.y))
    return np.mean([_accuracy(KNeighborsClassifier(3), X, table.y, *fold) for fold in folds])


def _unsupervised(table):
    picks = {
        "ours": _structure(table.X, None),
        "random": np.random.default_rng(0).permutation(table.X.shape[1])[:50],
        "top variance": np.argsort(-table.X.var(axis=0))[:50],
    }
    return {"set": table.name} | {name: _neighbours_accuracy(table, p) for name, p in picks.items()}


def _mean_figure(what, detail, **options):
    means = pd.DataFrame(detail).set_index("set").mean()
    peers = ", ".join(f"{name} {value:.3f}" for name, value in means.drop("ours").items())
    return Figure(what, means["ours"], peers, detail=detail, **options)


def _speed(name, ours, peer_name, peer, tables, target):
    detail = []
    for table in tables:
        X, y = z_scores(table.X), table.y
        with warnings.catch_warnings(action="ignore"):
            result = race(partial(ours, X, y), partial(peer, X, y))
        detail.append(
            {
                "set": table.name,
                "ours, s": result.ours.seconds,
                "peer, s": result.peer.seconds,
                "ratio": result.speedup,
                "our accuracy": _neighbours_accuracy(table.at_most(2000), result.ours.result),
                "peer's accuracy": _neighbours_accuracy(table.at_most(2000), result.peer.result),
            }
        )
    return Figure(
        f"{name}, speed beside {peer_name}",
        geometric_mean(row["ratio"] for row in detail),
        at_least=target,
        form="{:.1f}x",
        method="geometric mean; accuracy is that of 3 neighbours on the timed picks",
        detail=detail,
    )


def _generated(n_rows, n_columns):
    X, y = make_classification(
        n_rows, n_columns, n_informative=12, n_redundant=30, n_classes=5, random_state=0
    )
    return Labelled(f"generated {n_rows:,} by {n_columns:,}", X, y)


def _dense_groups(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((n_rows, n_columns)), rng.integers(5, size=n_rows)
    for j in range(0, n_columns, 20):
        X[:, j] += rng.normal(size=5)[y]
    return X, y


def _fit(kind, table):
    return kind(30).fit(*table).selected_


def _warmed(kind, make, *shape):
    kind(30, sample_size=200).fit(*make(400, 500))
    return make(*shape)


def _scale(small, large):
    size = f"{large[0]:,} by {large[1]:,}"
    for kind in SELECTORS:
        cost = footprint(partial(_warmed, kind, _dense_groups, *large), partial(_fit, kind))
        tenth, whole = (
            timed(partial(_fit, kind, _dense_groups(*shape))).seconds for shape in (small, large)
        )
        yield Figure(
            f"{kind.__name__}(30), {size}, working memory",
            cost.working_bytes / MB,
            at_most=2 * 8 * large[0] * large[1] / MB + 300,
            form="{:,.0f} MB",
            method="the bound is twice the input plus 300 MB",
        )
        yield Figure(
            f"{kind.__name__}(30), {size}, time beside a tenth of the table",
            whole / tenth,
            at_most=13,
            form="{:.1f}x",
            method=f"{whole:.2f} s against {tenth:.2f} s",
        )
