"""What a cut on the score leaves of given yields, and which cut is best."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Array, Bools, Float64s
from pytmva.errors import OptionError, suggest
from pytmva.evaluation.estimate import Estimate
from pytmva.numerics.roc import CutScan

_LARGEST_BACKGROUND_ERROR = 0.2


def _asimov(s: Float64s, b: Float64s) -> Float64s:
    return np.sqrt(np.maximum(2 * ((s + b) * np.log1p(s / b) - s), 0))


FIGURES: dict[str, Callable[[Float64s, Float64s], Float64s]] = {
    "S/sqrt(S+B)": lambda s, b: s / np.sqrt(s + b),
    "S/sqrt(B)": lambda s, b: s / np.sqrt(b),
    "Asimov": _asimov,
}


class Selection(NamedTuple):
    """The events with a score of at least `cut`."""

    cut: float
    signal_efficiency: Estimate
    background_efficiency: Estimate
    signal: Estimate
    background: Estimate
    significances: dict[str, Estimate]
    """Each of `FIGURES`; NaN if no background is left."""
    reliable: bool
    """Whether enough background events pass for the significances to be trusted."""


@dataclass(frozen=True)
class Selections:
    """Every cut on one score, for the yields that are expected before any cut."""

    scan: CutScan
    signal: float
    background: float

    def __post_init__(self) -> None:
        if not (0 < self.signal < math.inf and 0 < self.background < math.inf):
            raise OptionError(
                f"The yields must be finite and above 0, not {self.signal} and {self.background}."
            )

    def beyond(self, cuts: Sequence[float]) -> list[Selection]:
        if np.isnan(cuts).any():
            raise OptionError(f"A cut is not a number: {list(cuts)}.")
        exact, scan = np.array(cuts, float), self.scan
        at = scan.places(exact)
        shares = np.array([[c.share[at], c.error(at)] for c in (scan.signal, scan.background)])
        yields = shares * np.array([self.signal, self.background])[:, None, None]
        columns = np.array([*shares, *yields, *(self.significance(each, at) for each in FIGURES)])
        selections = []
        for cut, row, reliable in zip(
            exact.tolist(), columns.transpose(2, 0, 1).tolist(), self.reliable(at), strict=True
        ):
            kept, let_in, signal, background, *figures = (Estimate(*pair) for pair in row)
            named = dict(zip(FIGURES, figures, strict=True))
            selections.append(
                Selection(cut, kept, let_in, signal, background, named, bool(reliable))
            )
        return selections

    def best(self, figure: str = "S/sqrt(S+B)") -> Selection:
        """Return the reliable cut with the highest figure, or else the one that passes all."""
        places = np.append(np.flatnonzero(self.reliable(slice(-1))), -1)
        best = places[np.nanargmax(self.significance(figure, places)[0])]
        return self.beyond([self.scan.round_cut(best)])[0]

    def reliable(self, at: Array | slice) -> Bools:
        """Flag the places in the scan where the background is known to 20%.

        The error includes one more event of typical weight. Otherwise a cut could look safe on many
        light events just because, by chance, none of the heavy ones passes.
        """
        share, squares = self.scan.background
        return _LARGEST_BACKGROUND_ERROR * share[at] >= np.sqrt(squares[at] + squares[-1] ** 2)

    def significance(self, figure: str, at: Array) -> tuple[Float64s, Float64s]:
        """Return a figure and its error at some places in the scan."""
        if figure not in FIGURES:
            known = ", ".join(FIGURES)
            raise OptionError(
                f"The figure {figure!r} is none of {known}.{suggest(figure, FIGURES)}"
            )
        formula, signal, background = FIGURES[figure], self.scan.signal, self.scan.background
        s, b = self.signal * signal.share[at].clip(min=0), self.background * background.share[at]
        b[b <= 0] = np.nan
        value, step = formula(s, b), 1e-3
        by_signal = formula(s + step * self.signal * signal.error(at), b) - value
        by_background = formula(s, b + step * self.background * background.error(at)) - value
        return value, np.hypot(by_signal, by_background) / step
