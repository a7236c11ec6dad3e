"""What both selectors share: the request, the fitted attributes, and `transform`."""

import warnings
from numbers import Integral, Real
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from clustersift.engine.arrays import Array, Block, MatrixLike, Names, PerRow, is_lazy
from clustersift.engine.inputs import column_names, new_rows, refuse_bad_values
from clustersift.engine.parameters import check_real, check_whole
from clustersift.engine.rows import Rows
from clustersift.engine.sampling import affordable_rows
from clustersift.errors import InputError
from clustersift.selection.search import Candidates, Picks

FEWEST_ROWS = 2000  # unless that many would be eight samples' worth of cells
NEVER_DENSE = 2**29  # cells; a sparse matrix this large has no dense twin to agree with


Columns: TypeAlias = ArrayLike | None  # names, numbers or a mask


class Selection(NamedTuple):
    """The picks, and for each the sources that it stands for, itself first."""

    picks: Picks
    groups: list[Array]
    n_copies: int = 0  # picks that repeat an earlier one, for want of anything else


class Selector(SelectorMixin, BaseEstimator):
    """A selector that picks columns one after another."""

    def transform(self, X: MatrixLike) -> PerRow:
        """Keep the picked columns, in the table's own order. Dask input stays lazy."""
        if not (is_lazy(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "biuf")):
            return super().transform(X)
        rows, kept = new_rows(self, X), self.get_support(indices=True)
        if is_lazy(X):
            return X.iloc[:, kept.tolist()] if hasattr(X, "columns") else X[:, kept.tolist()]
        # Block by block, the check and the copy share one read of the rows.
        reduced = np.empty((rows.n_rows, len(kept)), X.dtype)
        checked = not get_tags(self).input_tags.allow_nan
        rows.summarise(_keep_columns, kept, checked, column_names(self), aligned=(X, reduced))
        return reduced

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _get_support_mask(self) -> Array:
        check_is_fitted(self, "selected_")
        mask = np.zeros(self.n_features_in_, bool)
        mask[self.selected_] = True
        return mask

    def _check_request(self) -> None:
        asked = self.n_features_to_select
        if not (_is_fraction(asked) and 0 < asked <= 1):
            try:
                check_whole("n_features_to_select", asked, 1, also=["auto"])
            except ValueError:
                raise InputError(
                    "n_features_to_select must be a whole number of at least 1, a fraction above "
                    f"0 and up to 1.0, or 'auto'; got {asked!r}."
                ) from None
        check_whole("max_features", self.max_features, 1)
        check_real("ridge", self.ridge, 0, also=["auto"])
        check_whole("sample_size", self.sample_size, 10, also=["auto", None])

    def _candidates(
        self, varies: Array, n_rows: int, column_sources: ArrayLike | None
    ) -> Candidates:
        source_of = _checked_sources(column_sources, len(varies))
        forced = source_of[self._positions("include")]
        excluded = source_of[self._positions("exclude")]
        usable = varies & ~np.isin(source_of, excluded) if len(excluded) else varies
        candidates = Candidates(source_of, usable, tuple(dict.fromkeys(forced.tolist())))
        if candidates.count == 0:
            raise InputError(
                f"No column can be picked: each is constant (n_samples={n_rows}) or excluded."
            )
        for column, source in zip(self._positions("include"), forced, strict=True):
            if not candidates.widths[source]:
                names = column_names(self)
                raise InputError(
                    f"include names column {column if names is None else names[column]!r}, which "
                    "is constant or also excluded. Take it out of include."
                )
        return candidates

    def _count(self, candidates: Candidates) -> int | None:
        """Give the number of picks asked for, or None for "auto"."""
        asked, n_forced = self.n_features_to_select, len(candidates.forced)
        if asked == "auto":
            return None
        if _is_fraction(asked):
            share = int(asked * len(candidates.widths) + 1e-9)
            return min(max(share, n_forced, 1), candidates.count)
        if asked > candidates.count:
            raise InputError(
                f"n_features_to_select={asked} is more than the {candidates.count} usable columns "
                f"(n_features={len(candidates.widths)}, less the constant and excluded ones). "
                "Ask for fewer."
            )
        if asked < n_forced:
            raise InputError(
                f"include names {n_forced} columns, but n_features_to_select is only {asked}."
            )
        return int(asked)

    def _sample_size(self, rows: Rows, most: int) -> int:
        """Turn the `sample_size` parameter into a number of rows."""
        if self.sample_size is None and rows.in_memory:
            return rows.n_rows
        if self.sample_size not in (None, "auto"):
            return int(self.sample_size)
        is_huge_and_sparse = rows.is_sparse and rows.n_rows * rows.n_columns > NEVER_DENSE
        width = -(-rows.n_columns // (16 if is_huge_and_sparse else 1))
        return affordable_rows(most, width, affordable_rows(FEWEST_ROWS, -(-width // 8), 500))

    def _most(self, candidates: Candidates) -> int:
        """Give the largest size that "auto" tries."""
        return min(max(self.max_features, len(candidates.forced)), candidates.count)

    def _store(self, selection: Selection, candidates: Candidates) -> None:
        self.selected_sources_, self.scores_ = selection.picks
        self.selected_ = self.selected_sources_.copy()
        if not candidates.are_columns:
            members = [np.flatnonzero(candidates.source_of == s) for s in self.selected_sources_]
            self.selected_ = np.concatenate(members)
        self.score_path_ = np.cumsum(self.scores_)
        self.groups_ = selection.groups
        self.n_features_to_select_ = len(self.scores_)
        if selection.n_copies:
            warnings.warn(
                f"{selection.n_copies} of the {len(self.scores_)} picks are copies of earlier "
                "picks, and add nothing. Ask for fewer columns.",
                stacklevel=4,
            )

    def _positions(self, parameter: str) -> list[int]:
        """Turn the names, numbers or mask in `include` or `exclude` into column numbers."""
        given, names = getattr(self, parameter), column_names(self)
        if given is None:
            return []
        if np.asarray(given).dtype == bool and np.shape(given) == (self.n_features_in_,):
            return np.flatnonzero(given).tolist()
        position_of = {} if names is None else {name: j for j, name in enumerate(names)}
        positions = []
        columns = np.array([given] if isinstance(given, (str, Integral)) else list(given), object)
        for column in columns:
            is_number = isinstance(column, Integral) and not isinstance(column, bool)
            if not (0 <= column < self.n_features_in_ if is_number else column in position_of):
                raise InputError(
                    f"{parameter} names column {column!r}, which X does not have. Give a frame's "
                    f"column names, or numbers from 0 to {self.n_features_in_ - 1}."
                )
            positions.append(int(column) if is_number else position_of[column])
        return positions


def refuse_weightless(weights: Array) -> None:
    """Check that some of the sampled rows have weight."""
    if not weights.any():
        raise InputError("Every sampled row has weight 0. Drop the rows of weight 0 first.")


def _keep_columns(
    block: Block, given: Array, out: Array, kept: Array, checked: bool, names: Names
) -> int:
    if checked:
        refuse_bad_values(block, names)
    out[:] = given[:, kept]
    return len(block)


def _is_fraction(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, Integral)


def _checked_sources(column_sources: ArrayLike | None, n_columns: int) -> Array:
    if column_sources is None:
        return np.arange(n_columns)
    sources = np.asarray(column_sources)
    if sources.shape != (n_columns,) or sources.dtype.kind not in "iu" or sources.min() < 0:
        raise InputError(
            f"column_sources must hold a whole number from 0 for each of the {n_columns} columns."
        )
    return sources.astype(np.intp)
