"""Numbers that stand for "missing", such as -999.

A code looks like one, is its column's least or greatest value, and lies far from the real values.
"""

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array

_NINES = re.compile(r"-9+(\.9+|\.25)?|99+(\.9+)?")
_ROUND = re.compile(r"-([1-9]00+|([78])\2\2+|32767|32768)")


class NumberSummary(NamedTuple):
    """A number column at a glance. Its ends are its few least and greatest distinct values."""

    n_filled: int
    n_distinct: int
    is_whole: bool
    lows: tuple[float, ...] = ()  # rising
    highs: tuple[float, ...] = ()  # falling
    n_lowest: int = 0
    n_highest: int = 0
    quartiles: tuple[float, ...] = ()


def summary_of(numbers: Array) -> NumberSummary:
    """Describe a column with one sort."""
    ordered = np.sort(numbers)
    ordered = ordered[: ordered.searchsorted(np.inf)]
    n = len(ordered)
    if n == 0:
        return NumberSummary(0, 0, False)
    levels = ordered[np.concatenate(([True], ordered[1:] != ordered[:-1]))]
    lows, highs = levels[:4].tolist(), levels[:-5:-1].tolist()
    return NumberSummary(
        n,
        len(levels),
        all(low % 1 == 0 for low in lows) and bool((levels == np.floor(levels)).all()),
        tuple(lows),
        tuple(highs),
        int(ordered.searchsorted(levels[0], "right")),
        n - int(ordered.searchsorted(levels[-1])),
        (float(ordered[n // 4]), float(ordered[n // 2]), float(ordered[3 * n // 4])),
    )


def missing_codes(profiles: Mapping[str, NumberSummary]) -> dict[str, tuple[float, ...]]:
    """Give each column those of the table's codes that it holds, far from its real values."""
    proven: set[float] = set()
    suspected: Counter[float] = Counter()
    for profile in profiles.values():
        for code, count in _ends(profile):
            if _is_proven(code, count, profile):
                proven.add(code)
            elif code < 0 and count > 1 and profile.n_distinct > 5 and _is_apart(code, profile):
                suspected[code] += 1
    proven |= {code for code, n_columns in suspected.items() if n_columns >= 3 and code != -100}
    return {
        name: tuple(
            code
            for code in sorted(proven & {*profile.lows, *profile.highs})
            if _is_apart(code, profile, proven)
        )
        for name, profile in profiles.items()
        if proven
    }


def _ends(profile: NumberSummary) -> list[tuple[float, int]]:
    """Give those of the least and greatest value that look like codes, with their counts."""
    if profile.n_distinct < 3:
        return []
    ends = [(profile.lows[0], profile.n_lowest)] if profile.lows[0] <= -9 else []
    ends += [(profile.highs[0], profile.n_highest)] if profile.highs[0] >= 99 else []
    return [end for end in ends if _NINES.fullmatch(f"{end[0]:.7g}") or _is_round(end[0])]


def _is_round(code: float) -> bool:
    return bool(_ROUND.fullmatch(f"{code:.10g}"))


def _is_proven(code: float, count: int, profile: NumberSummary) -> bool:
    low, high = _real_range(code, profile)
    gap = max(low - code, code - high) / (high - low)
    if _is_round(code):  # -100 is a total loss, and one -200 may be a refund
        return code != -100 and count > 2 and gap > 2
    if count == 1:
        return abs(code) >= 999 and (gap > 5 or code < 0 <= low)
    if code < 0:
        return gap > 1 or (low >= 0 and code <= -99)
    priced = all(value % 10 >= 9 for value in profile.highs)
    return not priced and gap > (2 if code >= 999 else 5)


def _is_apart(code: float, profile: NumberSummary, codes: set[float] | None = None) -> bool:
    low, high = _real_range(code, profile, codes)
    if np.isnan(low):
        return profile.n_filled > 0
    if code < 0 <= low:
        return True
    return max(low - code, code - high) > (high - low) * (0.5 if code < 0 else 1)


def _real_range(
    code: float, profile: NumberSummary, codes: set[float] | None = None
) -> tuple[float, ...]:
    codes = codes or {code}
    return tuple(
        next((value for value in end if value not in codes), np.nan)
        for end in (profile.lows, profile.highs)
    )
