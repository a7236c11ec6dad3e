"""Outputs tell no more than the user meant them to."""

import re
import sys
from pathlib import Path

import pytest

from tests.jobs.samples import customers


def test_a_page_shows_no_row_unless_asked(run):
    frame = customers()[0].astype({"age": object})
    frame.loc[3, "age"], frame.loc[[4, 9], "plan"] = "ask Eve 555-0101", "Bob's own deal"
    frame.to_csv("in.csv", index=False)
    assert "555-0101" in run("cluster in.csv -k 3 --report page.html").err
    page = Path("page.html").read_text(encoding="utf-8")
    assert not [text for text in ("555-0101", "own deal", "Typical rows") if text in page]
    assert run("cluster in.csv -k 3 --report page.html --show-rows").status == 0
    assert "Typical rows" in Path("page.html").read_text(encoding="utf-8")


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX permissions")
def test_outputs_are_as_private_as_the_input(run):
    Path("in.csv").chmod(0o600)
    Path("out.csv").touch(0o644)
    assert run("cluster in.csv -k 3 --out out.csv --report page --save model").status == 0
    assert {path.stat().st_mode & 0o777 for path in Path().iterdir()} == {0o600}


@pytest.mark.parametrize("k", [2, 4])
def test_a_cluster_of_one_row_does_not_show_it(run, k):
    frame = customers()[0].select_dtypes("number")
    frame.iloc[0] = 87654
    frame.to_csv("in.csv", index=False)
    done = run(f"cluster in.csv -k {k} --method kmeans --no-scale --report page.html")
    assert "  1 row (" in done.out
    assert "(withheld)" in done.out
    assert not re.search(r"87,[67]\d\d", done.out + Path("page.html").read_text(encoding="utf-8"))
