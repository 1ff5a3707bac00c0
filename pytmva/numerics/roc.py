"""The ROC curve, and the figures that need events in the order of their scores."""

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
        order = np.argsort(scores)[::-1]
        scores, is_signal, weights = scores[order], is_signal[order], weights[order]
        last_of_ties = np.append(scores[1:] != scores[:-1], True)

        def efficiency(members: Bools) -> Float64s:
            passed = np.cumsum(weights * members, dtype=np.float64)[last_of_ties]
            return np.append(0.0, passed / passed[-1])

        thresholds = np.append(np.inf, scores[last_of_ties])
        return cls(thresholds, efficiency(is_signal), efficiency(~is_signal))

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


def largest_differences(first: RocCurve, second: RocCurve) -> tuple[float, float]:
    """Return the Kolmogorov-Smirnov distances between two samples, in signal and in background."""
    signal = background = 0.0
    for one, other in (first, second), (second, first):
        same_cut = np.searchsorted(-other.thresholds, -one.thresholds, side="right") - 1
        signal_gap = one.signal_efficiency - other.signal_efficiency[same_cut]
        background_gap = one.background_efficiency - other.background_efficiency[same_cut]
        signal = max(signal, float(np.abs(signal_gap).max()))
        background = max(background, float(np.abs(background_gap).max()))
    return signal, background
