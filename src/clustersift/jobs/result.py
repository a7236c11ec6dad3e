"""What the results of both jobs can do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd
from rich.console import RenderableType

from clustersift.engine.arrays import Frame, PathLike
from clustersift.engine.parameters import check_choice
from clustersift.explain.source import Provenance
from clustersift.jobs.dataset import Dataset
from clustersift.jobs.model.file import save_model
from clustersift.report.terminal import rendered
from clustersift.tables.write.atomic import whole_file

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Result(ABC):
    """Prints as text and shows as a report in a notebook. Each part is worked out when needed."""

    CHARTS: ClassVar[Mapping[str, str]]  # each kind's function in `report.charts`; default first

    explanation: Any
    model: Any

    def __init__(self, dataset: Dataset, columns_used: Sequence[str], notes: Sequence[str]) -> None:
        self.n_rows = dataset.n_rows
        self.columns_used = list(columns_used)
        self.notes = [*dataset.table.notes, *notes]
        self._dataset = dataset

    @abstractmethod
    def to_frame(self) -> Frame:
        """Give the table that `write` writes, with typed columns."""

    @abstractmethod
    def write(self, path: PathLike) -> list[str]:
        """Write the table in the format that the path's suffix names. Gives notes."""

    @abstractmethod
    def __rich__(self) -> RenderableType: ...

    @abstractmethod
    def _draw_page(self, show_rows: bool) -> str: ...

    @abstractmethod
    def _answer(self) -> dict[str, object]: ...

    def explain(self) -> str:
        """Give the answer in words, as the command prints it."""
        return rendered(self.__rich__())

    def summary(self) -> pd.DataFrame:
        """Give one row for each cluster, or for each pick."""
        return self.explanation.to_frame()

    def to_dict(self) -> dict[str, object]:
        """Give the answer, ready for JSON."""
        always = {"n_rows": self.n_rows, "columns_used": self.columns_used}
        return always | self._answer() | self.explanation.to_dict() | {"notes": self.notes}

    def plot(
        self, kind: str | None = None, *, column: str | None = None, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw one of `CHARTS`, or a `column`'s distribution, on `ax` or on a new figure."""
        from clustersift.report import charts

        if column is not None:
            return charts.plot_distribution(self.explanation, self._dataset.find([column])[0], ax)
        kind = kind or next(iter(self.CHARTS))
        check_choice("kind", kind, list(self.CHARTS))
        return getattr(charts, self.CHARTS[kind])(self.explanation, ax)

    @cached_property
    def html(self) -> str:
        """The report, as one page that needs no network."""
        return self._draw_page(False)

    def report(self, path: PathLike, *, show_rows: bool = False) -> None:
        """Write the report. Only with `show_rows` does it hold typical rows and quoted cells."""
        page = self._draw_page(True) if show_rows else self.html
        with whole_file(path, self._dataset.table.inputs) as temporary:
            temporary.write_text(page, encoding="utf-8")

    def save(self, path: PathLike) -> None:
        """Write the model, for `load` and `clustersift apply`."""
        save_model(self.model, path, self._dataset.table.inputs)

    def __repr__(self) -> str:
        return self.explain()

    def _repr_html_(self) -> str:
        from clustersift.report.page import for_notebook

        return for_notebook(self.html)

    def _source(self, *more: str, show_rows: bool = False) -> Provenance:
        return self._dataset.describe([*self.notes, *more], show_rows)
