"""The rules as one standard SQL expression that gives a row's cluster."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from clustersift.errors import InputError
from clustersift.explain.bins import DAY
from clustersift.explain.clusters.rules import Condition, RuleTree
from clustersift.explain.clusters.stored import StoredColumn
from clustersift.report.clusters.findings import agreement_sentence
from clustersift.report.text import printable
from clustersift.tables.wording import listed, quoted

# As databases with and without booleans spell them.
_AS_LOADED = {"true": ["1"], "false": ["0"], "yes": ["true", "1"], "no": ["false", "0"]}
_QUOTE = "'"
_ALWAYS, _NEVER = "1 = 1", "1 = 0"


def case_expression(
    tree: RuleTree, names: Sequence[str], stored: Mapping[str, StoredColumn]
) -> str:
    """Give comments, then `CASE ... END`. The last branch also takes values never seen."""
    comments = [
        "Gives each row's cluster, where numbers are loaded as numbers. Made with clustersift.",
        agreement_sentence(tree),
    ]
    if unread := [name for name, column in stored.items() if column.needs_parsing]:
        comments.append(f"Load {listed(unread)} as numbers or dates, not as the file's text.")
    for h, (name, rule) in enumerate(zip(names, tree.rules, strict=True)):
        comments.append(f"{h}: {name}{'' if rule.branches else ' (no rule finds it)'}")
    branches = [(h, branch) for h, rule in enumerate(tree.rules) for branch in rule.branches]
    lines = [*(f"-- {printable(comment)}" for comment in comments), "CASE"]
    for h, branch in branches[:-1] or branches:
        tests = "\n   AND ".join(_test(each, stored[each.column]) for each in branch)
        lines.append(f"  WHEN {tests or _ALWAYS} THEN {h}")
    return "\n".join([*lines, f"  ELSE {branches[-1][0]}", "END", ""])


def _test(condition: Condition, column: StoredColumn) -> str:
    value = _enclosed(condition.column, '"')
    if column.kind == "numbers" and column.meanings:
        value = f"TRIM(CAST({value} AS VARCHAR))"
        for word in dict.fromkeys(["", *column.meanings]):
            value = f"NULLIF({value}, {_enclosed(word, _QUOTE)})"
        value = f"CAST({value} AS DOUBLE PRECISION)"
    for code in column.missing_codes:
        value = f"NULLIF({value}, {_number(code)})"
    is_ordered = column.kind in ("numbers", "dates")
    test = (_range if is_ordered else _membership)(condition, column, value)
    if condition.passes(column.empty):
        return f"{value} IS NULL" if test == _NEVER else f"({test} OR {value} IS NULL)"
    return test


def _range(condition: Condition, column: StoredColumn, value: str) -> str:
    if condition.low >= condition.high:
        return _NEVER
    tests = [
        _comparison(value, edge, is_above, column.kind == "dates")
        for edge, is_above in ((condition.low, True), (condition.high, False))
        if math.isfinite(edge)
    ]
    return " AND ".join(tests) or f"{value} IS NOT NULL"


def _comparison(value: str, edge: float, is_above: bool, is_date: bool) -> str:
    if not is_date:
        return f"{value} {'>' if is_above else '<='} {_number(edge)}"
    # Asking about the next second works for dates with and without a time, and for ISO text.
    after = str(np.datetime64(math.floor(edge * DAY + 1e-3) + 1, "s")).replace("T", " ")
    return f"{value} {'>=' if is_above else '<'} '{after.removesuffix(' 00:00:00')}'"


def _membership(condition: Condition, column: StoredColumn, value: str) -> str:
    # A category's unseen values go with those that the rule does not name.
    negated = condition.negated and bool(condition.levels)
    cells = [cell for cell, means in column.meanings.items() if condition.passes(means) != negated]
    if not cells:
        return f"{value} IS NOT NULL" if negated else _NEVER
    if column.kind == "truths":
        value = f"LOWER(TRIM(CAST({value} AS VARCHAR)))"
        cells += [loaded for cell in cells for loaded in _AS_LOADED.get(cell, ())]
    spelt = [_number(float(c)) if column.kind == "codes" else _enclosed(c, _QUOTE) for c in cells]
    return f"{value} {'NOT ' * negated}IN ({', '.join(sorted(spelt))})"


def _number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def _enclosed(text: str, mark: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold {quoted(text)}, which has a NUL character.")
    return mark + text.replace(mark, 2 * mark) + mark
