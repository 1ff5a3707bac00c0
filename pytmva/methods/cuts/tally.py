"""A box of bins, with the histogram of each variable for the events that pass all other cuts.

Moving a cut touches only the events that it crosses. Sums are integers, so they never drift.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from pytmva._arrays import Bools, Integers
from pytmva._jit import inner, kernel
from pytmva.numerics.binning import Binned
from pytmva.numerics.intrinsics import prefetch

_CACHED, _AHEAD = 30_000, 12  # events


class Tally(NamedTuple):
    bins: Integers
    """Shape (events, variables)."""
    by_bin: Integers
    """For each variable, the events in the order of their bins."""
    starts: Integers
    """For each variable, where each bin begins in `by_bin`."""
    sides: Integers
    """Each event's class: 0 for signal, 1 for background."""
    weights: Integers
    box: Integers
    """For each variable, the first bin inside and the first one above."""
    failures: Integers
    """For each event, how many variables it fails in, and the sum of their numbers."""
    histograms: Integers
    """Shape (variables, classes, bins)."""

    @classmethod
    def of(cls, binned: Binned, is_signal: Bools, weights: Integers) -> "Tally":
        """Begin with a box that holds every event."""
        columns, most = binned.by_column, int(binned.n_bins.max())
        counts = np.array([np.bincount(column, minlength=most) for column in columns])
        tally = cls(
            binned.by_row[: columns.size]
            .reshape(columns.shape[::-1])
            .astype(np.uint16, copy=False),
            np.array([column.argsort(kind="stable").astype(np.uint32) for column in columns]),
            np.pad(counts.cumsum(axis=1), [(0, 0), (1, 0)]),
            (~is_signal).astype(np.uint8),
            weights,
            np.column_stack([0 * binned.n_bins, binned.n_bins]),
            np.zeros((len(weights), 2), np.int32),
            np.zeros((len(columns), 2, most), np.int64),
        )
        _fill(tally)
        return tally

    @property
    def inside(self) -> Integers:
        """The weights of the two classes in the box."""
        return self.histograms[0, :, slice(*self.box[0])].sum(axis=1)


@kernel
def _fill(tally: Tally) -> None:
    for event in range(len(tally.weights)):
        for j in range(len(tally.box)):
            _add(tally, uint64(event), uint64(j), tally.weights[event])


@inner
def adopt(tally: Tally, box: Integers) -> None:
    for j in range(len(box)):
        move(tally, j, box[j, 0], box[j, 1])


@inner
def move(tally: Tally, variable: int, low: int, high: int) -> None:
    """Give one variable new cuts."""
    old_low, old_high = tally.box[variable, 0], tally.box[variable, 1]
    _cross(tally, variable, old_low, min(old_high, low), 1)
    _cross(tally, variable, max(old_low, high), old_high, 1)
    _cross(tally, variable, low, min(high, old_low), -1)
    _cross(tally, variable, max(low, old_high), high, -1)
    tally.box[variable, 0], tally.box[variable, 1] = low, high


@inner
def _cross(tally: Tally, variable: int, first: int, stop: int, change: int) -> None:
    """The events of some bins now fail this variable (1), or pass it again (-1)."""
    events, starts = tally.by_bin[variable], tally.starts[variable]
    for place in range(starts[first], starts[stop]):
        if len(events) > _CACHED:
            _prepare(tally, events[min(place + _AHEAD, len(events) - 1)])
        event = uint64(events[uint64(place)])
        leaving = change < 0
        others = tally.failures[event, 0] - leaving
        other = tally.failures[event, 1] - leaving * variable
        tally.failures[event, 0] += change
        tally.failures[event, 1] += change * variable
        if others == 1:
            _add(tally, event, uint64(other), -change * tally.weights[event])
        elif others == 0:
            weight = -change * tally.weights[event]
            for j in range(len(tally.box)):
                _add(tally, event, uint64(j), weight * (j != variable))


@inner
def _prepare(tally: Tally, event: int) -> None:
    prefetch(tally.failures, 2 * event)
    prefetch(tally.weights, event)
    prefetch(tally.sides, event)
    prefetch(tally.bins, len(tally.box) * event)


@inner
def _add(tally: Tally, event: int, variable: int, weight: int) -> None:
    tally.histograms[variable, tally.sides[event], tally.bins[event, variable]] += weight
