"""Where a table came from and what was done to it, as the renderers take it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ColumnNote:
    """One column of the file: what it holds, what was done with it, and why."""

    name: str
    role: str
    action: str
    reason: str = ""


@dataclass(frozen=True)
class Provenance:
    """The whole file. `notes` are sentences about how it was read, prepared and fitted."""

    name: str
    n_rows: int
    n_columns: int
    columns: tuple[ColumnNote, ...] = ()
    notes: tuple[str, ...] = ()
