"""Feature selection

Both selectors with their defaults, beside the peers: answers, speed, memory and growth.
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification, make_friedman1
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, r2_score
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier, kneighbors_graph

from benchmarks.harness.datasets import Data, Labelled, z_scores
from benchmarks.harness.figures import Figure, geometric_mean
from benchmarks.harness.timing import footprint, race, timed
from clustersift import SeparabilitySelector, StructureSelector, TablePreparer, select_columns
from clustersift.engine.threads import thread_count

SELECTORS = (SeparabilitySelector, StructureSelector)
MB = 10**6
TALL_ORDERS = 4


def measure_supervised_accuracy(data: Data):
    """Supervised selection: answers"""
    methods = {"ours": _separability, "fastcan": _fastcan, "mRMR": _mrmr, "F-test": _f_test}
    detail = [
        {"set": table.name}
        | {name: supervised_accuracy(table.z_scored(), f) for name, f in methods.items()}
        for table in data.sets("wide")
    ]
    yield _mean_figure(
        "Supervised selection, accuracy",
        detail,
        at_least=0.82,
        method="wide sets, z-scored; 4 folds with selection inside; 10 and 30 columns; "
        "logistic regression and 5 neighbours",
    )


def measure_tall_answers(data: Data):
    """Supervised selection: tall tables"""
    found = pd.DataFrame(
        {"set": name} | _tall(table.sample(frac=1, random_state=seed) if seed else table)
        for name, table in _tall_sets(data)
        for seed in range(TALL_ORDERS)
    )
    means = found.groupby("set").mean().reset_index()
    method = (
        "tall sets through select_columns, on 70% of the rows; LightGBM's balanced accuracy or R² "
        f"on the rest; {TALL_ORDERS} orders of the rows, the file's own first"
    )
    yield _mean_figure(
        "Supervised selection on tall tables, score",
        means[["set", "ours", "LightGBM's top"]].to_dict("records"),
        at_least=means["LightGBM's top"].mean() + 0.015,
        method=f"{method}; 4 and min(8, d/2) columns; LightGBM's top columns are by gain",
    )
    yield Figure(
        'The largest loss of "auto" beside all columns',
        means["loss"].max(),
        at_most=0.03,
        method=method,
        detail=means[["set", "loss", "kept"]].to_dict("records"),
    )
    yield Figure('The share of the columns that "auto" keeps', means["kept"].mean(), at_most=0.5)


def measure_speed_beside_lightgbm(data: Data):
    """Supervised selection: speed beside LightGBM"""
    detail = []
    for name, table in _tall_sets(data):
        (X, y), preparer = _typed(table), TablePreparer().fit(table.drop(columns="y"))
        matrix, recipe = preparer.transform(table), preparer.recipe_
        selector = SeparabilitySelector(min(30, len(recipe.names)), target_type=_kind(y))
        ours = partial(selector.fit, matrix, y, column_sources=recipe.sources)
        with warnings.catch_warnings(action="ignore"):  # copies among the picks
            result = race(ours, partial(_lightgbm(y).fit, X, y))
        detail.append({"set": name, "ours, s": result.ours.seconds, "ratio": result.speedup})
    yield Figure(
        "SeparabilitySelector(30), speed beside one LightGBM fit",
        geometric_mean(row["ratio"] for row in detail),
        at_least=5,
        form="{:.1f}x",
        method="geometric mean over the tall sets, each side on its own prepared input",
        detail=detail,
    )


def measure_categories(data: Data):
    """Supervised selection: many categories"""
    few, many = (timed(partial(select_columns, _categories(n), "y")).seconds for n in (10, 100))
    what = "select_columns, 10,000 rows with 100 categories of 50 values"
    yield Figure(f"{what}, time", many, at_most=9.9, form="{:.1f} s")
    yield Figure(f"{what}, time beside 10 categories", many / few, at_most=13, form="{:.1f}x")


def measure_unsupervised_accuracy(data: Data):
    """Unsupervised selection: answers"""
    method = (
        "50 columns picked from the raw values, then z-scored; 4-fold accuracy of 3 neighbours; "
        "three seeds"
    )
    wide = [_unsupervised(table) for table in data.sets("wide")]
    yield _mean_figure("Unsupervised selection, accuracy", wide, at_least=0.805, method=method)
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
    tables = list(data.sets("wide"))
    long = [table for table in tables if len(table.X) >= 1000]
    for which, some in (("1,000 rows and more", long), ("every wide set", tables)):
        yield _speed(f"StructureSelector(50), {which}", _structure, "MCFS", _mcfs, some, 15)


def measure_tall(data: Data):
    """Selection: a million rows"""
    yield from _scale((100_000, 100), (1_000_000, 100))


def measure_wide(data: Data):
    """Selection: 200,000 columns"""
    yield from _scale((500, 20_000), (500, 200_000))


def _separability(X, y):
    return SeparabilitySelector(30, target_type="classes").fit(X, y).selected_


def _structure(X, y, seed=0):
    return StructureSelector(50, random_state=seed).fit(X).selected_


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


def _laplacian_score(X):
    """Rank columns by how little they vary between 5 neighbours, with heat-kernel weights."""
    links = kneighbors_graph(X, 5, mode="distance")
    links.data = np.exp(-((links.data / links.data.mean()) ** 2))
    links = links.maximum(links.T)
    degrees = np.asarray(links.sum(axis=1)).ravel()
    centred = X - degrees @ X / degrees.sum()
    smooth, spread = (centred * (links @ centred)).sum(axis=0), degrees @ centred**2
    return np.argsort(-smooth / np.where(np.ptp(X, axis=0) > 0, spread, np.inf))[:50]


def _tall_sets(data):
    if data.folder is not None:
        return [(path.stem, pd.read_parquet(path)) for path in data.files("tall")]
    X, y = make_friedman1(4000, 16, noise=1, random_state=0)
    amounts = pd.DataFrame(X).add_prefix("x").assign(y=y)
    X, y = make_classification(4000, 20, n_informative=5, n_redundant=4, random_state=0)
    return [("friedman", amounts), ("classes", pd.DataFrame(X).add_prefix("x").assign(y=y))]


def _kind(y):
    return "number" if y.dtype.kind == "f" else "classes"


def _typed(table):
    X = table.drop(columns="y")
    return X.astype({name: "category" for name in X if X[name].dtype.kind == "O"}), table["y"]


def _lightgbm(y):
    from lightgbm import LGBMClassifier, LGBMRegressor

    options = {"importance_type": "gain", "verbose": -1, "n_jobs": thread_count(None)}
    if _kind(y) == "number":
        return LGBMRegressor(**options)
    return LGBMClassifier(class_weight="balanced", **options)


def _tall(table):
    (X, y), cut = _typed(table), int(0.7 * len(table))
    metric = r2_score if _kind(y) == "number" else balanced_accuracy_score

    def score(names):
        kept = X[[name for name in X if name in names]]
        return metric(y[cut:], _lightgbm(y).fit(kept[:cut], y[:cut]).predict(kept[cut:]))

    def picks(size):
        return select_columns(table[:cut], "y", size, target_type=_kind(y)).selected

    top = X.columns[np.argsort(-_lightgbm(y).fit(X[:cut], y[:cut]).feature_importances_)]
    sizes, auto = (4, min(8, X.shape[1] // 2)), picks("auto")
    with warnings.catch_warnings(action="ignore"):  # classes that the last rows lack
        return {
            "ours": np.mean([score(picks(size)) for size in sizes]),
            "LightGBM's top": np.mean([score(top[:size]) for size in sizes]),
            "loss": score(X.columns) - score(auto),
            "kept": len(auto) / X.shape[1],
        }


def _categories(n_columns):
    rng = np.random.default_rng(0)
    codes = rng.integers(50, size=(10_000, n_columns))
    y = sum(rng.normal(size=50)[codes[:, j]] for j in range(5)) + rng.normal(size=10_000)
    return pd.DataFrame(np.char.add("v", codes.astype(str))).add_prefix("c").assign(y=y)


def _folds(y):
    return StratifiedKFold(4, shuffle=True, random_state=0).split(y, y)


def _accuracy(model, X, y, train, test):
    return model.fit(X[train], y[train]).score(X[test], y[test])


def supervised_accuracy(table, pick):
    X, y, scores = table.X, table.y, []
    with warnings.catch_warnings(action="ignore"):  # tiny classes, and columns constant in a fold
        for train, test in _folds(y):
            picks = pick(X[train], y[train])
            by_size = picks.values() if isinstance(picks, dict) else (picks[:10], picks[:30])
            for model in (LogisticRegression(max_iter=500), KNeighborsClassifier(5)):
                scores += [_accuracy(model, X[:, each], y, train, test) for each in by_size]
    return np.mean(scores)


def neighbours_accuracy(table, picks):
    X = z_scores(table.X[:, picks])
    with warnings.catch_warnings(action="ignore"):  # tiny classes
        folds = list(_folds(table.y))
    return np.mean([_accuracy(KNeighborsClassifier(3), X, table.y, *fold) for fold in folds])


def _unsupervised(table):
    picks = {
        "random": np.random.default_rng(0).permutation(table.X.shape[1])[:50],
        "Laplacian score": _laplacian_score(table.X),
        "Laplacian score on z-scores": _laplacian_score(z_scores(table.X)),
        "top variance": np.argsort(-table.X.var(axis=0))[:50],
    }
    ours = np.mean([neighbours_accuracy(table, _structure(table.X, None, i)) for i in range(3)])
    peers = {name: neighbours_accuracy(table, each) for name, each in picks.items()}
    return {"set": table.name, "ours": ours} | peers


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
                "our accuracy": neighbours_accuracy(table.at_most(2000), result.ours.result),
                "peer's accuracy": neighbours_accuracy(table.at_most(2000), result.peer.result),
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
