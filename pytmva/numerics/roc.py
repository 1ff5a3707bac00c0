"""The ROC curve, and the figures that need events in the order of their scores."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Array, Bools, Float64s


class RocCurve(NamedTuple):
    """The share of each class's weight with a score of at least each threshold.

    Thresholds fall from infinity through every distinct score, so efficiencies run from 0 to 1.
    With negative weights they need not rise at every step.
    """

    thresholds: Float64s
    signal_efficiency: Float64s
    background_efficiency: Float64s

    @classmethod
    def of(cls, scores: Array, is_signal: Bools, weights: Array) -> "RocCurve":
        """Scores are finite, and the weights of each class have a positive sum."""
        thresholds, by_class, beyond = _summing(scores, is_signal, weights)
        signal, background = map(beyond, by_class)
        return cls(thresholds, signal / signal[-1], background / background[-1])

    @property
    def background_rejection(self) -> Float64s:
        return 1 - self.background_efficiency

    def area(self) -> float:
        """Return the chance that signal scores above background, with a tie counting half."""
        return 1 - float(np.trapezoid(self.background_efficiency, self.signal_efficiency))

    def signal_efficiency_at(self, background_efficiency: float) -> float:
        """Loosen the cut until more than this share of background would pass.

        Of events with one score, a random part is taken, which is the straight line between points.
        """
        if not 0 <= background_efficiency < 1:
            raise ValueError(f"An efficiency of {background_efficiency} is not from 0 to below 1.")
        beyond = int(np.argmax(self.background_efficiency > background_efficiency))
        step = slice(beyond - 1, beyond + 1)
        points = self.background_efficiency[step], self.signal_efficiency[step]
        return float(np.interp(background_efficiency, *points))


class Passing(NamedTuple):
    """What passes each of a row of ever looser cuts, of one class. The last passes everything."""

    share: Float64s
    """Of the sum of the weights."""
    squares: Float64s
    """The sum of the squared weights, in units in which the weights sum to 1."""

    def error(self, at: Array | int, part: float = 1.0) -> Float64s:
        """Return the standard error of the share; for equal weights it is the binomial one.

        Of the events that only just pass, `part` is taken.
        """
        before = np.maximum(np.asarray(at) % len(self.share) - 1, 0)
        share = self.share[before] + part * (self.share[at] - self.share[before])
        above, tied = self.squares[before], self.squares[at] - self.squares[before]
        below = self.squares[-1] - self.squares[at]
        return np.sqrt(above * (1 - share) ** 2 + tied * (part - share) ** 2 + below * share**2)


class CutScan(NamedTuple):
    """A ROC curve, with what its uncertainties need."""

    thresholds: Float64s
    signal: Passing
    background: Passing

    @classmethod
    def of(cls, scores: Array, is_signal: Bools, weights: Array) -> "CutScan":
        """Scores are finite, and the weights of each class have a positive sum."""
        thresholds, by_class, beyond = _summing(scores, is_signal, weights)

        def passing(own: Array) -> Passing:
            sums, squares = beyond(own), beyond(np.square(own, dtype=np.float64))
            squares /= sums[-1] ** 2
            return Passing(np.divide(sums, sums[-1], out=sums), squares)

        return cls(thresholds, *map(passing, by_class))

    @property
    def roc(self) -> RocCurve:
        return RocCurve(self.thresholds, self.signal.share, self.background.share)

    def places(self, cuts: Array) -> Array:
        """Return the place in the scan of each selection `score >= cut`."""
        return len(self.thresholds) - 1 - self.thresholds[::-1].searchsorted(cuts)

    def round_cut(self, place: int) -> float:
        """Return a cut of few digits that makes the same selection as the threshold at a place.

        It keeps clear of the scores on either side, so that storing them as float32 does no harm.
        """
        passes = float(self.thresholds[place])
        fails = float(next(iter(self.thresholds[place:][1:2]), passes - max(abs(passes), 1) / 100))
        middle, room = (passes + fails) / 2, (passes - fails) / 4
        rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 17))
        return next((cut for cut in rounded if abs(cut - middle) < room), passes)

    def placements(self) -> tuple[Float64s, Float64s]:
        """Return for signal and background at each score the share of its pairs that are in order.

        The ROC area is the mean of either.
        """
        signal, background = self.signal.share, self.background.share
        return 1 - (background[1:] + background[:-1]) / 2, (signal[1:] + signal[:-1]) / 2

    def area_error(self) -> float:
        """Return DeLong's standard error of the ROC area, extended to weights."""
        area = self.roc.area()
        pairs = zip((self.signal, self.background), self.placements(), strict=True)
        return float(sum(np.sum(np.diff(c.squares) * (p - area) ** 2) for c, p in pairs) ** 0.5)

    def signal_efficiency_error(self, background_efficiency: float) -> float:
        """Count the signal that passes, and also how far the background leaves the cut open."""
        at = int(np.argmax(self.background.share > background_efficiency))
        part = np.interp(background_efficiency, self.background.share[at - 1 : at + 1], (0, 1))
        reach = background_efficiency + self.background.error(at, part) * np.array([-1, 1])
        low, high = map(self.roc.signal_efficiency_at, reach.clip(0, np.nextafter(1, 0)))
        return float(np.hypot(self.signal.error(at, part), (high - low) / 2))


def _summing(
    scores: Array, is_signal: Bools, weights: Array
) -> tuple[Float64s, Iterator[Array], Callable[[Array], Float64s]]:
    """Return the thresholds, the two classes' weights in their order, and a function.

    That sums a column in the same order over the events that pass each threshold.
    """
    order = np.argsort(scores)[::-1]
    thresholds = np.append(np.inf, scores[order])
    last_of_ties = np.append(thresholds[1:] != thresholds[:-1], True)
    kept = slice(None) if last_of_ties.all() else np.flatnonzero(last_of_ties)
    is_signal, weights = is_signal[order], weights[order]

    def beyond(column: Array) -> Float64s:
        sums = np.append(0.0, column)
        return np.cumsum(sums, out=sums)[kept]

    return thresholds[kept], (weights * members for members in (is_signal, ~is_signal)), beyond
