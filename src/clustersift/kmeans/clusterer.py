"""What every clusterer shares."""

import warnings
from typing import TypeVar

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning

from clustersift.engine.arrays import Array, MatrixLike, PerRow
from clustersift.engine.inputs import column_names, new_rows
from clustersift.engine.parameters import check_whole
from clustersift.engine.rows import Rows
from clustersift.engine.vectors import coded, label_counts
from clustersift.errors import EdgeWarning, InputError
from clustersift.kmeans.assigner import numbers_by_size
from clustersift.kmeans.labeller import Labeller
from clustersift.measures.moments import ColumnSummary, training_rows

Draft = TypeVar("Draft", bound=Labeller)


class Clusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """An estimator whose `fit` leaves an `assigner_` of plain arrays, which serves new rows."""

    def predict(self, X: MatrixLike) -> PerRow:
        """Give each row's cluster. The result is lazy if X is."""
        rows = new_rows(self, X)
        return self.assigner_.predict(rows, column_names(self))

    def _training_rows(self, X: MatrixLike, allow_nan: bool = False) -> tuple[Rows, ColumnSummary]:
        check_whole("n_clusters", self.n_clusters, 1, also=["auto"])
        check_whole("max_clusters", self.max_clusters, 1)
        check_whole("max_iter", getattr(self, "max_iter", 1), 1)
        rows, columns = training_rows(self, X, allow_nan)
        if self.n_clusters != "auto" and self.n_clusters > rows.n_rows:
            raise InputError(
                f"n_clusters={self.n_clusters} is more than the number of rows "
                f"(n_samples={rows.n_rows}). Ask for fewer clusters."
            )
        return rows, columns

    def _warn_of_shortfall(self, cause: str) -> None:
        """Warn if `fit` found fewer clusters than were asked for, or than may exist."""
        if self.choice_ is not None and self.choice_.at_edge:
            message = f"The best k is at the edge of the range, max_clusters={self.max_clusters}."
            warnings.warn(f"{message} A larger one may do better.", EdgeWarning, stacklevel=4)
        if self.n_clusters != "auto" and self.n_clusters_ < self.n_clusters:
            message = f"Found {self.n_clusters_} of the {self.n_clusters} clusters asked for"
            warnings.warn(f"{message}: {cause}.", ConvergenceWarning, stacklevel=4)


def numbered_by_size(
    draft: Draft, rows: Rows, weights: PerRow | None
) -> tuple[Draft, PerRow, Array]:
    """Drop clusters without rows, and number the rest. Also give the labels and the old numbers."""
    labels = draft.predict(rows)
    sizes = label_counts(labels, len(draft.numbers), weights)
    numbers = numbers_by_size(draft.centres, sizes)
    order = np.argsort(numbers)[: np.count_nonzero(sizes)]
    final = draft.keeping(order)
    if len(order) < len(sizes):  # rows of weight 0 may have lost their cluster
        return final, final.predict(rows), order
    return final, coded(numbers.take, labels).astype(np.int32), order
