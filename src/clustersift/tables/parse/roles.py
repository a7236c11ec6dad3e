"""What a column is for, judged by its name and its values. Each rule gives its reason."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from clustersift.engine.arrays import Array
from clustersift.tables.columns import CATEGORY, CONSTANT, DATE, IDENTIFIER, NUMBER, TEXT, Column
from clustersift.tables.names import UNNAMED
from clustersift.tables.parse.codes import NumberSummary
from clustersift.tables.text import Text, matching, spread
from clustersift.tables.wording import counted, quoted

MOST_LEVELS = 50  # a category's rarer values get no 0/1 column

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+|#")
TWO_VALUES = "it has two values"

_THING = (
    "account|acct|animal|applicant|application|article|booking|card|case|claim|client|contract|cust"
    "|customer|device|emp|employee|hospital|household|individual|invoice|item|kunden|listing|loan"
    "|member|movie|obs|observation|order|participant|passenger|patient|person|player|policy|product"
    "|record|ref|reference|respondent|roll|row|sample|seq|serial|session|stock|store|student|subject"
    "|ticket|transaction|user|visit"
)
_IDENTIFYING = re.compile(
    r"^id |(^| )(id|uid|uuid|guid|identifier|isbn|ssn|iban|sku|barcode|seqn|fips)$"
    rf"|(^| )({_THING}) ?(code )?(id|key|number|nummer|num|no|nr|code|#)$|编号$"
)
_POSTAL = re.compile(r"(^| )(zip|zip ?code|post(al)? ?code|plz)$")
_PHONE = re.compile(r"(^| )(tele)?phone( ?(number|no))?$")
_MAY_IDENTIFY = re.compile(rf"({_THING}|index|idx|key|no|nr|#|s ?no|sr no|sl no|code|[cpsu]id)")
_INDIVIDUAL = re.compile("customer|individual|participant|patient|respondent|subject|user")
_MEASURED = re.compile(r"\b(age|year|dose|count|size|score|length|amount|price|weight|depth)s?\b")
_CODED = re.compile(
    r"(^| )(region|channel|type|class|category|group|code|colou?r|race|ethnicity|country|state"
    r"|zone|segment|brand|department|species|site|batch|status|marital|occupation|origin|cluster)$"
)
_DATED = re.compile(r"\b(date|datetime|timestamp|datum|fecha|dt|dob)\b")
_REMARKS = re.compile(r"(^| )(comment|note|remark|description|feedback|review|text|message)s?$")


class Place(NamedTuple):
    """Where a column stands."""

    name: str
    position: int
    in_matrix: bool  # among so many number columns that none of them is a coded category
    row_numbers: Array | None = None  # if the values are a sample
    alone_is_long: bool = False  # no other column has long numbers

    @property
    def words(self) -> str:
        """The name as lower-case words: customerID gives "customer id"."""
        return " ".join(_WORD.findall(self.name)).lower()

    @property
    def is_blank(self) -> bool:
        """Whether the header leaves this column out, as it does for row names."""
        return self.name.startswith((UNNAMED, "__index_level_"))


def constant_role(n_distinct: int) -> tuple[str, str]:
    """Give the role of a column with fewer than two values."""
    return CONSTANT, "it has one value" if n_distinct else "it is empty"


def named_as_identifier(place: Place) -> bool:
    """Tell whether a name such as "Customer ID" or "order_no" says what the column is."""
    return bool(_IDENTIFYING.search(place.words))


def number_role(place: Place, numbers: Array, profile: NumberSummary) -> tuple[str, str]:
    """Tell amounts from numbers that name, date or classify the rows."""
    if profile.n_distinct < 2:
        return constant_role(profile.n_distinct)
    if not profile.is_whole:
        return NUMBER, "it holds numbers"
    words = place.words
    if _DATED.search(words) and _could_be_dates(profile):
        return DATE, "its name and range are those of dates kept as numbers"
    if reason := _why_identifier(place, numbers, profile):
        return IDENTIFIER, reason
    if not place.in_matrix and profile.n_filled >= 3 * profile.n_distinct:
        if profile.n_distinct == 2:
            return CATEGORY, TWO_VALUES
        if profile.n_distinct <= MOST_LEVELS and _CODED.search(words):
            return CATEGORY, f"its name suggests that its {profile.n_distinct} numbers are codes"
    return NUMBER, "it holds whole numbers"


def _could_be_dates(profile: NumberSummary) -> bool:
    """Try spreadsheet days, 20240131, and seconds or milliseconds since 1970."""
    ranges = [(10_000, 60_000), (19e6, 21e6), (1e8, 4e9), (1e11, 4e12)]
    return any(low <= profile.lows[0] and profile.highs[0] <= high for low, high in ranges)


def _why_identifier(place: Place, numbers: Array, profile: NumberSummary) -> str | None:
    # A few cells such as 31a are no numbers, and leave gaps.
    all_differ = profile.n_distinct == profile.n_filled >= 0.9 * len(numbers)
    if named_as_identifier(place) and (all_differ or profile.n_distinct > 2):
        return "its name says so"
    median = profile.quartiles[1]
    if (_POSTAL.search(place.words) and median >= 100) or (
        _PHONE.search(place.words) and median >= 1e6
    ):
        return "its name and its numbers say so"
    if all_differ and len(numbers) > 2 and place.is_blank and place.position == 0:
        return "it labels the rows, under an empty header cell"
    if profile.n_distinct < 10:
        return None
    if (_MAY_IDENTIFY if all_differ else _INDIVIDUAL).fullmatch(place.words) and _are_serial(
        profile
    ):
        return "its name and its many whole numbers suggest so"
    if all_differ and _counts_rows(place, numbers, profile) and not _MEASURED.search(place.words):
        return "it counts the rows"
    seldom_repeat = profile.n_distinct >= max(30, 0.8 * len(numbers))
    if place.name.isdigit() and place.alone_is_long and seldom_repeat:
        lower, median, upper = profile.quartiles
        if place.position == 0 or upper - lower < 0.05 * median:
            return "it has no name, and it alone holds long numbers that seldom repeat"
    return None


def _are_serial(profile: NumberSummary) -> bool:
    """Tell numbers that were handed out from amounts: they fill their range, or it is narrow."""
    low, high = profile.lows[0], profile.highs[0]
    are_long = low >= 1e7 and len(f"{low:.0f}") == len(f"{high:.0f}")
    return high - low < max(3 * profile.n_distinct, 0.2 * low) or are_long


def _counts_rows(place: Place, numbers: Array, profile: NumberSummary) -> bool:
    rows = np.arange(len(numbers)) if place.row_numbers is None else place.row_numbers
    if place.position == 0 and profile.lows[0] in (0, 1) and profile.highs[0] <= 1.1 * len(numbers):
        return True  # although rows were shuffled, or a few removed
    is_filled = ~np.isnan(numbers)
    numbers, rows = numbers[is_filled], rows[is_filled]
    start = numbers[0] - rows[0]
    from_round = 100 < start < 1e12 and np.log10(start - 1) % 1 == 0  # 101, 1001
    return (start in (0, 1) or from_round) and np.array_equal(numbers, rows + start)


def only_long_column(profiles: Mapping[str, NumberSummary]) -> str | None:
    """Name the one column, among several, whose numbers have six digits or more."""
    sizes = {name: abs(p.quartiles[1]) for name, p in profiles.items() if p.n_filled}
    long = [name for name, size in sizes.items() if size >= 1e4]
    return long[0] if len(long) == 1 and len(sizes) > 3 and sizes[long[0]] >= 1e5 else None


def text_role(place: Place, text: Text, counts: Array) -> tuple[str, str]:
    """Tell categories from names and remarks. `counts` has each distinct value's rows."""
    n_distinct, n_filled = len(counts), int(counts.sum())
    if n_distinct < 2:
        return constant_role(n_distinct)
    if named_as_identifier(place) and (n_distinct > 2 or n_filled == 2):
        return IDENTIFIER, "its name says so"
    if _POSTAL.search(place.words) and n_distinct > 2 and matching(spread(text, 200), r"\d").any():
        return IDENTIFIER, "its name and its digits say so"
    mostly_distinct = n_distinct > max(0.5 * n_filled, 8) or n_distinct == n_filled > 2
    scattered = np.sort(counts)[-MOST_LEVELS:].sum() <= 0.5 * n_filled
    n_words = pc.mean(pc.count_substring(spread(text.drop_null(), 2000), " ")).as_py() + 1
    if n_words >= 4 and (mostly_distinct or scattered):
        return TEXT, "it holds phrases that seldom repeat"
    if n_words >= 2 and _REMARKS.search(place.words) and (counts.min() == 1 or scattered):
        return TEXT, "its name and phrases are those of remarks"
    if mostly_distinct:
        return IDENTIFIER, f"it has {n_distinct:,} different values in {counted(n_filled, 'row')}"
    if scattered:
        return IDENTIFIER, f"its {n_distinct:,} values each name a few rows"
    return CATEGORY, f"it has {n_distinct:,} values that repeat"


def repeated_identifier(columns: Sequence[Column], n_rows: int) -> list[str]:
    """Note an identifier with several rows each, as a customer's in a list of invoices."""
    repeated = [
        column
        for column in columns
        if column.role == IDENTIFIER
        and 1 < column.n_distinct <= (n_rows - column.n_missing) / 2
        and re.search(rf"\b({_THING}|id)", Place(column.name, 0, False).words)
    ]
    repeated.sort(
        key=lambda column: not re.search(f"cust|client|{_INDIVIDUAL.pattern}", column.name.lower())
    )
    return [
        f"{quoted(column.name)} repeats, with {column.n_distinct:,} values in {n_rows:,} rows. "
        "Rows are clustered, and not what it names; for that, sum the table up to one row for each."
        for column in repeated[:1]
    ]
