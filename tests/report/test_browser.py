"""The pages in a real browser: Chromium from PATH."""

import shutil

import pytest

from clustersift.report.page import cluster_page, for_notebook, selection_page

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")
def test_pages_load_cleanly_and_keep_hostile_names_as_text(clusters, picks, source, tmp_path):
    from playwright.sync_api import sync_playwright

    pages = [cluster_page(clusters, source), selection_page(picks, source)]
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS).new_page()
        faults, requests = [], []
        for event in ("console", "pageerror", "dialog"):
            tab.on(event, lambda fault: faults.append(fault))
        tab.on("request", lambda request: requests.append(request.url))
        paths = [tmp_path / f"{job}.html" for job in ("cluster", "select")]
        for path, page in zip(paths, pages, strict=True):
            path.write_text(page, encoding="utf-8")
            tab.goto(path.as_uri())
            text = tab.inner_text("body")
            for typed in (
                "<script>alert(1)</script>",
                "$x^$ [bold]",
                "套餐 Société",
                "<img src=x>",
            ):
                assert typed in text
            assert tab.title().startswith(source.name)
            assert tab.locator("script, img, a").count() == 0
            for width in (1280, 360):
                tab.set_viewport_size({"width": width, "height": 800})
                assert tab.evaluate("document.documentElement.scrollWidth") <= width
        assert requests == [path.as_uri() for path in paths]

        style = "JSON.stringify({...getComputedStyle(document.querySelector('h1'))})"
        tab.set_content("<h1>A notebook</h1>")
        before = tab.evaluate(style)
        tab.set_content("<h1>A notebook</h1>" + for_notebook(pages[0]))
        assert "600 rows" in tab.frame_locator("iframe").locator("h1").inner_text()
        assert tab.evaluate(style) == before
        assert faults == []
