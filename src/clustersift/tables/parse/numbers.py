"""Numbers as people write them: 1.234,5 and $1,234.50 and (12) and 45 % and 1.2M and <5."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustersift.engine.arrays import Array
from clustersift.tables.columns import Spelling
from clustersift.tables.text import (
    LIKE_THOUSANDS,
    MISSING_AMOUNT,
    STRING,
    CellColumn,
    Text,
    distinct,
    is_missing,
    marks,
    matching,
)

Parts: TypeAlias = dict[str, CellColumn]  # of each distinct cell: digits, signs, unit and so on

LARGEST_EXACT = 2**53
_PROBE = 64

_CURRENCY = r"(?:[A-Z]{1,2})?\p{Sc}|(?:EUR|USD|GBP|CHF|CAD|AUD|JPY|CNY|INR|SEK|NOK|DKK|Rs\.?|kr\.?)"
_LETTER = "A-Za-z\u00c0-\u024f\u0370-\u04ff"  # the class of all letters compiles slowly
STEP_LABEL = rf" [-=] [{_LETTER}][{_LETTER} ']+"  # as in "10 - Extremely likely"
_PARTS = (
    rf"^'?(?P<bound>[<>]=?|[≤≥~]|) ?(?P<sign>[-+(]?) ?(?P<before>{_CURRENCY})? ?(?P<inner>[-+(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<power>[eE][-+]?\d{1,3})?"
    r"(?P<after> ?(?:[%‰°\p{Sc}][CF]?|kg|mg|g|lbs?|[kcm]?m|ml|ms|min|yrs?|kWh?)|[kKMBb]|[bm]n"
    rf"| [{_LETTER}][{_LETTER}/.]{{0,9}}[23]?|[元円])?(?P<last> ?\p{{Sc}})?"
    r"(?P<close>[-)]?)(?P<more>\+|\*{1,3}|[†‡]| ?\[\w{1,2}\]| \([a-z]\)|"
    rf"{STEP_LABEL})?$"
)
_POWERS = {"k": 3, "thousand": 3, "lakh": 5, "crore": 7, "trillion": 12}
_POWERS |= dict.fromkeys(["m", "mn", "mio", "mio.", "million", "millions"], 6)
_POWERS |= dict.fromkeys(["b", "bn", "mrd", "mrd.", "billion", "billions"], 9)
_UNDETECTED = r"^\s*(< ?(l?lo[dq]|m?dl|lod/loq)|bdl)\s*$"  # below a laboratory's limit
_FLAG = "^[bcdefnprsuz]{1,3}$"  # as statistical offices mark breaks and estimates
_DIGITS = {
    ".": r"^(\d*|[1-9]\d{0,2}([, ']\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?$",
    ",": r"^(\d*|[1-9]\d{0,2}([. ']\d{3})+)(,\d+)?$",
}
_COMMON_GAPS = pa.array(["", " ", "NA", "N/A", "?", "null", "NULL", "None", "-", "."], STRING)


def plain_numbers(text: Text) -> Array | None:
    """Read a column that holds only numbers as programs write them, which is the fast case."""
    numbers = _cast(text)
    return _cast(_without_gaps(text)) if numbers is None else numbers


def _without_gaps(text: Text) -> Text:
    return pc.if_else(pc.is_in(text, _COMMON_GAPS), pa.scalar(None, STRING), text)


def _cast(text: Text) -> Array | None:
    # Arrow goes on after a bad cell, and each costs much, so a few cells are tried first.
    try:
        if len(text) > 20 * _PROBE:
            text.slice(0, _PROBE).cast(pa.float64())
        return text.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None


def may_group_thousands(text: Text, fractional: Array) -> bool:
    """Tell whether the points in a plain column could all be thousands marks, as in 12.669."""
    if not LIKE_THOUSANDS.fullmatch(text[int(fractional.argmax())].as_py()):
        return False
    decimals = r"^-?0\.|\.\d{0,2}$|\d{4}|\de"
    return not any(matching(part, decimals).any() for part in (text.slice(0, _PROBE), text))


def is_zero_padded(text: Text, numbers: Array) -> bool:
    """Tell whether whole numbers are written as codes, such as 0007. Hours and months are not."""
    padded = marks(pc.starts_with(text, "0")) & (numbers >= 1)
    return bool(padded.any()) and bool(matching(text.filter(padded), r"^\d{3,}$").any())


@dataclass(frozen=True)
class Survey:
    """What a sample of a column's cells shows about its numbers."""

    is_numeric: bool
    decimal: str | None = None  # the mark, if the cells prove it
    unit: str = ""
    doubtful: str | None = None  # a cell that reads both ways, such as 1,234
    all_doubtful: bool = False  # if so, the two readings differ only by a factor
    contested: bool = False  # some cells prove the point, and others the comma
    fractions: bool = False


def survey_numbers(sample: Text, spelling: Spelling) -> Survey:
    """Decide whether cells are numbers, a few stray words apart, and how they are written."""
    cells, rows = distinct(sample)
    counts = np.bincount(rows) * ~is_missing(cells, spelling, MISSING_AMOUNT)
    counts[matching(cells, r"^\s*[-+]?(inf|infinity|∞)\s*$|" + _UNDETECTED)] = 0
    parts = _split(cells)
    by_point, by_comma = (matching(parts["digits"], _DIGITS[mark]) & (counts > 0) for mark in ".,")
    readable = by_point | by_comma
    if not _mostly(readable, counts):
        return Survey(False)
    numbers = _magnitudes(parts, ".")
    unit = _unit_of(parts, numbers, readable, counts)
    if unit is None or _are_bands(parts, numbers, readable) or _are_named(parts, readable):
        return Survey(False)
    marked = matching(parts["digits"], "[.,]")
    doubtful = by_point & by_comma & marked
    for_point, for_comma = counts[by_point & ~by_comma].sum(), counts[by_comma & ~by_point].sum()
    example = parts["digits"].filter(doubtful)[0].as_py() if doubtful.any() else None
    decimal = None
    if for_point or for_comma:
        decimal = "," if for_comma > for_point else "."
    elif example and _mark_groups_thousands(parts["digits"], doubtful, readable & ~marked):
        decimal = "," if "." in example else "."
    contested = bool(example and 50 * min(for_point, for_comma) > max(for_point, for_comma))
    fractions = unit == "%" and _bare_ratio(parts, numbers, readable) < 0.1
    unit = "" if fractions else unit
    return Survey(
        True, decimal, unit, example, bool(doubtful[readable].all()), contested, fractions
    )


def _unit_of(parts: Parts, numbers: Array, readable: Array, counts: Array) -> str | None:
    """Give the numbers' one unit, "" if they have none, or None if they have several."""
    units = set(parts["unit"].filter(readable).to_pylist()) - {""}
    bare = readable & matching(parts["unit"], "^$")
    is_flagged = matching(parts["unit"], _FLAG) & ~parts["multiplied"]
    if (bare | is_flagged)[readable].all() and 3 * counts[bare].sum() > counts[readable].sum():
        return ""
    ratio = _bare_ratio(parts, numbers, readable)
    is_measure = units == {"m"} or (units == {"k"} and not matching(parts["after"], "^k").any())
    in_millions = (matching(parts["after"], "(?-i)^M") & readable).any()
    if is_measure and not in_millions and not ratio > 100:  # metres and kelvins
        return units.pop()
    if units == {"b"} and not (numbers[readable] % 1).any():  # seats and grades, such as 12B
        return None
    own = pc.if_else(parts["multiplied"], parts["currency"], parts["unit"])
    units = set(own.filter(readable).to_pylist()) - {""}
    unknown_multiple = ratio > 1000 and not parts["multiplied"].any()
    if len(units) > 1 or (unknown_multiple and matching(parts["after"], "[a-z]").any()):
        return None
    return next(iter(units), "")


def _bare_ratio(parts: Parts, numbers: Array, readable: Array) -> float:
    """Say how many times larger the numbers without a unit are than those with one, or NaN."""
    bare, sized = matching(parts["unit"], "^$"), readable & (numbers > 0) & np.isfinite(numbers)
    without, beside = numbers[sized & bare], numbers[sized & ~bare]
    return float(np.median(without) / np.median(beside)) if len(without) * len(beside) else np.nan


def _are_bands(parts: Parts, numbers: Array, readable: Array) -> bool:
    """Tell categories such as <=50K and >50K, which their numbers alone would not keep apart."""
    if not matching(parts["bound"], ".")[readable].any() or readable.sum() > 12:
        return False
    bands = set(zip(parts["bound"].filter(readable).to_pylist(), numbers[readable], strict=True))
    return len(set(numbers[readable])) < max(len(bands), 3)


def _are_named(parts: Parts, readable: Array) -> bool:
    """Tell codes such as "1 - North" from a rating that has words only at some of its steps."""
    is_labelled = matching(parts["bound"], STEP_LABEL)[readable]
    return bool(
        is_labelled.any() and np.count_nonzero(~is_labelled) < max(is_labelled.sum() - 1, 2)
    )


def _mostly(readable: Array, counts: Array) -> bool:
    """Tell amounts with stray words from categories such as 1, 2, 3 and "more"."""
    n_numbers, n_strays = counts[readable].sum(), counts[~readable].sum()
    if n_strays <= (n_numbers >= 4) + n_numbers // 200:
        return bool(n_numbers)
    few_words = np.count_nonzero(counts[~readable]) <= 3 and readable.sum() > 20
    return bool(readable.sum() > 12 and n_strays <= n_numbers * (3 if few_words else 0.1))


def _mark_groups_thousands(digits: Text, doubtful: Array, bare: Array) -> bool:
    """Beside 669, three decimals would not be kept in 3.750, nor be the only kind to occur."""
    if not (bare & ~matching(digits, "^0$")).any() or (bare & matching(digits, r"\d{4}")).any():
        return False
    many = doubtful.sum() >= 20 or (bare & matching(digits, r"\d{3}")).sum() >= 5
    return bool(many or (doubtful & matching(digits, "0$")).any())


def read_numbers(text: Text, spelling: Spelling) -> tuple[Array, list[str]]:
    """Give a column's numbers, and the cells that are neither numbers nor words for "missing"."""
    if spelling.decimal == ".":
        numbers = plain_numbers(text)
    elif not pc.any(pc.match_substring(text, ".")).as_py():
        numbers = plain_numbers(pc.replace_substring(text, ",", "."))
    else:
        numbers = None
    if numbers is not None:
        return numbers, []
    cells, rows = distinct(text)
    numbers = _parse(cells, spelling)
    strays = np.isnan(numbers) & ~is_missing(cells, spelling, MISSING_AMOUNT)
    return numbers[rows], cells.take(rows[strays[rows]]).to_pylist()


def _parse(cells: pa.Array, spelling: Spelling) -> Array:
    """Read each cell. A bound, such as <5, counts as its number."""
    parts = _split(cells)
    numbers = _magnitudes(parts, spelling.decimal)
    multiplied = parts["multiplied"] & ~marks(pc.equal(parts["unit"], spelling.unit))
    multiplied &= spelling.shorthand
    words = parts["word"].filter(multiplied).to_pylist()
    # In floats, 1.1 * 1e6 is not 1,100,000.
    pairs = zip(numbers[multiplied], words, strict=True)
    numbers[multiplied] = [float(f"{x * 10 ** _POWERS[word]:.15g}") for x, word in pairs]
    units = pc.if_else(multiplied, parts["currency"], parts["unit"])
    if spelling.unit:
        numbers[~marks(pc.is_in(units, pa.array(["", spelling.unit], STRING)))] = np.nan
    if spelling.fractions:
        numbers[matching(units, "%")] /= 100
    if spelling.shorthand:
        numbers[matching(cells, _UNDETECTED)] = 0
    else:
        numbers[matching(parts["bound"], ".") | matching(parts["after"], "(?-i)^([kKMBb]|.n)$")] = (
            np.nan
        )
    return np.where(matching(parts["signs"], r"^(-|\(\))$"), -numbers, numbers)


def _magnitudes(parts: Parts, decimal: str) -> Array:
    """Read the digits with the column's decimal mark, or else with the other one."""
    numbers = np.full(len(parts["digits"]), np.nan)
    for mark in (".,".replace(decimal, ""), decimal):
        fits = matching(parts["digits"], _DIGITS[mark])
        digits = pc.replace_substring_regex(parts["digits"].filter(fits), rf"[^\d{mark}]", "")
        spelt = _joined(pc.replace_substring(digits, ",", "."), parts["power"].filter(fits))
        numbers[fits] = spelt.cast(pa.float64()).to_numpy()
    return numbers


def _split(cells: pa.Array) -> Parts:
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pc.replace_substring_regex(pc.utf8_normalize(cells, "NFKC"), "[\u2212\u2013]", "-")
        cells = pc.replace_substring_regex(
            pc.replace_substring(cells, "\u2019", "'"), r"\p{Cf}", ""
        )
    found = pc.extract_regex(pc.utf8_trim_whitespace(cells), _PARTS)
    bound, sign, before, inner, digits, power, after, last, close, more = found.flatten()
    signs, word, currency = _joined(sign, inner, close), _folded(after), _folded(before, last)
    multiplied = marks(pc.is_in(word, pa.array(list(_POWERS), STRING)))
    if multiplied.any():  # "33.1 b" is flagged, and "$33.1 b" is billions
        multiplied &= ~marks(pc.equal(after, " b")) | matching(currency, ".")
    return {
        "digits": pc.if_else(matching(signs, r"^([-+]?|\(\))$"), digits, pa.scalar(None, STRING)),
        "power": power,
        "signs": signs,
        "bound": _joined(bound, more),
        "after": after,
        "word": word,
        "currency": currency,
        "multiplied": multiplied,
        "unit": _folded(before, after, last),
    }


def _joined(*pieces: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, pa.scalar("", STRING))


def _folded(*pieces: pa.Array) -> pa.Array:
    return pc.utf8_lower(pc.utf8_trim_whitespace(_joined(*pieces)))
