"""One self-contained HTML page for each job, and the same page for a notebook."""

import html
import io
import re
import threading
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from clustersift.explain import wording
from clustersift.explain.clusters.drift import Drift
from clustersift.explain.clusters.explanation import ClusterExplanation
from clustersift.explain.comparisons import Distribution
from clustersift.explain.selection.explanation import SelectionExplanation
from clustersift.explain.source import Provenance
from clustersift.report import findings, palette
from clustersift.report import selection_findings as say_picks
from clustersift.report.clusters import described as say_described
from clustersift.report.clusters import drift as say_drift
from clustersift.report.clusters import findings as say_clusters
from clustersift.report.text import printable
from clustersift.tables.wording import counted, joined

N_DISTRIBUTIONS = 9
MAX_COLUMNS = 150
MAX_DESCRIBED = 40
MAX_PICKS = 300
MAX_NOTES = 50
LONGEST_TEXT = 600

_drawing = threading.Lock()  # Matplotlib takes the SVG settings only from its shared table


def cluster_page(explanation: ClusterExplanation, source: Provenance) -> str:
    """Give the report on a clustering."""
    from clustersift.report import charts

    has_curve = explanation.choice is not None and len(explanation.choice.sizes) > 1
    columns = explanation.spread_columns[: N_DISTRIBUTIONS if explanation.n_clusters <= 15 else 3]
    return _render(
        "clusters.html",
        explanation,
        source,
        say=say_clusters,
        say_described=say_described,
        most_described=MAX_DESCRIBED,
        found=say_clusters.cluster_findings(explanation),
        noun=say_clusters.noun_for(explanation),
        map=_svg(
            lambda ax: charts.plot_map(explanation, ax, legend=False),
            4.3,
            explanation.map.own_units,
        ),
        curve=_svg(lambda ax: charts.plot_cluster_counts(explanation, ax), 2.9)
        if has_curve
        else "",
        distributions=[explanation.distribution(name) for name in columns],
    )


def drift_page(drift: Drift, source: Provenance) -> str:
    """Give the report on a later table."""
    found = say_drift.drift_findings(drift)
    return _render("drift.html", drift, source, say=say_drift, found=found)


def selection_page(explanation: SelectionExplanation, source: Provenance) -> str:
    """Give the report on a selection."""
    from clustersift.report import charts

    picked = explanation.picks.columns
    shown = picked[:N_DISTRIBUTIONS] if explanation.validation is not None else ()
    others = {name: share for name, share in explanation.frequency.items() if name not in picked}
    return _render(
        "selection.html",
        explanation,
        source,
        say=say_picks,
        found=say_picks.selection_findings(explanation),
        curve=_svg(lambda ax: charts.plot_score_by_size(explanation, ax), 3.2),
        distributions={name: explanation.distribution(name) for name in shown},
        runners_up=sorted(others, key=lambda name: -others[name]),
        max_picks=MAX_PICKS,
    )


def for_notebook(page: str) -> str:
    """Put a page in a frame, so that it and the notebook cannot restyle each other."""
    return (
        '<iframe title="clustersift report" sandbox="" style="width:100%;height:760px;'
        f'border:1px solid #d9dde2;resize:vertical" srcdoc="{html.escape(page)}"></iframe>'
    )


def _render(template: str, explanation: Any, source: Provenance, **values: Any) -> str:
    columns, unlisted = findings.columns_to_list(source, MAX_COLUMNS)
    notes = list(source.notes[:MAX_NOTES])
    if len(source.notes) > MAX_NOTES:
        notes.append(f"Not listed: {len(source.notes) - MAX_NOTES:,} more notes.")
    values |= {"columns": columns, "unlisted": unlisted, "notes": notes}
    return _templates().get_template(template).render(e=explanation, source=source, **values)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("clustersift.report"),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(findings=findings, palette=palette, places=_places)
    templates.filters.update(percent=wording.percent, counted=counted, joined=joined)
    return templates


def _shown(value: object) -> object:
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    return wording.shortened(printable(value), LONGEST_TEXT)


def _places(found: Distribution) -> list[list[float] | None]:
    """Give each group's percentiles as places from 0 to 100 along the axis."""
    low, high = np.fmin.reduce(found.values[:, 0]), np.fmax.reduce(found.values[:, -1])
    places = np.round(100 * (found.values - low) / (high - low or 1.0), 1)
    return [None if np.isnan(row[0]) else row.tolist() for row in places]


def _svg(draw: Callable[[Any], Any], height: float, has_ticks: bool = True) -> Markup:
    """Draw a chart as SVG whose text is text, so that the browser supplies the fonts."""
    from matplotlib import rc_context, rcParamsDefault
    from matplotlib.backends.backend_svg import FigureCanvasSVG
    from matplotlib.figure import Figure

    settings: Any = {key: rcParamsDefault[key] for key in rcParamsDefault if key != "backend"}
    settings |= {"svg.fonttype": "none", "svg.hashsalt": "clustersift", "font.size": 10.5}
    width, left, bottom = (5.4, 0.85, 0.55) if has_ticks else (5.4, 0.3, 0.3)
    drawn = io.StringIO()
    with _drawing, rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((width, height))
        top = 0.3 if has_ticks else 0.05
        size = 1 - (left + 0.1) / width, 1 - (bottom + top) / height
        draw(figure.add_axes((left / width, bottom / height, *size)))
        unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        FigureCanvasSVG(figure).print_svg(drawn, metadata=unsigned)
    svg = drawn.getvalue()
    # Its style sheet would apply to the whole page.
    return Markup(re.sub(r"<style.*?</style>", "", svg[svg.index("<svg") :], count=1, flags=re.S))
