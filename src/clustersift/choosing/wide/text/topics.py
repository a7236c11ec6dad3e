"""Topics: each cluster is a frequency for every word, and a row joins the likeliest."""

from functools import cached_property
from typing import Self

import numpy as np
from msgspec.structs import replace
from scipy import sparse
from scipy.special import softmax

from clustersift.choosing.wide.text.words import WordSpace
from clustersift.engine.arrays import Array, Block, Names, PerRow, dense, label_means, unit_rows
from clustersift.engine.parts import Part, is_finite, require
from clustersift.engine.rows import Rows
from clustersift.kmeans.labeller import kept_places, require_numbers

EM_STEPS = 20
WORDS_PER_UNIT = 4  # how many drawn words a weight of 1 stands for


class TopicAssigner(Part, frozen=True, tag="topics"):
    """`totals` holds each word's summed weight in each topic, with a column for each topic."""

    space: WordSpace
    totals: Array
    numbers: Array

    def __post_init__(self) -> None:
        require(is_finite(self.totals, 2) and self.totals.size, "topics")
        require(self.totals.shape == (self.n_columns, self.numbers.size), "topics")
        require((self.totals >= 0).all(), "topics")
        require_numbers(self.numbers, self.numbers.size)

    @property
    def n_columns(self) -> int:
        """The number of columns that a row must have."""
        return self.space.n_columns

    @property
    def centres(self) -> Array:
        """Each topic's words."""
        return self.totals.T

    def keeping(self, numbers: Array) -> Self:
        """Give some of the topics, renumbered in this order."""
        places, numbers = kept_places(self.numbers, numbers)
        return replace(self, totals=self.totals.take(places, axis=1), numbers=numbers)

    def predict(self, rows: Rows, names: Names = None) -> PerRow:
        """Give each row's cluster."""
        return rows.per_row(_labels, self, names, dtype=np.int32)

    def coordinates(self, block: Block) -> Array:
        """Give the direction of each row's evidence for the topics, against their average."""
        evidence = self.space.points(block) @ self.log_shares
        return unit_rows(evidence - evidence.mean(axis=1, keepdims=True))

    def assess(self, block: Block) -> Array:
        """Give each row's lead in probability, and 1 less its cosine with its topic."""
        words = self.space.points(block)
        chances = softmax(WORDS_PER_UNIT * (words @ self.log_shares), axis=1)
        ranked = np.sort(np.c_[np.zeros(len(chances)), chances], axis=1)
        own = np.arange(len(chances)), chances.argmax(axis=1)
        cosines = (words @ self._directions)[own]
        return np.c_[ranked[:, -1] - ranked[:, -2], 1 - cosines]

    @cached_property
    def log_shares(self) -> Array:
        """The logarithm of each word's share of each topic."""
        return _log_shares(self.totals)

    @cached_property
    def _directions(self) -> Array:
        return np.ascontiguousarray(unit_rows(self.totals.T.astype(np.float64)).T)


def topic_totals(words: sparse.csr_array, labels: Array, weights: Array) -> Array:
    """Sum the weighted rows of each cluster, into a column for each."""
    means = label_means(words * weights[:, None], labels)
    return np.ascontiguousarray(dense(means).T * np.bincount(labels))


def refined_topics(words: sparse.csr_array, labels: Array, weights: Array) -> Array:
    """Run EM for a mixture of multinomials from these labels, unless it would lose a topic."""
    totals = topic_totals(words, labels, weights)
    for _ in range(EM_STEPS):
        chances = softmax(WORDS_PER_UNIT * (words @ _log_shares(totals)), axis=1)
        likeliest = chances.argmax(axis=1)
        if len(np.unique(likeliest)) < totals.shape[1]:
            break
        labels, totals = likeliest, words.T @ (chances * weights[:, None])
    return labels


def _log_shares(totals: Array) -> Array:
    """Every word is given an average word's weight on top, so that none rules a topic out."""
    smoothed = totals + (totals.mean(dtype=np.float64) or 1.0)
    return np.log(smoothed / smoothed.sum(axis=0))


def _labels(block: Block, model: TopicAssigner, names: Names) -> Array:
    return model.numbers[(model.space.points(block, names) @ model.log_shares).argmax(axis=1)]
