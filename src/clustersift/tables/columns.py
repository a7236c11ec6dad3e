"""What is known about a column: how its cells are spelt, and what it is for."""

from typing import TypeAlias

from clustersift.engine.parameters import check_choice
from clustersift.engine.parts import Part

NUMBER, CATEGORY, DATE, IDENTIFIER = "number", "category", "date", "identifier"
TEXT, CONSTANT, IGNORED, TARGET = "text", "constant", "ignored", "target"
WEIGHT, VECTOR = "weight", "vector"
FREE_ROLES = (NUMBER, CATEGORY, DATE, IDENTIFIER, TEXT, CONSTANT, IGNORED)  # any column may get one
ROLES = (*FREE_ROLES, TARGET, WEIGHT, VECTOR)

Scale: TypeAlias = tuple[tuple[str, ...], ...]  # rising steps, each with its words


class Spelling(Part, frozen=True, eq=True, tag="spelling"):
    """How to read a column's cells. A saved model keeps it, to read later files alike."""

    kind: str = TEXT  # number, date or text
    decimal: str = "."  # settles 1,234 and 1.234
    unit: str = ""  # the sign or word beside each number
    day_first: bool | None = False  # settles 01/02/2024; None if nothing has shown the order
    missing_codes: tuple[float, ...] = ()
    missing_words: tuple[str, ...] = ()  # besides the usual ones
    real_words: tuple[str, ...] = ()  # usual ones that are values here, such as NA for Namibia
    keep_case: bool = False  # AA, Aa and aa are three values, and 3.1 and 3.10 two
    shorthand: bool = True  # <5, 1,000+ and 1.2M are amounts
    fractions: bool = False  # 45% is 0.45, as the other cells have it
    scale: Scale = ()  # answers that count as 1, 2, 3 and so on
    ticked: bool = False  # a box, where a blank means no

    def __post_init__(self) -> None:
        check_choice("A column's kind", self.kind, (NUMBER, DATE, TEXT))
        check_choice("A column's decimal mark", self.decimal, (".", ","))


class Column(Part, frozen=True, eq=True, tag="column"):
    """A column of the file, with its role and the reason for it."""

    name: str
    role: str
    reason: str
    spelling: Spelling
    n_missing: int = 0
    n_distinct: int = 0
    left_out: bool = False  # of the fit, although its role would do
    described: bool = False  # profiled by cluster

    def __post_init__(self) -> None:
        check_choice(f"The role of column {self.name!r}", self.role, ROLES)

    @property
    def used(self) -> bool:
        """Whether clustering and selection see this column."""
        return self.role in (NUMBER, CATEGORY, VECTOR) and not self.left_out

    @property
    def plan(self) -> str:
        """What will be done with it."""
        if self.used:
            return f"used as a {self.role}"
        if self.described:
            return "its words describe the clusters" if self.role == TEXT else "described, not used"
        return {TARGET: "predicted", WEIGHT: "weighs the rows"}.get(self.role, "set aside")
