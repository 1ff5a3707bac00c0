"""An HTML page as plain data: one file that needs nothing else, and has no scripts."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from pytmva import __version__
from pytmva._files import replacing
from pytmva.evaluation.estimate import Estimate
from pytmva.evaluation.matrices import Matrix
from pytmva.plots.chart import Chart
from pytmva.plots.tables import Table
from pytmva.plots.templating import render

SMALL, MEDIUM, LARGE = (270, 200), (365, 280), (555, 380)


class Grid(NamedTuple):
    """A matrix of figures from -1 to 1, shaded and in percent. NaN leaves a cell empty."""

    title: str
    matrix: Matrix


class Bars(NamedTuple):
    title: str
    figures: Mapping[str, float | Estimate]

    @property
    def lengths(self) -> list[float]:
        """From 0 to 1."""
        sizes = [x.value if isinstance(x, Estimate) else x for x in self.figures.values()]
        return [size / max(sizes) if size > 0 else 0 for size in sizes]


class Row(NamedTuple):
    """Things side by side, as far as they fit."""

    items: Sequence[Chart | Table | Grid | Bars]
    size: tuple[int, int] = MEDIUM
    """Of each chart, in pixels."""
    note: str = ""


class Folded(NamedTuple):
    """What opens at a click on its title."""

    title: str
    blocks: Sequence["Block"]
    note: str = ""
    open: bool = False


Block = str | Table | Row | Folded


class Section(NamedTuple):
    """It shows its text, its charts, its tables and then any other blocks."""

    title: str
    text: str = ""
    tables: Sequence[Table] = ()
    charts: Sequence[Chart] = ()
    blocks: Sequence[Block] = ()


class Page(NamedTuple):
    title: str
    sections: Sequence[Section]
    warnings: Sequence[str] = ()

    def html(self) -> str:
        return render("page.html", page=self, version=__version__)

    def save(self, path: str | PathLike[str]) -> None:
        with replacing(Path(path).expanduser()) as temporary:
            temporary.write_text(self.html(), "utf-8")

    def _repr_html_(self) -> str:
        return render("frame.html", page=self.html())
