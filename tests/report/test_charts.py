import io
import warnings

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

from clustersift.report import axes, charts
from tests.explain.tables import explain_clusters, shoppers

PLAN, AGE = "套餐 Société", "$x^$ [bold]"


def drawn_texts(draw):
    settings, ax = dict(matplotlib.rcParams.copy()), Figure().add_subplot()
    assert draw(ax) is ax
    with warnings.catch_warnings():
        if not axes._families_with(frozenset("套餐金")):  # this machine has no Chinese font
            warnings.filterwarnings("ignore", "Glyph")
        ax.figure.savefig(io.BytesIO(), format="png", dpi=30)
    assert dict(matplotlib.rcParams.copy()) == settings
    return "\n".join(text.get_text() for text in ax.findobj(Text))


@pytest.mark.parametrize(
    ("chart", "arguments", "expected"),
    [
        (charts.plot_map, [], "<script>"),
        (charts.plot_heat_map, [], AGE),
        (charts.plot_distribution, [AGE], AGE),
        (charts.plot_distribution, [PLAN], "_[/red]"),
        (charts.plot_cluster_counts, [], "Number of groups"),
    ],
)
def test_cluster_charts_draw_names_as_typed(clusters, chart, arguments, expected):
    assert expected in drawn_texts(lambda ax: chart(clusters, *arguments, ax=ax))


@pytest.mark.parametrize(
    ("chart", "arguments", "expected"),
    [
        (charts.plot_picks, [], PLAN),
        (charts.plot_score_by_size, [], "Trivial guess"),
        (charts.plot_distribution, [PLAN], "$金^$"),
    ],
)
def test_selection_charts_draw_names_as_typed(picks, chart, arguments, expected):
    assert expected in drawn_texts(lambda ax: chart(picks, *arguments, ax=ax))


def test_two_columns_are_mapped_in_their_own_units():
    frame = shoppers()[0][["income", "age (years)"]]
    ax = charts.plot_map(explain_clusters(frame), Figure().add_subplot())
    np.testing.assert_array_equal(np.vstack([line.get_xydata() for line in ax.lines]), frame)
    assert (ax.get_xlabel(), ax.get_ylabel()) == tuple(frame)
    wild = frame.assign(income=frame.income.mask(frame.index == 0, 1e9))
    assert not explain_clusters(wild).map.own_units


def test_there_is_no_curve_when_k_was_given():
    with pytest.raises(ValueError, match="auto"):
        charts.plot_cluster_counts(explain_clusters(shoppers()[0]))
