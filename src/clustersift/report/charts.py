"""The charts. Each draws on the `ax` given, or on a new figure, and returns the axes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.ticker import MaxNLocator, PercentFormatter

from clustersift.errors import InputError
from clustersift.explain.clusters.explanation import ClusterExplanation
from clustersift.explain.comparisons import Distribution
from clustersift.explain.selection.explanation import SelectionExplanation
from clustersift.report.axes import add_legend, literal, name_axes, name_rows, ready
from clustersift.report.clusters.findings import noun_for
from clustersift.report.palette import ACCENT, INK, MUTED, cluster_colour, lean_colour, level_colour

MAX_IN_LEGEND = 12
MAX_PICKS = 40


def plot_map(explanation: ClusterExplanation, ax: Axes | None = None, legend: bool = True) -> Axes:
    """Draw sampled rows on a plane, coloured and numbered by cluster."""
    ax, found = ready(ax, width=9), explanation.map
    size = np.clip(130 / np.sqrt(len(found.labels) + 1), 3, 7)
    few = explanation.n_clusters <= MAX_IN_LEGEND
    handles = []
    for h in range(explanation.n_clusters):
        points, colour = found.points[found.labels == h], cluster_colour(h)
        handles += ax.plot(*points.T, "o", color=colour, ms=size, mew=0, alpha=0.6)
        if len(points):
            x, y = np.median(points, axis=0)
            ring = {"boxstyle": "circle,pad=0.3", "fc": "white", "ec": colour, "alpha": 0.95}
            style = {"size": 10 if few else 6.5, "weight": "bold", "color": INK, "bbox": ring}
            ax.text(x, y, str(h), style, ha="center", va="center")
    if not found.own_units:
        ax.set(xticks=[], yticks=[])
    name_axes(ax, *found.axes)
    if legend and few:
        add_legend(ax, handles, [f"{each.number}  {each.name}" for each in explanation.profiles])
    return ax


def plot_heat_map(explanation: ClusterExplanation, ax: Axes | None = None) -> Axes:
    """Draw each cluster's typical values: green above the other rows, purple below."""
    rows, n_clusters = explanation.heat, explanation.n_clusters
    if not rows:
        raise InputError("No column tells these clusters apart, so there is no heat map to draw.")
    ax = ready(ax, 1 + 0.3 * len(rows), min(4 + 0.8 * n_clusters, 14))
    ax.imshow([[to_rgb(lean_colour(lean)) for lean in row.leans] for row in rows], aspect="auto")
    if n_clusters <= MAX_IN_LEGEND:
        for y, row in enumerate(rows):
            for x, text in enumerate(row.texts):
                ax.text(x, y, text, ha="center", va="center", size="small", color=INK, **literal())
    ax.set_xticks(range(0, n_clusters, 1 + n_clusters // 30))
    name_rows(ax, [row.label for row in rows])
    name_axes(ax, noun_for(explanation).title())
    return ax


def plot_distribution(
    explanation: ClusterExplanation | SelectionExplanation, column: str, ax: Axes | None = None
) -> Axes:
    """Draw a column by cluster or, for a selection, the target by the column's values."""
    found = explanation.distribution(column)
    ax = ready(ax, 1.2 + 0.35 * len(found.groups))
    by_cluster = isinstance(explanation, ClusterExplanation)
    if found.levels:
        _draw_shares(ax, found)
    else:
        _draw_boxes(ax, found, [cluster_colour(h * by_cluster) for h in range(len(found.groups))])
    name_rows(ax, found.groups)
    rows = noun_for(explanation).title() if isinstance(explanation, ClusterExplanation) else column
    name_axes(ax, found.column, rows)
    return ax


def plot_cluster_counts(explanation: ClusterExplanation, ax: Axes | None = None) -> Axes:
    """Draw the score of each number of clusters that was tried."""
    choice = explanation.choice
    if choice is None or not choice.sizes:
        raise InputError('No numbers of clusters were compared. Cluster with n_clusters="auto".')
    ax = ready(ax, 3.5)
    _draw_curve(ax, choice.sizes, choice.scores, explanation.n_clusters)
    name_axes(ax, f"Number of {noun_for(explanation)}s", "Score (higher is better)")
    return ax


def plot_score_by_size(explanation: SelectionExplanation, ax: Axes | None = None) -> Axes:
    """Draw the held-out score at each size or, with no target, the share explained."""
    ax, validation = ready(ax, 3.5), explanation.validation
    n_picks = len(explanation.picks.columns)
    if validation is None:
        shares = tuple(np.cumsum(explanation.picks.adds))
        _draw_curve(ax, tuple(range(1, n_picks + 1)), shares, n_picks)
        ax.set_ylim(bottom=0)
    else:
        _draw_curve(ax, validation.sizes, validation.scores, n_picks)
        lines = [
            ax.axhline(validation.all_columns, color=cluster_colour(1), ls="--", lw=1.2),
            ax.axhline(validation.baseline, color=MUTED, ls=":", lw=1.2),
        ]
        place: Any = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
        ax.legend(lines, ["All columns", "Trivial guess"], frameon=False, ncols=2, **place)
    summed = "Sum of scores" if explanation.picks.published else "Share explained"
    metric = summed if validation is None else validation.metric
    if metric in ("Share explained", "balanced accuracy"):
        ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    name_axes(ax, "Number of columns", metric[0].upper() + metric[1:])
    return ax


def plot_picks(explanation: SelectionExplanation, ax: Axes | None = None) -> Axes:
    """Draw what each of the first picks adds, in the order picked."""
    names, adds = explanation.picks.columns[:MAX_PICKS], explanation.picks.adds[:MAX_PICKS]
    ax = ready(ax, 1 + 0.3 * len(names))
    ax.barh(range(len(names)), adds, height=0.7, color=ACCENT)
    if not explanation.picks.published:
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    name_rows(ax, names)
    name_axes(ax, "What each pick adds")
    return ax


def _draw_curve(ax: Axes, sizes: tuple[int, ...], scores: tuple[float, ...], chosen: int) -> None:
    ax.plot(sizes, scores, "o-", color=ACCENT, ms=4, lw=1.6)
    if chosen in sizes:
        ax.plot(chosen, scores[sizes.index(chosen)], "o", ms=12, mfc="none", mec=INK, mew=1.4)
    ax.margins(0.06, 0.12)
    ax.xaxis.set_major_locator(MaxNLocator(10, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))


def _draw_shares(ax: Axes, found: Distribution) -> None:
    starts = np.cumsum(found.values, axis=1) - found.values
    rows = range(len(found.groups))
    colours = [level_colour(found.levels, at, found.is_ordered) for at in range(len(found.levels))]
    bars = [
        ax.barh(rows, found.values[:, at], 0.7, starts[:, at], color=colour)
        for at, colour in enumerate(colours)
    ]
    ax.set_xlim(0, 1)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    add_legend(ax, bars, list(found.levels))


def _draw_boxes(ax: Axes, found: Distribution, colours: list[str]) -> None:
    values = found.values
    if found.is_date:
        from matplotlib.dates import date2num

        values = values + date2num(np.datetime64("1970-01-01"))
        ax.xaxis_date()
    rows = np.arange(len(values))
    ax.hlines(rows, values[:, 0], values[:, 4], colours, lw=1.2)
    ax.barh(rows, values[:, 3] - values[:, 1], 0.55, values[:, 1], color=colours)
    ax.vlines(values[:, 2], rows - 0.35, rows + 0.35, INK, lw=2)
    ax.use_sticky_edges = False
