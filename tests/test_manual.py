"""The manual's remaining code runs, and its links lead somewhere."""

import inspect
import re

import pytest

from tests import api_page
from tests.jobs.pages import ROOT, run_page

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/default-method.md",
        "docs/mixture.md",
        "docs/model-files.md",
        "docs/kernel.md",
        "docs/kmeans.md",
        "docs/large-data.md",
        "docs/separability.md",
        "docs/structure.md",
    ],
)
def test_a_pages_python_runs(page, tmp_path):
    assert len(run_page(ROOT / page, tmp_path, "python")) > 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{path}#{anchor}"


def test_the_tasks_run(tmp_path):
    run_page(ROOT / "docs" / "commands.md", tmp_path)
    assert {"wine.html", "later.csv", "picks.csv"} <= {path.name for path in tmp_path.iterdir()}


def test_the_api_page_is_current():
    assert api_page.PAGE.read_text("utf-8") == api_page.api_page(), "python -m tests.api_page"


@pytest.mark.parametrize("thing", api_page.public_things(), ids=lambda thing: thing.__name__)
def test_every_parameter_is_described(thing):
    words = set(re.findall(r"\w+", inspect.getdoc(thing)))
    assert set(inspect.signature(thing).parameters) - {"path", "options"} <= words
