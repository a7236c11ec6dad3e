"""The space for words: TF-IDF rows of length 1."""

from typing import Self

import numpy as np
from scipy import sparse

from clustersift.choosing.wide.sample import Sample, check_rows
from clustersift.engine.arrays import Array, Block, Names, with_values
from clustersift.engine.parts import Part, is_finite, require
from clustersift.measures.scaling import directions


class WordSpace(Part, frozen=True, tag="word space"):
    """Weights stay as they are. Raw counts are damped, and multiplied by each word's `rarity`."""

    n_columns: int
    rarity: Array | None = None

    def __post_init__(self) -> None:
        if self.rarity is not None:
            require(is_finite(self.rarity, 1) and len(self.rarity) == self.n_columns, "words")
            require((self.rarity > 0).all(), "words")

    @classmethod
    def of(cls, sample: Sample) -> Self:
        """Fit the space to sparse rows. Whole numbers are taken for raw counts."""
        _, values, weights = sample
        if np.mod(values.data, 1).any():
            return cls(values.shape[1])
        holders = weights @ (values > 0)
        return cls(values.shape[1], 1 + np.log((1 + weights.sum()) / (1 + holders)))

    def points(self, block: Block, names: Names = None) -> sparse.csr_array:
        """Give the rows' word weights, at length 1."""
        check_rows(block, self.n_columns, names, "words")
        words = sparse.csr_array(block)
        if self.rarity is not None:
            words = with_values(words, np.log1p(words.data) * self.rarity[words.indices])
        return directions(words)
