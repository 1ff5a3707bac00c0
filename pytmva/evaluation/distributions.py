"""Weighted histograms, and axes that suit their values."""

from collections.abc import Sequence
from typing import Any

import hist
import numpy as np

from pytmva._arrays import Array

_VALUES_FOR_RANGE = 10_000
_MOST_INTEGER_BINS = 100


def axis_for(values: Array, bins: int, label: str, whole: bool = False) -> hist.axis.Regular:
    """Return even bins over finite values, or one for each of a few integers.

    Unless the `whole` range is asked for, outliers and markers such as -999 go to the flow bins.
    """
    low, high = float(values.min()), float(values.max())
    distinct = np.unique(values[:: len(values) // _VALUES_FOR_RANGE + 1]).astype(np.float64)
    if not whole and len(distinct) > 2:
        tail = len(distinct) // 100 + 1
        first, last = distinct[tail], distinct[-1 - tail]
        reach = (last - first) * max(0.5, 10 / len(distinct))
        if reach and low < first - reach:
            low = distinct[distinct >= first - reach][0]
        if reach and high > last + reach:
            high = distinct[distinct <= last + reach][-1]
    integers = not whole and (distinct % 1 == 0).all() and max(-low, high) < 2**31
    if integers and high - low < _MOST_INTEGER_BINS and low % 1 == high % 1 == 0:
        return hist.axis.Regular(int(high - low) + 1, low - 0.5, high + 0.5, label=label)
    if low == high:
        low, high = low - max(0.5, abs(low) / 100), high + max(0.5, abs(low) / 100)
    margin = max(1e-6 * (high - low), 1e-12 * abs(high))  # an upper edge is exclusive
    return hist.axis.Regular(bins, low, high + margin, label=label)


def histogram(axes: Sequence[Any], weights: Array, *columns: Array) -> hist.Hist[Any]:
    return hist.Hist(*axes, storage=hist.storage.Weight()).fill(*columns, weight=weights)


def profile(axis: Any, weights: Array, x: Array, y: Array) -> hist.Hist[Any]:
    """Return the mean of y in bins of x. `fill` would fail where signed weights cancel."""
    exact, places = weights.astype(np.float64), axis.index(x) + 1
    total, squares, first, second = (
        np.bincount(places, each, axis.size + 2)
        for each in (exact, exact * exact, exact * y, exact * y * y)
    )
    mean = np.divide(first, total, out=np.zeros(len(total)), where=total != 0)
    result: hist.Hist[Any] = hist.Hist(axis, storage=hist.storage.WeightedMean())
    result.view(flow=True)[...] = np.column_stack([total, squares, mean, second - first * mean])
    return result
