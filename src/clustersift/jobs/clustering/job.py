"""The clustering job: from a file to explained clusters."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import has_fit_parameter

from clustersift.engine.arrays import Seed
from clustersift.engine.parameters import check_real, check_whole
from clustersift.errors import InputError, option
from clustersift.jobs.clustering.empty import EmptyRows
from clustersift.jobs.clustering.fitting import Fitter
from clustersift.jobs.clustering.methods import estimator_for, prepare_for
from clustersift.jobs.clustering.naming import GivenNames, checked_names
from clustersift.jobs.clustering.result import ClusterResult, Job
from clustersift.jobs.clustering.wide import spared_roles
from clustersift.jobs.dataset import Dataset, TableLike, open_dataset
from clustersift.jobs.weighing import weights_of
from clustersift.tables.names import as_names, is_pattern, like
from clustersift.tables.prepare.surprises import empty_row_notes
from clustersift.tables.wording import counted


def cluster_table(
    table: TableLike,
    n_clusters: int | str | None = None,
    *,
    method: str | BaseEstimator = "auto",
    as_published: bool = False,
    max_clusters: int | None = None,
    min_size: float | None = None,
    space: str = "auto",
    use: Sequence[str] = (),
    describe: Sequence[str] | None = None,
    weight: str | None = None,
    names: GivenNames | None = None,
    ignore: Sequence[str] = (),
    roles: Mapping[str, str] | None = None,
    scaling: str | None = None,
    random_state: Seed = None,
    n_jobs: int | None = None,
    **reading: Any,
) -> ClusterResult:
    """Read a table, prepare it, and find the groups that its rows form.

    Parameters
    ----------
    table : path, frame, array, sparse matrix, AnnData or Dask collection
    n_clusters : int or "auto", optional
        "auto", the default, gives the most useful segments even where it finds no real groups. The
        result's `grouped` is then False.
    method : "auto", "mixture", "weighted", "kmeans", "kernel" or an estimator, default="auto"
        "auto" tries a mixture and a neighbour graph, and keeps the one that suits the rows. An
        estimator is copied. Its settings hold unless this call gives `n_clusters`,
        `max_clusters`, `random_state` or `n_jobs`.
    as_published : bool, default=False
        Follow the patent's procedure for "weighted", which "auto" then means, or for "kernel".
    max_clusters : int, optional
        The largest k that "auto" tries; 20 by default.
    min_size : float, optional
        The least share of the rows that a cluster may have, up to 0.5.
    space : "auto", "table", "vectors", "counts" or "words", default="auto"
        What the columns hold, for the method "auto". It is recognised from the values.
    use : sequence of column names or patterns such as "Mnt*", optional
        The columns to fit on; by default, all numbers and categories that are not described.
        A column of vectors, or a wide family of numbered columns, is used alone.
    describe : sequence of column names or patterns, optional
        Columns to profile by cluster; by default, the numbers and categories that `use` leaves
        out. Of AnnData, also columns of `obs`.
    weight : str, optional
        A column of survey weights, for the fit, the shares and the profiles.
    names : mapping of cluster number to name, or a list, optional
        Your own names for some or all clusters. The result's `named` gives them afterwards.
    ignore, roles
        As for `TablePreparer`.
    scaling : str, optional
        As for `TablePreparer`, for "weighted", "kmeans" and "kernel": "standard", or "none" with
        `as_published`. They take a sparse matrix as it is.
    random_state : int, optional
        0 by default.
    n_jobs : int, optional
    **reading
        Options of `read_table`, such as `sheet` or `layer`.
    """
    check_whole("n_clusters", n_clusters, 1, also=["auto", None])
    check_whole("max_clusters", max_clusters, 2, also=[None])
    check_real("min_size", min_size, 0, 0.5, also=[None])
    given = {
        "n_clusters": n_clusters,
        "max_clusters": max_clusters,
        "random_state": random_state,
        "n_jobs": n_jobs,
    }
    estimator = estimator_for(method, as_published)
    estimator.set_params(**{name: value for name, value in given.items() if value is not None})
    names = checked_names(
        names, None if isinstance(estimator.n_clusters, str) else estimator.n_clusters
    )
    if weight is not None and not has_fit_parameter(estimator, "sample_weight"):
        raise InputError(
            f"The method kernel cannot weigh rows. Leave out {option('weight')}, or take "
            f"{option('method', 'auto')}, which also finds shapes."
        )
    if method == "auto" and space != "table" and not (as_published or roles or reading):
        table = spared_roles(table)
    dataset = open_dataset(
        table,
        use=use,
        describe=describe,
        weight=weight,
        ignore=ignore,
        roles=roles,
        for_clustering=True,
        **reading,
    )
    weights = weights_of(dataset)
    scaling = scaling or ("none" if as_published else None)
    plan = prepare_for(estimator, dataset, space, scaling, as_names(use), describe)
    # Weights that add up to a population are no more evidence than the rows that carry them.
    relative = np.divide(weights.values, weights.mean) if weights else None
    matrix = plan.prepared.matrix
    if empty := EmptyRows.of(plan):
        matrix = empty.left_out_of(matrix)
        relative = None if relative is None else empty.left_out_of(relative)
        plan.notes.extend(empty_row_notes(len(empty.numbers)))
    fitter = Fitter(estimator, matrix, relative, min_size or 0)
    _check_count(estimator.n_clusters, fitter.rows.n_rows, min_size or 0)
    plan.notes.extend(weights.notes if weights else [])
    sets = _sets([*as_names(use), *as_names(describe)], plan.dataset)
    return ClusterResult(Job(plan, fitter, weights, sets, empty), fitter.first(), names)


def _sets(wanted: Sequence[str], dataset: Dataset) -> dict[str, list[str]]:
    """Give the columns of each pattern that says something of their names, as Mnt* does."""
    kept = [column.name for column in dataset.columns if column.used or column.described]
    patterns = [
        text for text in wanted if is_pattern(text) and text.strip("*?") and text not in kept
    ]
    return {pattern: like(pattern, kept) for pattern in patterns}


def _check_count(n_clusters: int | str, n_rows: int, min_size: float) -> None:
    if isinstance(n_clusters, str):
        return
    if n_clusters > n_rows:
        raise InputError(
            f"{n_clusters} clusters were asked for, but the table has only "
            f"{counted(n_rows, 'row')}. Ask for fewer."
        )
    if n_clusters * min_size > 1:
        raise InputError(
            f"{n_clusters} clusters cannot each hold {min_size:.0%} of the rows. "
            "Ask for fewer, or for a lower least size."
        )
