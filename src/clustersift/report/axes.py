"""What all charts share: an `ax`, one look, and users' text drawn as typed."""

from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.ft2font import FT2Font

from clustersift.explain.wording import shortened
from clustersift.report.palette import FAINT, MUTED
from clustersift.report.text import printable

LONGEST_LABEL = 40


def ready(ax: Axes | None, height: float = 4.5, width: float = 7.0) -> Axes:
    """Give the user's axes, or those of a new pyplot figure, in the charts' plain style."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    for side, spine in ax.spines.items():
        spine.set(visible=side in ("left", "bottom"), color=FAINT)
    ax.tick_params(color=FAINT)
    return ax


def label(text: str, longest: int = LONGEST_LABEL) -> str:
    """Make a name fit for a chart."""
    return shortened(printable(text), longest)


def literal(*texts: str) -> dict[str, Any]:
    """Give text properties that draw these as typed: no mathematics, and fonts that have them."""
    families = list(matplotlib.rcParams["font.family"])
    usual = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    lacking = frozenset(sign for sign in "".join(texts) if not usual.get_char_index(ord(sign)))
    return {"parse_math": False, "usetex": False, "fontfamily": families + _families_with(lacking)}


def name_axes(ax: Axes, x: str = "", y: str = "", title: str = "") -> None:
    """Set the labels and the title, which may hold users' text."""
    x, y, title = (label(text, 64) for text in (x, y, title))
    ax.set_xlabel(x, color=MUTED, **literal(x))
    ax.set_ylabel(y, color=MUTED, **literal(y))
    if title:
        ax.set_title(title, loc="left", **literal(title))


def name_rows(ax: Axes, names: list[str] | tuple[str, ...]) -> None:
    """Name the rows of a chart, the first on top."""
    names = [label(name) for name in names]
    ax.set_yticks(range(len(names)), names, **literal(*names))
    ax.set_ylim(len(names) - 0.5, -0.5)


def add_legend(ax: Axes, handles: list[Any], names: list[str]) -> None:
    """Put a legend of users' text beside the axes."""
    legend = ax.legend(
        handles, [""] * len(names), frameon=False, loc="upper left", bbox_to_anchor=(1, 1)
    )
    # Set afterwards, since a legend would drop a name that starts with an underscore.
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=label(name, 48), fontsize="small", **literal(label(name, 48)))


@cache
def _families_with(signs: frozenset[str]) -> list[str]:
    """Find installed fonts for characters that the usual font lacks, such as Chinese ones."""
    families, lacking = [], set(signs)
    upright = [font for font in font_manager.fontManager.ttflist if font.style == "normal"]
    for font in sorted(upright, key=lambda font: ("Sans" not in font.name, font.name)):
        if lacking and font.weight == 400 and "Last Resort" not in font.name:
            try:
                face = FT2Font(font.fname)
            except OSError:  # removed since Matplotlib listed it
                continue
            if found := {sign for sign in lacking if face.get_char_index(ord(sign))}:
                families.append(font.name)
                lacking -= found
    return families
