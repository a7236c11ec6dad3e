import pytest

from clustersift.explain.source import Provenance
from clustersift.kmeans.choice import ClusterChoice
from clustersift.tables.columns import Column, Spelling
from tests.explain.tables import explain_clusters, explain_picks, shoppers

HOSTILE = {
    "income": "<script>alert(1)</script>",
    "age (years)": "$x^$ [bold]",
    "plan": "套餐 Société",
    "noise": "\x1b[2Jnoise",
}


@pytest.fixture(scope="session")
def hostile():
    """The shoppers under names and levels that would break a careless page, chart or terminal."""
    frame, group = shoppers()
    frame["plan"] = frame.plan.map({"basic": '"><img src=x>', "plus": "_[/red]", "gold": "$金^$"})
    frame = frame.rename(columns=HOSTILE)
    notes = tuple(Column(name, "number", "[link=x]<b>why", Spelling()) for name in frame)
    return frame, group, Provenance("</title><i>.csv", len(frame), 4, notes, ("<!-- a note",))


@pytest.fixture(scope="session")
def source(hostile):
    return hostile[2]


@pytest.fixture(scope="session")
def clusters(hostile):
    explanation = explain_clusters(hostile[0], 3)
    explanation.choice = ClusterChoice(3, True, (2, 3, 4), (0.2, 0.5, 0.3), False)
    return explanation


@pytest.fixture(scope="session")
def picks(hostile):
    return explain_picks(hostile[0], hostile[1], 4)
