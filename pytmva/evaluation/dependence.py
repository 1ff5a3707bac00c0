"""How strongly one quantity depends on another, whatever the form of the dependence."""

import math

import numpy as np
from scipy.special import entr

from pytmva._arrays import Array, Float64s
from pytmva._threads import serial_blas
from pytmva.data.subsets import some_weighty_rows
from pytmva.evaluation.equal_bins import EqualBins
from pytmva.numerics.statistics import effective_count

_MOST_EVENTS = 100_000
_MOST_BINS = 50
_EVENTS_PER_CELL = 10


class Dependence:
    """Measures for the events that have these weights, of which a large sample lends only some.

    The bins hold equal weight, so outliers and changes of scale have no effect on them. What the
    noise in the bins adds to a measure is taken off again.
    """

    def __init__(self, weights: Array) -> None:
        self._rows = some_weighty_rows(np.ones(len(weights), bool), weights, _MOST_EVENTS)
        self._shares = weights[self._rows] / weights[self._rows].sum(dtype=np.float64)
        self._events = effective_count(self._shares)
        self._bins = int(np.clip(math.sqrt(self._events / _EVENTS_PER_CELL), 2, _MOST_BINS))

    def binned(self, values: Array) -> Array:
        """Return the bin numbers that the measures take."""
        some = values[self._rows].astype(np.float64)
        return EqualBins.of(some, self._shares, self._bins).places(some).astype(np.int16)

    def mutual_information(self, x_bins: Array, y_bins: Array) -> float:
        """Return it in nats: 0 if they are independent, and at most the log of the bins' number."""
        joint = self._entropy(x_bins * self._bins + y_bins)
        return max(self._entropy(x_bins) + self._entropy(y_bins) - joint, 0.0)

    @serial_blas()
    def correlation_ratio(self, x_bins: Array, y: Array) -> float:
        """Return the share of the variance of y that its mean in each bin of x explains."""
        offsets = y[self._rows] - np.float64(y[self._rows[0]])
        offsets -= self._shares @ offsets
        totals, sums = (np.bincount(x_bins, self._shares * each) for each in (1, offsets))
        filled, variance = totals > 0, self._shares @ offsets**2
        chance = (np.count_nonzero(filled) - 1) / self._events
        if variance <= 0 or chance >= 1:
            return 0.0
        explained = np.sum(sums[filled] ** 2 / totals[filled]) / variance
        return float(np.clip((explained - chance) / (1 - chance), 0, 1))

    def _entropy(self, bins: Array) -> float:
        """With Miller and Madow's correction."""
        shares: Float64s = np.bincount(bins, self._shares).clip(min=0)
        correction = (np.count_nonzero(shares) - 1) / (2 * self._events)
        return float(entr(shares / shares.sum()).sum() + correction)
