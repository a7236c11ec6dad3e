"""One small decision tree that imitates the clusters, and how well it does on rows held out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.explain.bins import MISSING, RARE_LEVEL, BinnedColumn
from clustersift.explain.wording import column_label

LEAVES_PER_CLUSTER, FEWEST_LEAVES = 3, 8
MIN_GAIN = 0.02  # of an average cluster's rows: what a further branch must put right
MOST_LEVELS = 20  # of a category, that the tree may ask for


@dataclass(frozen=True)
class Condition:
    """All that a branch asks of one column. Dates are days since 1970.

    A number passes above `low` and up to `high`, and an empty one if `or_empty`. A category passes
    with one of `levels` or, if `negated`, with none of them.
    """

    column: str
    low: float = -np.inf
    high: float = np.inf
    or_empty: bool = True
    levels: tuple[str, ...] = ()
    negated: bool = True
    text: str = ""

    def passes(self, value: float | str) -> bool:
        """Try a number or a level."""
        if isinstance(value, str):
            return (value in self.levels) != self.negated
        return self.or_empty if np.isnan(value) else bool(self.low < value <= self.high)


@dataclass(frozen=True)
class Rule:
    """The branches that lead to one cluster. Every row is in just one branch of one rule.

    `recall` is the share of the cluster that the rule finds, `precision` the share of the rows it
    finds that are in the cluster, and `accuracy` the share of all rows that it judges rightly.
    They come from the rows held out, and are NaN if those are too few.
    """

    branches: tuple[tuple[Condition, ...], ...]
    recall: float
    precision: float
    accuracy: float

    @property
    def text(self) -> str:
        """The rule in one line."""
        texts = [" and ".join(each.text for each in branch) for branch in self.branches]
        return " or ".join(f"({text})" for text in texts) if len(texts) > 1 else "".join(texts)


@dataclass(frozen=True)
class RuleTree:
    """A rule for each cluster. `agreement` is the share of the `held_out` rows put in their own."""

    rules: tuple[Rule, ...]
    agreement: float
    held_out: Array  # places in the sample

    @property
    def columns(self) -> list[str]:
        """The columns that the rules ask about."""
        branches = (branch for rule in self.rules for branch in rule.branches)
        return list(dict.fromkeys(each.column for branch in branches for each in branch))


class _Node(NamedTuple):
    number: int  # in scikit-learn's tree
    cluster: int
    cost: float
    children: tuple["_Node", ...] = ()


def grow_tree(
    columns: Sequence[BinnedColumn], labels: Array, weights: Array, held_out: Array
) -> RuleTree:
    """Grow the tree on all rows but those held out. Each row stands for `weights` rows."""
    n_clusters = int(labels.max()) + 1
    branches: list[list[tuple[Condition, ...]]] = [[] for _ in range(n_clusters)]
    found = np.zeros(len(labels), np.intp)
    for cluster, conditions, rows in _Grower(columns, labels, weights, held_out).leaves():
        branches[cluster].append(conditions)
        found[rows] = cluster
    found, labels, weights = found[held_out], labels[held_out], weights[held_out]

    def share(holds: Array, among: Array) -> float:
        return (
            float(np.average(holds[among], weights=weights[among])) if among.sum() > 1 else np.nan
        )

    everyone = np.ones(len(labels), bool)
    rules = tuple(
        Rule(
            tuple(own),
            share(found == h, labels == h),
            share(labels == h, found == h),
            share((found == h) == (labels == h), everyone),
        )
        for h, own in enumerate(branches)
    )
    return RuleTree(rules, share(found == labels, everyone), held_out)


class _Grower:
    """The tree sees a number's bins, so that thresholds are round, and a category's levels."""

    def __init__(
        self, columns: Sequence[BinnedColumn], labels: Array, weights: Array, held_out: Array
    ) -> None:
        from sklearn.tree import DecisionTreeClassifier

        self.features = [(column, level) for column in columns for level in _askable(column)]
        self.X = np.zeros((len(labels), max(len(self.features), 1)), np.float32)
        for j, (column, level) in enumerate(self.features):
            bins = np.where(column.codes == MISSING, np.nan, column.codes)
            self.X[:, j] = bins if level is None else column.codes == level
        # Small clusters count for more than their rows, so that each gets a rule if it can.
        sizes = np.bincount(labels, weights)
        weights = weights / np.maximum(sizes[labels], 1e-300) ** 0.25
        train = np.setdiff1d(np.arange(len(labels)), held_out)
        most = max(LEAVES_PER_CLUSTER * len(sizes), FEWEST_LEAVES)
        fewest = int(np.clip(len(train) // 20, 1, 3))
        model = DecisionTreeClassifier(max_leaf_nodes=most, min_samples_leaf=fewest, random_state=0)
        model.fit(self.X[train], labels[train], weights[train])
        self.is_trained = np.isin(np.arange(len(labels)), train)
        self.tree, self.classes = model.tree_, model.classes_
        self.leaf_cost = MIN_GAIN * weights[train].sum() / len(sizes)

    def leaves(self) -> list[tuple[int, tuple[Condition, ...], Array]]:
        """Give each leaf's cluster, conditions and rows, the largest first."""
        found = self._below(self._pruned(0), {}, np.arange(len(self.X)))
        return sorted(found, key=lambda leaf: -len(leaf[2]))

    def _pruned(self, number: int) -> _Node:
        tree, parts = self.tree, self.tree.value[number, 0]
        errors = tree.weighted_n_node_samples[number] * (1 - parts.max())
        leaf = _Node(number, int(self.classes[parts.argmax()]), errors + self.leaf_cost)
        if tree.children_left[number] < 0:
            return leaf
        sides = self._pruned(tree.children_left[number]), self._pruned(tree.children_right[number])
        cost = sides[0].cost + sides[1].cost
        return leaf._replace(cost=cost, children=sides) if cost < leaf.cost else leaf

    def _below(
        self, node: _Node, asked: dict[str, Condition], rows: Array
    ) -> Iterator[tuple[int, tuple[Condition, ...], Array]]:
        if not node.children:
            yield node.cluster, tuple(asked.values()), rows
            return
        j, threshold = self.tree.feature[node.number], self.tree.threshold[node.number]
        (column, level), values = self.features[j], self.X[rows, j]
        empty_left = bool(self.tree.missing_go_to_left[node.number])
        if level is None and threshold < len(column.edges):
            threshold = _middle_edge(column, rows[self.is_trained[rows]], threshold)
        goes_left = np.where(np.isnan(values), empty_left, values <= threshold)
        before = asked.get(column.name, Condition(column.name))
        for is_left, child in zip((True, False), node.children, strict=True):
            if level is None:
                now = _within(before, column, threshold, is_left, empty_left == is_left)
            else:
                now = _with_level(before, column, column.levels[level], not is_left)
            yield from self._below(child, asked | {column.name: now}, rows[goes_left == is_left])


def _askable(column: BinnedColumn) -> list[int | None]:
    if column.kind != "category":
        return [None]
    return [at for at, level in enumerate(column.levels[:MOST_LEVELS]) if level != RARE_LEVEL]


def _middle_edge(column: BinnedColumn, rows: Array, threshold: float) -> int:
    """Of the edges that part these rows alike, give the one furthest from them."""
    codes, values = column.codes[rows], column.values[rows]
    below, above = codes <= threshold, (codes > threshold) & (codes != MISSING)
    if not (below.any() and above.any()):
        return int(threshold)
    alike = np.arange(codes[below].max(), codes[above].min())
    middle = values[below].max() / 2 + values[above].min() / 2
    return int(alike[np.abs(column.edges[alike] - middle).argmin()])


def _with_level(before: Condition, column: BinnedColumn, level: str, has_it: bool) -> Condition:
    levels = (level,) if has_it else (*before.levels, level)
    text = f"{'=' if has_it else '≠'} {', '.join(levels)}"
    if not has_it and len(rest := set(column.levels) - set(levels)) == 1 and RARE_LEVEL not in rest:
        text = f"= {rest.pop()}"
    text = f"{column_label(column.name)} {text}"
    return replace(before, levels=levels, negated=not has_it, text=text)


def _within(
    before: Condition, column: BinnedColumn, threshold: float, is_below: bool, takes_empty: bool
) -> Condition:
    edge = float(column.edges[int(threshold)]) if threshold < len(column.edges) else np.inf
    low, high = (
        (before.low, min(edge, before.high)) if is_below else (max(edge, before.low), before.high)
    )
    or_empty, name = before.or_empty and takes_empty, column_label(column.name)
    if low >= high:
        text = f"{name} is empty"
    elif (low, high) == (-np.inf, np.inf):
        text = f"{name} is not empty"
    else:
        start = f"{column.text(low, exact=True)} < " if low > -np.inf else ""
        text = (
            f"{start}{name} ≤ {column.text(high, exact=True)}"
            if high < np.inf
            else f"{name} > {column.text(low, exact=True)}"
        )
        if or_empty and np.isnan(column.values).any():
            text += " (or empty)"
    return replace(before, low=low, high=high, or_empty=or_empty, text=text)
