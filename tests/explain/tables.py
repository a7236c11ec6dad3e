"""Small tables with known groups, and short ways to explain them."""

import numpy as np
import pandas as pd

from clustersift.explain.clusters.explanation import ClusterExplanation
from clustersift.explain.selection.explanation import SelectionExplanation
from clustersift.jobs.selecting.picking import pick_columns
from clustersift.kmeans.global_kmeans import GlobalKMeans
from clustersift.selection.separability.estimator import SeparabilitySelector
from clustersift.selection.structure.estimator import StructureSelector
from clustersift.tables.prepare.preparer import TablePreparer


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


def explain_clusters(table, n_clusters=3, method=GlobalKMeans, **options):
    matrix = TablePreparer().fit_transform(table) if isinstance(table, pd.DataFrame) else table
    model = method(n_clusters).fit(matrix)
    choice = model.choice_ if n_clusters == "auto" else None
    return ClusterExplanation(table, matrix, model.labels_, model, choice=choice, **options)


def explain_picks(table, target, count="auto", names=None, **options):
    selector = StructureSelector(count) if target is None else SeparabilitySelector(count)
    preparer = TablePreparer() if isinstance(table, pd.DataFrame) else None
    picks = pick_columns(table, target, selector, preparer, names)
    return SelectionExplanation(table, target, picks, names=names, target_name="y", **options)
