"""Figures for each pair of columns, with their errors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytmva._arrays import Array, Bools, Float64s
from pytmva._threads import serial_blas, slices
from pytmva.evaluation.estimate import Estimate
from pytmva.numerics.statistics import moments

_BLOCK_VALUES = 1 << 16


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
