"""Bins that hold equal weight, for tests and fits, and histograms to draw their results."""

from typing import Any, NamedTuple, Self

import hist
import numpy as np
from numpy.typing import ArrayLike

from pytmva._arrays import Array, Float64s
from pytmva.errors import OptionError
from pytmva.evaluation.distributions import histogram
from pytmva.evaluation.given import numbers, whole_number

MOST_BINS = 10_000
_EVENTS_PER_BIN = 40  # enough for a bin's content to be nearly Gaussian


class EqualBins(NamedTuple):
    cuts: Float64s
    """A value that equals a cut is in the bin below it. The outer bins have no end."""

    @classmethod
    def of(cls, values: Float64s, weights: Float64s, most: int, events: float = np.inf) -> Self:
        """Make fewer than `most` if values repeat, or if `events` could not fill so many."""
        count = int(min(most, max(2, events / _EVENTS_PER_BIN)))
        order = values.argsort()
        ordered, below = values[order], abs(weights[order]).cumsum()
        cuts = ordered[below.searchsorted(below[-1] * np.arange(1, count) / count)]
        second = ordered[ordered < ordered[-1]][-1:]  # a shared highest value gets its own bin
        return cls(np.unique(np.minimum(cuts, second)) if len(second) else second)

    @property
    def size(self) -> int:
        return len(self.cuts) + 1

    def places(self, values: Float64s) -> Array:
        return self.cuts.searchsorted(values)

    def sums(self, values: Float64s, weights: Float64s) -> Float64s:
        return np.bincount(self.places(values), weights, self.size).astype(np.float64)


def edges_for(values: Float64s, bins: int | ArrayLike) -> Float64s:
    """Return the given edges, or so many even bins over all the values."""
    if np.ndim(bins) == 0:
        edges = np.histogram_bin_edges(values, whole_number(bins, "bins", 1, MOST_BINS))
        edges[-1] = np.nextafter(edges[-1], np.inf)  # an upper edge is exclusive
        return edges
    edges = numbers(bins, "the bin edges")
    if len(edges) < 2 or (np.diff(edges) <= 0).any():
        raise OptionError(f"Bin edges must rise, and be at least two, unlike {edges}.")
    return edges


def filled(edges: Float64s, label: str, values: Float64s, weights: Float64s) -> hist.Hist[Any]:
    return histogram([hist.axis.Variable(edges, label=label)], weights, values)
