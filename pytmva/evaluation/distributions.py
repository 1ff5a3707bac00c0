"""Histograms and linear correlations of each class."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import hist
import numpy as np

from pytmva._arrays import Array, Bools, Float64s
from pytmva._threads import serial_blas, slices
from pytmva.evaluation.estimate import Estimate
from pytmva.evaluation.given import name_among
from pytmva.numerics.statistics import moments

T = TypeVar("T")

_VALUES_FOR_RANGE = 10_000
_MOST_INTEGER_BINS = 100
_BLOCK_VALUES = 1 << 16


class ByClass(NamedTuple, Generic[T]):
    signal: T
    background: T


class ByName(Sequence[T]):
    """An item for each class or each target, to be looked up by name or by number."""

    def __init__(self, names: Sequence[str], items: Iterable[T]) -> None:
        self.names, self._items = tuple(names), tuple(items)

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            key = self.names.index(name_among(self.names, key, "class or target"))
        return self._items[key]

    def __repr__(self) -> str:
        return repr(dict(zip(self.names, self._items, strict=True)))


def by_class(function: Callable[..., T], is_signal: Bools, *columns: Array) -> ByClass[T]:
    """Call a function with the signal rows of some columns, and then with the background rows."""
    return ByClass(*(function(*(c[rows] for c in columns)) for rows in (is_signal, ~is_signal)))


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


@dataclass(frozen=True)
class Matrix:
    """A figure for each pair of names: `matrix["a", "b"]` is an `Estimate`."""

    labels: tuple[str, ...]
    values: Float64s
    errors: Float64s

    def __getitem__(self, pair: tuple[str, str]) -> Estimate:
        return self.at(*map(self.labels.index, pair))

    def at(self, row: int, column: int) -> Estimate:
        return Estimate(float(self.values[row, column]), float(self.errors[row, column]))

    def part(self, places: Array) -> "Matrix":
        at = np.ix_(places, places)
        return Matrix(tuple(self.labels[i] for i in places), self.values[at], self.errors[at])


def correlations(labels: Sequence[str], values: Array, weights: Array) -> Matrix:
    """Return the linear correlations of the columns. That of a constant with another is 0."""
    with serial_blas():
        total, mean, covariance = moments(values, weights)
        width = np.sqrt(np.abs(covariance.diagonal()))
        scale = np.divide(1, width, out=np.zeros_like(width), where=width > 0)
        r = (covariance * np.outer(scale, scale)).clip(-1, 1)  # signed weights can overshoot
        even, odd = np.zeros((2, *r.shape))
        for rows in slices(len(values), max(256, _BLOCK_VALUES // len(mean))):
            x, squares = (
                (values[rows] - mean) * scale,
                (weights[rows, None] / np.float64(total)) ** 2,
            )
            even += (x * x).T @ (x * x * squares)
            odd += (x * x * x).T @ (x * squares)
    # An event moves r by its weight times xy - r (x² + y²) / 2, whatever the distribution.
    fourth = np.add.outer(even.diagonal(), even.diagonal())
    variances = even * (1 + r * r / 2) - r * (odd + odd.T) + r * r / 4 * fourth
    np.fill_diagonal(r, 1)
    np.fill_diagonal(variances, 0)
    return Matrix(tuple(labels), r, np.sqrt(variances.clip(min=0)))


def overlaps(labels: Sequence[str], answers: Bools, weights: Array) -> Matrix:
    """Return the share of the weight for which two columns give the same answer."""
    shares = weights / weights.sum(dtype=np.float64)
    same, squares = np.zeros((2, len(labels), len(labels)))
    with serial_blas():
        for rows in slices(len(answers), _BLOCK_VALUES):
            signs, own = 2.0 * answers[rows] - 1, shares[rows, None]
            same += (own.sum() + signs.T @ (signs * own)) / 2
            squares += (np.sum(own**2) + signs.T @ (signs * own**2)) / 2
    variances = squares * (1 - same) ** 2 + (np.sum(shares**2) - squares) * same**2
    return Matrix(tuple(labels), same, np.sqrt(variances.clip(min=0)))
