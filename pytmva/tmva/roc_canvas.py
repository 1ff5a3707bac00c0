"""What `GetROCCurve(loader)` returns in place of TMVA's canvas."""

import os
from typing import TYPE_CHECKING

from pytmva.numerics.roc import RocCurve
from pytmva.plots import charts

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class RocCanvas(dict[str, RocCurve]):
    """Each method's curve by title, with the calls that scripts make on a `TCanvas`."""

    def Draw(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the curves, on `ax` or else on a new pyplot figure."""
        from pytmva.plots.axes import draw  # matplotlib is slow to import

        return draw(charts.roc(self, log=False), ax)

    def SaveAs(self, path: str | os.PathLike[str]) -> None:
        """Write the plot, in the format that the name's ending gives."""
        from matplotlib.figure import Figure

        figure = Figure(layout="constrained")
        self.Draw(ax=figure.add_subplot())
        figure.savefig(str(path))

    Print = SaveAs
