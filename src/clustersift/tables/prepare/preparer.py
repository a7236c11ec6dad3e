"""The scikit-learn transformer from a mixed table to a numeric matrix."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from clustersift.engine.arrays import Array, MatrixLike, PerRow, is_lazy, made_plain
from clustersift.engine.frames import frame_rows
from clustersift.engine.parameters import check_choice
from clustersift.engine.threads import thread_count
from clustersift.errors import InputError, option
from clustersift.tables.columns import Column
from clustersift.tables.frames import is_frame, named_columns
from clustersift.tables.names import positions
from clustersift.tables.options import ReadOptions
from clustersift.tables.parse.meaning import understand
from clustersift.tables.prepare.fitting import fit_recipe
from clustersift.tables.wishes import Wishes
from clustersift.tables.wording import counted, listed


class TablePreparer(TransformerMixin, BaseEstimator):
    """Turn a table of numbers, categories and other columns into a matrix for distances.

    Identifiers, dates, free text and constant columns are set aside. A number column has its gaps
    filled with the median and a few wild values pulled in, gets a logarithm if it is non-negative
    with a skew above 2, and becomes z-scores. A category becomes 0/1 columns, which are not scaled.

    Parameters
    ----------
    roles : mapping of column name to role, optional
        Overrides: "number", "category", "date", "identifier", "text" or "ignored".
    ignore : sequence of column names
    scaling : {"standard", "unless_shared", "none"}
        "none" only fills gaps. "unless_shared" does the same if the columns evidently share one
        unit, as pixels or gene counts do; use it before selecting columns.
    encoding : {"indicators", "codes"}
        "codes" is for `GlobalMixture`: numbers stay as they are, a category becomes one column of
        codes, and a gap becomes NaN. `scaling` is then unused.
    guess_codes : bool
        Whether numbers such as -999 are taken as missing where they stand apart.
    columns : sequence of Column, optional
        Roles and spellings that are already settled, such as another preparer's `columns_`. With
        them, every fold of a table uses the same columns. `roles` and `ignore` are then unused.
    n_jobs : int, optional
        Threads; all usable cores by default.

    Attributes
    ----------
    columns_ : tuple of Column
        Every column, with its role and the reason for it.
    recipe_ : Recipe
        The frozen steps. `recipe_.sources` maps output columns to `recipe_.names`, and
        `recipe_.surprises(frame)` reports unseen categories.
    notes_ : tuple of str
        What was guessed and done.
    """

    def __init__(
        self,
        *,
        roles: Mapping[str, str] | None = None,
        ignore: Sequence[str] = (),
        scaling: str = "standard",
        encoding: str = "indicators",
        guess_codes: bool = True,
        columns: Sequence[Column] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.roles = roles
        self.ignore = ignore
        self.scaling = scaling
        self.encoding = encoding
        self.guess_codes = guess_codes
        self.columns = columns
        self.n_jobs = n_jobs

    def fit(self, X: MatrixLike, y: object = None) -> "TablePreparer":
        """Learn roles and steps from a frame or an array. A Dask frame is sampled."""
        check_choice("scaling", self.scaling, ["standard", "unless_shared", "none"])
        check_choice("encoding", self.encoding, ["indicators", "codes"])
        rows = frame_rows(self._checked(X))
        X, row_numbers = rows.sample, rows.sample.index.to_numpy() if rows.is_lazy else None
        cells = named_columns(X)
        if not cells or not X.shape[0]:
            raise InputError(f"The table is empty: its shape is {X.shape}.")
        self._names = list(cells)
        self._record_names(X)
        notes: list[str] = []
        if self.columns is None:
            wishes = Wishes(self.roles or {}, self.ignore)
            options = ReadOptions(guess_codes=self.guess_codes)
            cells, self.columns_, notes, doubts = understand(
                cells, wishes, options, None, row_numbers
            )
            notes += doubts
        else:
            self.columns_ = tuple(self.columns)
        used = [column for column in self.columns_ if column.used]
        if not used:
            raise InputError(_nothing_usable(self.columns_, X.shape[0]))
        found = positions([column.name for column in used], self._names)
        cells = {c.name: cells[self._names[j]] for c, j in zip(used, found, strict=True)}
        coded, n_threads = self.encoding == "codes", thread_count(self.n_jobs)
        self.recipe_, steps = fit_recipe(cells, used, self.scaling, coded, n_threads)
        self.notes_ = (*notes, *steps)
        return self

    def transform(self, X: MatrixLike) -> PerRow:
        """Give the matrix. A frame's columns are found by name, and an array's by position."""
        check_is_fitted(self)
        X = self._checked(X)
        if not is_frame(X):
            if X.shape[1] != self.n_features_in_:
                raise InputError(
                    f"X has {X.shape[1]} features, but TablePreparer is expecting "
                    f"{self.n_features_in_} features as input."
                )
            X = dict(zip(self._names, X.T, strict=True))
        return self.recipe_.transform(X, self.n_jobs)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        """Name the output's columns: a number by its own name, and a category as name=value."""
        check_is_fitted(self)
        names = self.recipe_.output_names
        if input_features is not None:
            if len(input_features) != self.n_features_in_:
                raise InputError("input_features should have length equal to the columns of fit.")
            given = dict(zip(self._names, input_features, strict=True))
            own = [self.recipe_.names[j] for j in self.recipe_.sources]
            names = tuple(f"{given[o]}{name[len(o) :]}" for o, name in zip(own, names, strict=True))
        return np.array(names, dtype=object)

    def _checked(self, X: MatrixLike) -> Any:
        X = made_plain(X)
        if is_frame(X) or is_lazy(X):
            return X if is_frame(X) else frame_rows(X).frame
        return check_array(X, dtype=None, ensure_all_finite=False, estimator=self, input_name="X")

    def _record_names(self, X: pd.DataFrame) -> None:
        named = is_frame(X) and all(isinstance(name, str) for name in X.columns)
        validate_data(self, np.empty((0, len(self._names))), skip_check_array=True)
        if named:
            self.feature_names_in_ = np.array(self._names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _nothing_usable(columns: Sequence[Column], n_rows: int) -> str:
    if n_rows == 1:
        return "The table has one row (n_samples=1), so no column varies. Give it more rows."
    roles = Counter(column.role for column in columns)
    found = "; ".join(
        f"{role}: {listed(column.name for column in columns if column.role == role)}"
        for role in roles
    )
    return (
        f"No number or category is left among the table's {counted(len(columns), 'column')} "
        f"({found}). Give a column another role with "
        f"{option('roles', {'NAME': 'number'})} or {option('roles', {'NAME': 'category'})}."
    )
