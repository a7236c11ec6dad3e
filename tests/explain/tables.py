"""Small tables with known groups, and short ways to explain them."""

import numpy as np
import pandas as pd
from scipy import sparse

from clustersift.engine.sampling import stratified_rows
from clustersift.explain.bins import ShownTable
from clustersift.explain.clusters.explanation import ClusterExplanation
from clustersift.jobs.clustering.checks import Checks
from clustersift.jobs.clustering.fitting import Fit
from clustersift.jobs.clustering.job import cluster_table
from clustersift.jobs.selecting.job import select_columns
from clustersift.kmeans.global_kmeans import GlobalKMeans
from clustersift.tables.columns import Column, Spelling
from clustersift.tables.read.matrices import as_matrix
from clustersift.tables.table import Matrix


def shoppers(sizes=(300, 200, 100), seed=0):
    """Three groups: one is rich, one is old, and one is young and has the basic plan."""
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(3), sizes)
    frame = pd.DataFrame(
        {
            "income": rng.normal(np.array([90_000, 30_000, 30_000])[group], 4_000).round(),
            "age (years)": rng.normal(np.array([45, 70, 20])[group], 2).round(1),
            "plan": np.where(group == 2, "basic", rng.choice(["plus", "gold"], len(group))),
            "noise": rng.uniform(size=len(group)),
        }
    )
    return frame, group


def with_names(table, names):
    if sparse.issparse(table):
        return as_matrix(table, names)
    return table if names is None else pd.DataFrame(table, columns=names)


def explain_clusters(table, n_clusters=3, method=GlobalKMeans, names=None):
    """Frames are prepared, and matrices are taken as they are."""
    scaling = "standard" if isinstance(table, pd.DataFrame) else "none"
    table = with_names(table, names)
    return cluster_table(table, n_clusters, method=method(), scaling=scaling).explanation


def explain_labels(frame, matrix, labels, model, sizes=None, n_rows=20_000):
    """Explain labels of our own choosing, with every column in the role that its type suggests."""
    sample = stratified_rows(labels, np.bincount(labels) if sizes is None else sizes, n_rows)
    roles = {name: "category" if frame[name].dtype.kind == "O" else "number" for name in frame}
    columns = [Column(name, role, "", Spelling()) for name, role in roles.items()]
    table, matrix = ShownTable(frame.iloc[sample.rows], columns), matrix[sample.rows]
    checks = Checks(
        Fit(model, model.assigner_, labels, np.arange(model.n_clusters_)), matrix, sample
    )
    return ClusterExplanation(sample, table, pd.DataFrame(), checks, None, "")


def explain_picks(table, target, count="auto", names=None, **options):
    table = with_names(table, names)
    if target is not None and isinstance(table, Matrix):
        table = as_matrix(table.values, table.names, pd.DataFrame({"y": target}))
    elif target is not None:
        table = pd.DataFrame(table).assign(y=np.asarray(target))
    return select_columns(table, None if target is None else "y", count, **options).explanation
