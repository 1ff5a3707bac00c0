"""Estimating one variable's distribution in the two classes."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from pytmva._arrays import Array, Float32s, Float64s
from pytmva.methods.likelihood.options import LikelihoodOptions
from pytmva.numerics.binning import digitise, quantile_edges
from pytmva.numerics.statistics import effective_count
from pytmva.predictors.marginals import Marginal
from pytmva.transforms.histogram_pdf import density

_QUANTILE_BINS = 400
_WIDTHS = [math.inf, *np.geomspace(2, 0.02, 12).tolist()]
_SPIKE_SHARE = 0.01
_SPIKE_EVENTS = 10
_FAINTEST = 1e-12  # of the tallest bin; an empty one would overrule every other variable


class Column(NamedTuple):
    """One variable in one class."""

    values: Float32s
    weights: Float32s

    def shares(self, edges: Array) -> Float64s:
        """Return the share of the weight in each bin. The outer bins have no end."""
        inner = edges[1:-1].astype(np.float32)
        np.nextafter(inner, np.inf, out=inner, where=inner < edges[1:-1])  # so no value changes bin
        (bins,) = digitise(self.values[:, None].copy(), [inner]).by_column
        sums = np.bincount(bins, self.weights, len(edges) - 1)
        return sums / sums.sum()

    def spikes(self) -> Float32s:
        distinct, counts = np.unique_counts(self.values)
        return distinct[counts >= max(_SPIKE_EVENTS, _SPIKE_SHARE * len(self.values))]


def even_histograms(
    columns: tuple[Column, Column], options: tuple[LikelihoodOptions, LikelihoodOptions]
) -> tuple[Marginal, Marginal]:
    """Follow TMVA's recipe for each class."""
    low, high = _extremes(columns)
    events = min(len(column.values) for column in columns)

    def estimate(column: Column, own: LikelihoodOptions) -> Marginal:
        edges = np.linspace(low, high, own.bins_for(events) + 1)
        counts = column.shares(edges) * effective_count(column.weights)
        # Counted in bins, no unit or offset can cost precision.
        heights = density(
            np.arange(len(edges), dtype=np.float64), counts, own.recipe, as_tmva=False
        )
        heights = heights.astype(np.float64).clip(min=_FAINTEST * heights.max())
        interpolated = options[0].interpolation != "Spline0" and len(heights) > 1
        return Marginal.normalised(np.linspace(low, high, len(heights) + 1), heights, interpolated)

    return estimate(columns[0], options[0]), estimate(columns[1], options[1])


def smoothed_quantiles(
    columns: tuple[Column, Column], spikes: Float32s
) -> tuple[Marginal, Marginal]:
    """Smooth with Gaussian kernels on the scale that makes the variable normal.

    Both classes share the bins and the width, so that the bias cancels in their ratio. The bin of
    a spike keeps its own content, and lends none to its neighbours.
    """
    edges = _quantile_bins(columns)
    shares = np.array([column.shares(edges) for column in columns])
    smooth = np.ones(len(edges) - 1, bool)
    smooth[edges.searchsorted(spikes, "right") - 1] = False
    unseen = np.array([[0.5 / effective_count(column.weights)] for column in columns])
    sizes = abs(shares).sum(axis=0) + _FAINTEST
    if smooth.any():
        shares[:, smooth] = _smoothed(shares[:, smooth], sizes[smooth], unseen)
    signal, background = (
        Marginal.normalised(edges, heights, interpolated=False)
        for heights in sizes * _proportions(shares, unseen)
    )
    return signal, background


def _smoothed(shares: Float64s, sizes: Float64s, unseen: Float64s) -> Float64s:
    """Return the sums under a kernel on each bin. Its width best predicts a bin left out."""
    places = ndtri((sizes.cumsum() - sizes / 2) / sizes.sum())
    distances = -0.5 * np.square(places[:, None] - places, dtype=np.float32)
    kernel, narrow = np.empty_like(distances), shares.astype(np.float32)
    best, least = shares, np.inf
    for width in _WIDTHS:
        np.multiply(distances, width**-2, out=kernel)
        np.exp(np.maximum(kernel, -60, out=kernel), out=kernel)
        np.fill_diagonal(kernel, 0)
        others = (narrow @ kernel).astype(np.float64)
        if (error := (shares * np.square(1 - _proportions(others, unseen))).sum()) < least:
            best, least = others + shares, error
    return best


def _proportions(shares: Float64s, unseen: Float64s) -> Float64s:
    """A class may have missed half an event, but is not given more than the other one has."""
    shares = shares.clip(min=0)
    padded = shares + np.minimum(unseen, shares[::-1]) + _FAINTEST
    return padded / padded.sum(axis=0)


def _quantile_bins(columns: tuple[Column, Column]) -> Float64s:
    values = np.concatenate([column.values for column in columns])
    classes = np.repeat([0, 1], [len(column.values) for column in columns])
    (inner,) = quantile_edges(values[:, None], classes, _QUANTILE_BINS)
    low, high = _extremes(columns)
    return np.concatenate([[low - (high - low)], inner, [high + (high - low)]])


def _extremes(columns: tuple[Column, Column]) -> tuple[float, float]:
    low = min(float(column.values.min()) for column in columns)
    high = max(float(column.values.max()) for column in columns)
    return low, high if high > low else low + (abs(low) or 1.0)
