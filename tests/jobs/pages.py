"""Run the code of a manual page. `python -m tests.jobs.pages` redraws the examples' pictures."""

import contextlib
import re
import shlex
import shutil
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt

from clustersift.cli.main import main

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "docs" / "examples"


def run_page(page, folder, languages="python|sh"):
    """Run a page's blocks in order, in `folder`, and give the names that they defined."""
    names = {}
    blocks = re.findall(rf"^```({languages})\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    shutil.copytree(ROOT / "examples", Path(folder, "examples"))
    plt.switch_backend("agg")
    with contextlib.chdir(folder):
        for language, code in blocks:
            if language == "python":
                exec(compile(code, page.name, "exec"), names)
            else:
                for line in code.replace("\\\n", "").splitlines():
                    assert main(shlex.split(line)[1:]) == 0, line
    plt.close("all")
    return names


if __name__ == "__main__":
    for page in EXAMPLES.glob("*.md"):
        with tempfile.TemporaryDirectory() as folder:
            run_page(page, folder)
            shutil.copy(Path(folder, f"{page.stem}.png"), EXAMPLES)
