"""The spaces that a model can hold. Each has `n_columns`, `width` and `points(block, names)`."""

from typing import TypeAlias

from clustersift.measures.scaling import Space

AnySpace: TypeAlias = Space
