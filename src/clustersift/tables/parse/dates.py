"""Dates and times of day as people write them."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clustersift.engine.arrays import Array
from clustersift.tables.columns import Spelling
from clustersift.tables.text import MISSING_AMOUNT, Text, distinct, is_missing, matching

# pandas would make a date of almost anything, so a cell must first look like one.
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR, _DAY = r"(\d{4}|\d\d)", r"\d\d?(st|nd|rd|th|\.)?"
_TIME = r"\d\d?:[0-5]\d(:[0-5]\d(\.\d+)?)? ?([ap]m)? ?(z|utc|gmt)?([-+]\d\d(:?\d\d)?)?"
_DAY_AND_MONTH = rf"\d\d?[-/.] ?\d\d?[-/.] ?{_YEAR}"
_OTHER_DATES = (
    rf"\d{{4}}[-/.](\d\d?|{_MONTH})[-/.]\d\d?|{_DAY}[-/ ]?{_MONTH}[-/., ]*{_YEAR}"
    rf"|{_MONTH}[-/. ]+{_DAY}[-/, ]+{_YEAR}|(19|20)\d\d[-/]\d\d|(\d\d/|{_MONTH}[- ])(19|20)\d\d"
)
_RESPELLINGS = {
    r"(?i)^\s*((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?|日|\s+$": "",
    "[年月]": "-",
    r"(^| )(\d\d?)\.(\d\d)\.(\d\d)$": r"\1\2:\3:\4",
}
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


def read_dates(text: Text, spelling: Spelling) -> tuple[Array, list[str]]:
    """Give dates (in UTC where a zone is stated) or times of day, and the cells that are none."""
    try:
        text.slice(0, 64).cast(pa.timestamp("us"))
        return text.cast(pa.timestamp("us")).to_numpy(), []
    except pa.ArrowInvalid:
        cells, rows = distinct(text)
    moments = _parse(cells, bool(spelling.day_first))
    strays = np.isnat(moments) & ~is_missing(cells, spelling, MISSING_AMOUNT)
    return moments[rows], cells.take(rows[strays[rows]]).to_pylist()


def as_days(moments: Array) -> Array:
    """Give dates as days since 1970, and times as parts of a day."""
    since = moments - np.datetime64(0, "s") if moments.dtype.kind == "M" else moments
    return since / np.timedelta64(1, "D")


def _parse(cells: pa.Array, day_first: bool) -> Array:
    short_dates = matching(cells, r"^\s*(0?[1-9]|[12]\d|3[01])\.(0?[1-9]|1[0-2])\.\d\d\s*$")
    spelt = cells
    for pattern, plain in _RESPELLINGS.items():
        spelt = pc.replace_substring_regex(spelt, pattern, plain)
    if 2 * short_dates.sum() > len(cells):  # 04.03.24, and not 18.00.00
        spelt = pc.if_else(short_dates, pc.utf8_trim_whitespace(cells), spelt)
    text = spelt.to_pandas()
    numeric, other = (
        matching(spelt, f"^({d})([t ,]+{_TIME})?$") for d in (_DAY_AND_MONTH, _OTHER_DATES)
    )
    if (times := matching(spelt, f"^{_TIME}$")).sum() > (numeric | other).sum():
        return _read(("1970-01-01 " + text).where(times), False) - np.datetime64(0, "s")
    # Given 25/03 with the month first, pandas would swap them in silence.
    numeric &= ~matching(spelt, "^" + r"\d+\D+" * day_first + r"(1[3-9]|[2-9]\d)")
    return np.where(numeric, _read(text.where(numeric), day_first), _read(text.where(other), False))


def _read(text: pd.Series, day_first: bool) -> Array:
    """Read all by the first cell's format, which is fast, and any others one by one."""
    read = partial(pd.to_datetime, dayfirst=day_first, utc=True, errors="coerce")
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        moments = read(text).to_numpy("datetime64[us]", copy=True)
    unread = np.isnat(moments) & text.notna().to_numpy()
    moments[unread] = read(text[unread], format="mixed").to_numpy("datetime64[us]")
    return moments
