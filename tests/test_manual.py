"""The manual's remaining code runs, and its links lead somewhere."""

import re

import pytest

from tests.jobs.pages import ROOT, run_page

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/architecture.md",
        "docs/choosing-k.md",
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
