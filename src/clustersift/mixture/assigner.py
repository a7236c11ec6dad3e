"""A fitted mixture as plain arrays: all that new rows need."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Self

import numpy as np
from msgspec.structs import replace

from clustersift.engine.arrays import Array, Block, Names, PerRow, even_spans
from clustersift.engine.parts import Part, require
from clustersift.engine.rows import Rows, add
from clustersift.kmeans.labeller import kept_places, require_numbers
from clustersift.mixture.em import Fit, improve
from clustersift.mixture.model import Cells, Mixture, Totals, normalised
from clustersift.mixture.search import NUMBER_WEIGHT, MixtureSample
from clustersift.mixture.space import TableSpace, checked

TILE_ROWS = 1024  # their products stay in the cache
ANCHOR = 0.01  # a weight that leaves the shares as they are


class MixtureAssigner(Part, frozen=True, tag="mixture of a table"):
    """A mixture in `space`, and each of its clusters' public number."""

    space: TableSpace
    mixture: Mixture
    numbers: Array

    def __post_init__(self) -> None:
        self.mixture.check()
        require_numbers(self.numbers, len(self.mixture.shares))
        require(self.mixture.means.shape[1] == self.space.width, "means")
        require(len(self.mixture.frequencies) == len(self.space.categories.shares), "levels")

    @property
    def n_columns(self) -> int:
        """The number of columns that a row must have."""
        return self.space.numbers.n_columns

    @property
    def centres(self) -> Array:
        """Each cluster's means and frequencies."""
        return np.c_[self.mixture.means, -self.mixture.frequencies.T, np.zeros(len(self.numbers))]

    def keeping(self, numbers: Array) -> Self:
        """Give some of the clusters, renumbered in this order."""
        places, numbers = kept_places(self.numbers, numbers)
        return replace(self, mixture=self.mixture.keeping(places), numbers=numbers)

    def predict(self, rows: Rows, names: Names = None) -> PerRow:
        """Give each row's likeliest cluster."""
        return rows.per_row(_labels, self, names, dtype=np.int32)

    def memberships(self, rows: Rows, names: Names = None) -> PerRow:
        """Give each row's probability of each cluster."""
        return rows.per_row(_memberships, self, names, dtype=rows.dtype, width=len(self.numbers))

    def log_likelihoods(self, rows: Rows, names: Names = None) -> PerRow:
        """Give each row's log-likelihood, as a density in the table's own units."""
        return rows.per_row(_log_likelihoods, self, names, dtype=np.float64)

    def coordinates(self, block: Block) -> Array:
        """Give the steering numbers with gaps at the centre, and the levels' indicators."""
        cells, coding = self.space.cells(checked(block, None)), self.space.categories
        levels = coding.common_levels
        indicators = cells.codes[:, coding.categories[levels]] == levels
        points = np.c_[NUMBER_WEIGHT * np.nan_to_num(cells.numbers), indicators]
        return points if points.shape[1] else np.zeros((len(points), 1))

    def assess(self, block: Block) -> Array:
        """Give each row's membership probability, and the root of its surprise in its cluster."""
        cells = checked(block, None)
        memberships, _ = normalised(self.logs(cells))
        own = memberships.argmax(axis=0)
        surprise = self.space.shared_squares(cells) + np.concatenate(
            [
                self.mixture.squares(tile, own[span])
                for span, tile in _tiles(self.space.cells(cells, limited=False))
            ]
        )
        return np.c_[memberships.max(axis=0), np.sqrt(np.maximum(surprise, 0))]

    def logs(self, block: Array, limited: bool = True) -> Array:
        """As `Mixture.logs`, for rows of the coded table."""
        tiles = _tiles(self.space.cells(block, limited))
        return np.hstack([self.mixture.logs(tile) for _, tile in tiles])


def on_all_rows(
    sample: MixtureSample,
    fit: Fit,
    far_groups: Sequence[Array],
    rows: Rows,
    weights: PerRow | None,
    tol: float,
    max_iter: int,
) -> tuple[MixtureAssigner, int]:
    """Add a cluster for each far group, and go on with EM over all rows. Also count the steps."""
    space = sample.space
    for group in far_groups:
        space = replace(space, numbers=space.numbers.reaching(group))
        share = len(group) / sample.n_present
        fit = fit._replace(mixture=fit.mixture.joined(space.cells(group), share, sample.prior))
    if not sample.is_whole:

        def expect(mixture: Mixture) -> Totals:
            shared = (space, mixture, sample.unit_weight)
            # `rows` may be a sample that misses a far group, whose own rows then hold it in place.
            anchors = (_totals(g, np.full(len(g), ANCHOR), space, mixture, 1) for g in far_groups)
            totals = rows.summarise(_totals, *shared, aligned=(weights,))
            return Totals(*reduce(add, anchors, totals))

        fit = improve(fit, expect, sample.prior, tol, max_iter)
    numbers = np.arange(len(fit.mixture.shares), dtype=np.int32)
    return MixtureAssigner(space, fit.mixture, numbers), fit.n_iter


def _tiles(cells: Cells) -> Iterator[tuple[slice, Cells]]:
    spans = even_spans(len(cells), TILE_ROWS) or [slice(0)]
    return ((span, cells[span]) for span in spans)


def _totals(
    block: Block, weights: Array | None, space: TableSpace, mixture: Mixture, unit_weight: float
) -> tuple:
    cells = space.cells(checked(block, None))
    masses = np.ones(len(cells)) if weights is None else weights / unit_weight
    return reduce(add, (mixture.totals(tile, masses[span]) for span, tile in _tiles(cells)))


def _labels(block: Block, model: MixtureAssigner, names: Names) -> Array:
    return model.numbers[model.logs(checked(block, names)).argmax(axis=0)]


def _memberships(block: Block, model: MixtureAssigner, names: Names) -> Array:
    memberships, _ = normalised(model.logs(checked(block, names)))
    return memberships[np.argsort(model.numbers)].T


def _log_likelihoods(block: Block, model: MixtureAssigner, names: Names) -> Array:
    cells = checked(block, names)
    return normalised(model.logs(cells, limited=False))[1] + model.space.shared_logs(cells)
