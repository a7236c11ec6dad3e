"""The described columns and the totals in plain words."""

from itertools import groupby

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.explain import wording
from clustersift.explain.clusters.description import Description, Figure, Total
from clustersift.explain.wording import percent, shortened
from clustersift.report.findings import LONGEST_NAME

N_FINDINGS = 4
MOST_LEVELS = 6
MOST_TOTALS = 16
LEAST_EFFECT, LEAST_EXCESS, LEAST_TIMES = 0.2, 0.05, 1.5
NOTHING_FOUND = "No described column differs much, and beyond chance."
ARROWS = {1: "▲", -1: "▼", 0: ""}
MARKS_MEANING = (
    "▲ and ▼ mark figures that are higher or lower than in the other rows, beyond chance."
)


def findings(description: Description) -> dict[int, list[str]]:
    """Give the most lopsided total and the largest differences, by cluster."""
    if len(description.names) == 1:
        return {}
    found = []
    for total in _headline_totals(description):
        h = int(np.argmax(excess := np.subtract(total.shares, description.shares)))
        if excess[h] >= LEAST_EXCESS:
            has = f"Has {percent(description.shares[h])} of the rows and {percent(total.shares[h])}"
            what = shortened(total.label, LONGEST_NAME)
            what = f"the {len(total.columns)} columns {what}" if len(total.columns) > 1 else what
            found.append((h, f"{has} of the total of {what}."))
    best: dict[str, Figure] = {}
    for figure in sorted(description.figures, key=lambda each: -_telling(each).max()):
        if _telling(figure).max() >= LEAST_EFFECT:
            best.setdefault(figure.column, figure)
    found += [_difference(figure) for figure in list(best.values())[:N_FINDINGS]]
    return {h: [told for own, told in found if own == h] for h, _ in found}


def shown_figures(description: Description, most: int) -> tuple[list[Figure], str]:
    """Give the described figures of up to `most` columns, those that differ most first.

    Also give a word on what is left out.
    """
    described = [figure for figure in description.figures if not figure.fitted]
    columns = [list(own) for _, own in groupby(described, lambda figure: figure.column)]
    columns.sort(key=lambda own: -max(figure.marked_effect for figure in own))
    shown = [
        figure
        for own in columns[:most]
        for at, figure in enumerate(own)
        if at < MOST_LEVELS or any(figure.marks)
    ]
    rest = len(described) - len(shown)
    return shown, f"Not shown: {rest:,} more, which a workbook or JSON has." if rest else ""


def amount(value: float) -> str:
    """Write a total."""
    return f"{value:,.0f}" if 100 <= value < 1e15 else wording.number(value)


def _headline_totals(description: Description) -> list[Total]:
    together = [total for total in description.totals if len(total.columns) > 1]
    ranked = sorted(
        description.totals, key=lambda t: -np.subtract(t.shares, description.shares).max()
    )
    return together[:2] or ranked[:1]


def _telling(figure: Figure) -> Array:
    """Give the marked effects. Having a level says more than lacking it."""
    effects = np.multiply(figure.effects, figure.marks)
    return effects if figure.level is None else effects * np.greater(figure.marks, 0)


def _difference(figure: Figure) -> tuple[int, str]:
    h = int(_telling(figure).argmax())
    label = shortened(figure.label, LONGEST_NAME)
    own, others = figure.texts[h], figure.others_texts[h]
    against = f", against {others} in the others" * bool(others)
    if figure.level is None:
        return h, f"Averages {own} in {label}{against}."
    times = figure.values[h] / figure.others[h] if figure.others[h] >= 0.005 else 0
    often = f": {times:.1f} times as often" * (times >= LEAST_TIMES)
    return h, f"Has {label} in {own} of its rows{against}{often}."
