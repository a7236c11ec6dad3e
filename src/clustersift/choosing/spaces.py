"""The spaces that a model can hold. Each has `n_columns`, `width` and `points(block, names)`."""

from typing import TypeAlias

from clustersift.choosing.wide.counts import CountSpace
from clustersift.choosing.wide.vectors import VectorSpace
from clustersift.mixture.space import Warp

AnySpace: TypeAlias = Warp | VectorSpace | CountSpace
