"""Numbers and lists as a reader wants them."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np


def number(value: float, spread: float = 0.0) -> str:
    """Write a value with the digits that matter in a column that varies by about `spread`."""
    if not math.isfinite(value):
        return "missing"
    scale = spread or abs(value)
    if value == 0 or not math.isfinite(scale):
        return f"{value + 0.0:g}"
    decimals = 2 - math.floor(math.log10(scale))
    if not 1e-6 < scale < 1e15 or abs(value) > 1e15:
        digits = decimals + math.floor(math.log10(abs(value))) + 1
        return f"{value:.{min(max(digits, 3), 15)}g}"
    return exact_number(round(value, max(decimals, 0)))


def exact_number(value: float) -> str:
    """Write a value in full. Four-digit numbers get no comma, since they may be years."""
    return f"{value + 0.0:{',' if abs(value) >= 10_000 else ''}.15g}"


def percent(share: float) -> str:
    """Write a share, and never round some to none or most to all."""
    if 0 < share < 0.005:
        return "<1%"
    if 0.995 <= share < 1 - 1e-9:
        return ">99%"
    return f"{share:.0%}"


def shortened(text: str, longest: int) -> str:
    """Cut the middle out of a long text, since names often differ only at the end."""
    if len(text) <= longest:
        return text
    tail = longest // 3
    return f"{text[: longest - tail - 1]}…{text[-tail:]}"


def column_label(name: str, level: str | None = None) -> str:
    """Write a column's name, with one of its levels. A bare number would read as a value."""
    name = f"column {name}" if name.isdigit() else name
    return name if level is None else f"{name} = {level}"


def brief(names: Sequence[str], longest: int = 30) -> list[str]:
    """Drop a closing aside such as "(mm)" from each name, unless it tells two names apart."""
    bare = [re.sub(r"(?<=\S) [(\[][^()\[\]]+[)\]]$", "", name) for name in names]
    uses = Counter(bare)
    return [
        shortened(word if uses[word] == 1 else name, longest)
        for name, word in zip(names, bare, strict=True)
    ]


def json_ready(value: object) -> Any:
    """Turn nested tuples and NumPy numbers into JSON's types, and NaN into None."""
    if isinstance(value, dict):
        return {key: json_ready(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [json_ready(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
