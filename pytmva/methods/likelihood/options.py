"""The options of Likelihood."""

from dataclasses import dataclass
from typing import Literal

from pytmva.errors import OptionError
from pytmva.methods.base import MethodOptions
from pytmva.options import option
from pytmva.transforms.cumulative import GRID_BINS
from pytmva.transforms.histogram_pdf import MAX_SMOOTHING, Border, Interpolation, Recipe

_KDE_RESOLUTION = 5  # TMVA gives a kernel estimate so many times the bins
_MOST_BINS, _MOST_KDE_BINS = GRID_BINS, 2000  # more would only cost time


@dataclass(frozen=True, kw_only=True)
class LikelihoodOptions(MethodOptions):
    logit: bool = option("TransformOutput", False, "Give log(s / b) / 15 in place of s / (s + b).")
    interpolation: Interpolation | None = option(
        "PDFInterpol",
        None,
        "Fill even bins as TMVA does, and join them with a spline of this degree or spread them "
        "with kernels. It is Spline2 if only options below are given. With none at all, kernels "
        "of a cross-validated width smooth quantile bins.",
        tmva="Spline2",
        per_class=True,
    )
    bins: int | None = option(
        "Nbins",
        None,
        "The number of bins, or for KDE a fifth of it, up to 400. 0 leaves it to NAvEvtPerBin.",
        at_least=0,
        at_most=_MOST_BINS,
        per_class=True,
    )
    events_per_bin: int | None = option(
        "NAvEvtPerBin",
        None,
        "Events of the smaller class for each bin. If not given, 50, with at least 8 bins.",
        at_least=1,
        per_class=True,
    )
    smoothing: int | None = option(
        "NSmooth",
        None,
        "How often to smooth the histogram for a spline.",
        at_least=0,
        at_most=MAX_SMOOTHING,
        per_class=True,
    )
    least_smoothing: int | None = option(
        "MinNSmooth",
        None,
        "With MaxNSmooth, in place of NSmooth: more often, the more bins are poorly filled.",
        at_least=-1,
        at_most=MAX_SMOOTHING,
        per_class=True,
    )
    most_smoothing: int | None = option(
        "MaxNSmooth", None, "See MinNSmooth.", at_least=-1, at_most=MAX_SMOOTHING, per_class=True
    )
    kernel: Literal["Gauss"] | None = option(
        "KDEtype", None, "The kernel of a KDE.", per_class=True
    )
    adaptation: Literal["Nonadaptive", "Adaptive"] | None = option(
        "KDEiter", None, "Adaptive widens a KDE's kernels where events are sparse.", per_class=True
    )
    width_factor: float | None = option(
        "KDEFineFactor", None, "Multiplies the widths of an adaptive KDE.", above=0, per_class=True
    )
    border: Border | None = option(
        "KDEborder",
        None,
        "At the ends of the range, lose, renormalise or mirror a KDE's kernels.",
        per_class=True,
    )
    check: bool = option("CheckHist", False, "", inactive=True, per_class=True)

    @property
    def given(self) -> dict[str, bool]:
        """The options of a density that are given, each with whether its recipe uses it."""
        kde, ranged = self.interpolation == "KDE", self._smoothing_range is not None
        uses = [
            ("PDFInterpol", self.interpolation, True),
            ("Nbins", self.bins, True),
            ("NAvEvtPerBin", self.events_per_bin, not self.bins),
            ("NSmooth", self.smoothing, not kde and not ranged),
            ("MinNSmooth", self.least_smoothing, not kde and ranged),
            ("MaxNSmooth", self.most_smoothing, not kde and ranged),
            ("KDEtype", self.kernel, kde),
            ("KDEiter", self.adaptation, kde),
            ("KDEFineFactor", self.width_factor, kde and self.adaptation == "Adaptive"),
            ("KDEborder", self.border, kde),
        ]
        return {name: used for name, value, used in uses if value is not None}

    @property
    def _smoothing_range(self) -> tuple[int, int] | None:
        least, most = self.least_smoothing, self.most_smoothing
        if least is None or most is None or min(least, most) < 0:
            return None
        if most < least:
            raise OptionError(f"MaxNSmooth={most} is below MinNSmooth={least}.")
        return least, most

    def bins_for(self, events: int) -> int:
        fitting = events // self.events_per_bin if self.events_per_bin else max(events // 50, 8)
        bins = self.bins or min(max(1, fitting), _MOST_BINS)
        return min(bins * _KDE_RESOLUTION, _MOST_KDE_BINS) if self.interpolation == "KDE" else bins

    @property
    def recipe(self) -> Recipe:
        return Recipe(
            self.interpolation or "Spline2",
            *self._smoothing_range or (self.smoothing or 0, self.smoothing or 0),
            self.adaptation == "Adaptive",
            self.border or "None",
            self.width_factor or 1.0,
        )
