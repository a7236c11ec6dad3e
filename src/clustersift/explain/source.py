"""Where a table came from and what was done to it, as the renderers take it."""

from dataclasses import dataclass

from clustersift.tables.columns import Column


@dataclass(frozen=True)
class Provenance:
    """The whole file. `notes` are sentences about how it was read, prepared and fitted."""

    name: str
    n_rows: int
    n_columns: int
    columns: tuple[Column, ...] = ()
    notes: tuple[str, ...] = ()
    shows_rows: bool = False  # a page is made to be passed on, so it holds no row unless asked
