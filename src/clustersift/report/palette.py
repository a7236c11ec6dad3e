"""The colours that the terminal, the charts and the page share."""

import colorsys
from collections.abc import Sequence

from clustersift.explain.bins import MISSING_LEVEL, OTHER_LEVEL

INK = "#1f2933"
MUTED = "#66717e"
FAINT = "#c9cfd6"
ACCENT = "#2f6db5"
_CLUSTERS = (
    *(ACCENT, "#e07b1a", "#2e9467", "#c8434f", "#8560b8"),
    *("#1fa3b5", "#96633f", "#d564a8", "#8c9620", "#5d6b7a"),
)
_LEVELS = ("#b9d0e8", "#34577d", "#f0c987", "#7fb8a4", "#a8556b", "#c7b3de", "#7a7442")
_LEFTOVERS = (OTHER_LEVEL, MISSING_LEVEL)
_PALE, _DEEP = (198, 219, 239), (20, 60, 115)
_LOW, _HIGH = (166, 140, 204), (84, 184, 160)


def cluster_colour(cluster: int) -> str:
    """Give a cluster's colour. Past the first ten, hues are spread by the golden angle."""
    if cluster < len(_CLUSTERS):
        return _CLUSTERS[cluster]
    shade = colorsys.hls_to_rgb(cluster * 0.381966 % 1, 0.34 + 0.07 * (cluster % 3), 0.6)
    return _hex(*(255 * part for part in shade))


def level_colour(levels: Sequence[str], position: int, is_ordered: bool) -> str:
    """Give the colour of a level. Ordered ones darken as they rise, and leftovers are grey."""
    if levels[position] in _LEFTOVERS:
        return "#e3e6ea"
    if not is_ordered:
        return _LEVELS[position % len(_LEVELS)]
    depth = position / max(sum(level not in _LEFTOVERS for level in levels) - 1, 1)
    return _hex(*(low + depth * (high - low) for low, high in zip(_PALE, _DEEP, strict=True)))


def lean_colour(lean: float) -> str:
    """Give purple for lower than the other rows, white for the same, and green for higher."""
    depth = min(abs(lean), 1.0) ** 1.3
    return _hex(*(255 + depth * (part - 255) for part in (_HIGH if lean > 0 else _LOW)))


def ink_on(colour: str) -> str:
    """Give a text colour that can be read on this background."""
    red, green, blue = bytes.fromhex(colour[1:])
    return INK if 0.3 * red + 0.6 * green + 0.1 * blue > 135 else "#ffffff"


def _hex(*parts: float) -> str:
    return "#" + bytes(round(part) for part in parts).hex()
