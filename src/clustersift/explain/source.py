"""Where a table came from and what was done to it, as the renderers take it."""

from dataclasses import dataclass

from clustersift.tables.columns import NUMBER, Column

_USES = {"vectors": "part of a vector", "counts": "a count", "words": "a word"}


@dataclass(frozen=True)
class Provenance:
    """The whole file. `notes` are sentences about how it was read, prepared and fitted."""

    name: str
    n_rows: int
    n_columns: int
    columns: tuple[Column, ...] = ()
    notes: tuple[str, ...] = ()
    shows_rows: bool = False  # a page is made to be passed on, so it holds no row unless asked
    kind: str = "table"  # what the used columns hold

    def plan(self, column: Column) -> str:
        """Say what is done with a column."""
        is_wide = column.used and column.role == NUMBER and self.kind in _USES
        return f"used as {_USES[self.kind]}" if is_wide else column.plan
