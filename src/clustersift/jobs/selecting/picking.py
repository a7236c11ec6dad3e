"""Selection in the file's own columns, where a category counts as one."""

from collections.abc import Sequence

import numpy as np

from clustersift.engine.arrays import PerRow
from clustersift.explain.selection.explanation import NamedPicks
from clustersift.jobs.dataset import Prepared
from clustersift.selection.base import Selector


def pick_from(
    prepared: Prepared,
    target: PerRow | None,
    selector: Selector,
    include: Sequence[str] = (),
    groups: PerRow | None = None,
) -> NamedPicks:
    """Fit the selector. `include` names columns to pick first, and `groups` share folds."""
    if include:
        forced = np.concatenate([prepared.positions([name])[:1] for name in include])
        selector.set_params(include=forced.tolist())
    options = {} if groups is None else {"groups": groups}
    selector.fit(prepared.matrix, target, column_sources=prepared.sources, **options)
    names = prepared.names
    return NamedPicks(
        tuple(names[source] for source in selector.selected_sources_),
        tuple(map(float, selector.scores_)),
        tuple(tuple(names[source] for source in group[1:]) for group in selector.groups_),
        selector.criterion != "ridge",
    )
