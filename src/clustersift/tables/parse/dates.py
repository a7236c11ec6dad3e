"""Dates and times of day as people write them."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustersift.tables.columns import Spelling
from clustersift.tables.text import MISSING_AMOUNT, STRING, Text, distinct, is_missing, matching

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAME = f"(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?P<hour>\d\d?)[:.](?P<minute>[0-5]\d)(?:[:.](?P<second>[0-5]\d(?:\.\d+)?))? ?"
    r"(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?P<side>[-+])(?P<zone>\d\d):?(?P<zone_minute>\d\d)?)?"
)
_DAY_AND_MONTH = r"(?P<first>\d\d?)[-/.] ?(?P<next>\d\d?)[-/.] ?(?P<year>\d{4}|\d\d)"
_DATES = (
    rf"(?P<year>\d{{4}})[-/.年](?P<month>\d\d?|{_NAME})[-/.月](?P<day>\d\d?)日?",
    _DAY_AND_MONTH,
    rf"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<month>{_NAME})[-/., ]*(?P<year>\d{{4}}|\d\d)",
    rf"(?P<month>{_NAME})[-/. ]+(?P<day>\d\d?)(?:st|nd|rd|th)?[-/, ]+(?P<year>\d{{4}}|\d\d)",
    r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)",
    rf"(?P<month>\d\d/|{_NAME}[- ])(?P<year>(?:19|20)\d\d)",
)
_CENTURY_TURN = 69  # as in POSIX: 69 is 1969, and 68 is 2068
_MOSTLY = 0.9


def survey_dates(sample: Text, spelling: Spelling) -> tuple[bool, bool | None, str | None]:
    """Give whether cells are dates, whether they prove the day first, and one that leaves doubt."""
    cells, rows = distinct(sample)
    counts = np.bincount(rows) * ~is_missing(cells, spelling, MISSING_AMOUNT)
    if counts[matching(cells, r"\d[-/.: 年]|[-/ ]\d|\d[a-z]{3}\d")].sum() <= counts.sum() / 2:
        return False, None, None
    by_day, by_month = (_parse(cells, day_first) for day_first in (True, False))
    n_day, n_month = counts[~np.isnat(by_day)].sum(), counts[~np.isnat(by_month)].sum()
    if max(n_day, n_month) < _MOSTLY * counts.sum():
        return False, None, None
    if n_day != n_month:
        return True, bool(n_day > n_month), None
    differ = (by_day != by_month) & ~np.isnat(by_day)
    return True, None, cells.filter(differ)[0].as_py() if differ.any() else None


def read_dates(text: Text, spelling: Spelling) -> tuple[np.ndarray, list[str]]:
    """Give dates (in UTC where a zone is stated) or times of day, and the cells that are none."""
    try:
        text.slice(0, 64).cast(pa.timestamp("us"))
        return text.cast(pa.timestamp("us")).to_numpy(), []
    except pa.ArrowInvalid:
        cells, rows = distinct(text)
    moments = _parse(cells, spelling.day_first)
    strays = np.isnat(moments) & ~is_missing(cells, spelling, MISSING_AMOUNT)
    return moments[rows], cells.take(rows[strays[rows]]).to_pylist()


def as_days(moments: np.ndarray) -> np.ndarray:
    """Give dates as days since 1970, and times as parts of a day."""
    since = moments - np.datetime64(0, "s") if moments.dtype.kind == "M" else moments
    return since / np.timedelta64(1, "D")


def _parse(cells: pa.Array, day_first: bool) -> np.ndarray:
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    dates = np.full(len(cells), np.datetime64("NaT", "us"))
    for pattern in _DATES:
        unread = np.flatnonzero(np.isnat(dates))
        at, parts = _extract(cells.take(unread), f"^{_WEEKDAY}{pattern}(?:[t ,]+{_TIME})?$")
        if not len(at):
            continue
        if pattern == _DAY_AND_MONTH:
            order = ("day", "month") if day_first else ("month", "day")
            parts.update(zip(order, (parts["first"], parts["next"]), strict=True))
        dates[unread[at]] = _calendar_days(parts) + _time_of_day(parts)
    at, parts = _extract(cells, f"^{_TIME}$")
    if len(at) <= np.count_nonzero(~np.isnat(dates)):
        return dates
    times = np.full(len(cells), np.timedelta64("NaT", "us"))
    times[at] = _time_of_day(parts)
    return times


def _extract(cells: pa.Array, pattern: str) -> tuple[np.ndarray, dict[str, Any]]:
    found = pc.extract_regex(cells, pattern)
    at = np.flatnonzero(np.asarray(found.is_valid()))
    return at, dict(zip(found.type.names, found.take(at).flatten(), strict=True))


def _calendar_days(parts: dict[str, Any]) -> np.ndarray:
    year = _values(parts["year"]).astype(int)
    year += np.where(year >= 100, 0, np.where(year >= _CENTURY_TURN, 1900, 2000))
    named = pc.index_in(pc.utf8_slice_codeunits(parts["month"], 0, 3), pa.array(_MONTHS, STRING))
    numbered = _values(pc.replace_substring_regex(parts["month"], r"\D", "")).astype(int)
    month = numbered + named.fill_null(-1).to_numpy() + 1
    day = _values(parts["day"]).astype(int) if "day" in parts else 1
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + np.asarray(day - 1, "timedelta64[D]")
    real = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    return np.where(real, days, np.datetime64("NaT", "D"))


def _time_of_day(parts: dict[str, Any]) -> np.ndarray:
    hour = _values(parts["hour"])
    hour = np.where(matching(parts["half"], "m"), hour % 12, hour)
    hour = hour + 12 * matching(parts["half"], "p")
    zone = 60 * _values(parts["zone"]) + _values(parts["zone_minute"])
    minutes = (
        60 * hour + _values(parts["minute"]) + np.where(matching(parts["side"], "-"), zone, -zone)
    )
    return np.round((60 * minutes + _values(parts["second"])) * 1e6).astype("timedelta64[us]")


def _values(digits: Any) -> np.ndarray:
    return pc.utf8_lpad(digits, 1, "0").cast(pa.float64()).to_numpy()
