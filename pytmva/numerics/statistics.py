"""Weighted moments, and linear algebra on them that does not depend on the variables' units."""

from typing import NamedTuple

import numpy as np

from pytmva._arrays import Array, Bools, Float64s
from pytmva._jit import kernel
from pytmva._threads import slices

_BLOCK_VALUES = 1 << 15  # converted to float64 at a time, so that no sample is copied whole
_LEAST_BLOCK_ROWS = 2048
_ROWS_FOR_ORIGIN = 100
_FEW_COLUMNS = 16
_ROUNDING = 2 * float(np.finfo(np.float32).eps)
_LEAST_VARIANCE = 1e-12  # of a combination of standardised variables


class Moments(NamedTuple):
    total: float
    """The sum of the weights."""
    mean: Float64s
    covariance: Float64s

    @property
    def variance(self) -> Float64s:
        return self.covariance.diagonal()


def moments(values: Array, weights: Array) -> Moments:
    """Return the moments of the columns of `values`. Weights may be signed; their sum is not 0."""
    total = float(weights.sum(dtype=np.float64))
    origin = _near_the_mean(values, weights)
    shift, products = np.zeros(len(origin)), np.zeros((len(origin), len(origin)))
    add = _add_narrow if len(origin) <= _FEW_COLUMNS else add_wide
    for rows in slices(len(values), max(_LEAST_BLOCK_ROWS, _BLOCK_VALUES // len(origin))):
        add(values[rows], weights[rows].astype(np.float64), origin, shift, products)
    shift /= total
    return Moments(total, origin + shift, products / total - shift[:, None] * shift)


def _near_the_mean(values: Array, weights: Array) -> Float64s:
    """Return the mean of some rows, from which all can be measured without losing digits."""
    heaviest, some = weights.argmax(), slice(None, None, len(values) // _ROWS_FOR_ORIGIN | 1)
    # Measured from an event that counts, a constant has exactly its value and no variance.
    origin, sizes = values[heaviest].astype(np.float64), np.abs(weights[some], dtype=np.float64)
    return origin + sizes @ (values[some] - origin) / (sizes.sum() + abs(weights[heaviest]))


def _add_narrow(
    values: Array, weights: Float64s, origin: Float64s, shift: Float64s, products: Float64s
) -> None:
    """Add the weighted distances from `origin` to `shift`, and their products to `products`."""
    distances = values.T.astype(np.float64, order="C")  # numpy is slow along short rows
    distances -= origin[:, None]
    shift += distances @ weights
    products += distances @ (distances * weights).T


def add_wide(
    values: Array, weights: Float64s, origin: Float64s, shift: Float64s, products: Float64s
) -> None:
    """The same from products of a matrix with itself, of which numpy works out one triangle."""
    rows = np.require(values, np.result_type(values, np.float32), ("C", "W"))
    scaled = np.empty(rows.shape)
    front, back = _scale_rows(rows, weights, origin, shift, scaled)
    products += scaled[:front].T @ scaled[:front]
    if back < len(scaled):
        products -= scaled[back:].T @ scaled[back:]


@kernel
def _scale_rows(
    values: Array, weights: Float64s, origin: Float64s, shift: Float64s, scaled: Float64s
) -> tuple[int, int]:
    """Add to `shift`, and store the distances times the roots of their weights' sizes.

    Return where those of positive weight end, and those of negative weight start.
    """
    front, back = 0, len(values)
    for i, weight in enumerate(weights):
        if weight:
            back -= weight < 0
            row, target, root = values[i], scaled[front if weight > 0 else back], abs(weight) ** 0.5
            front += weight > 0
            for j in range(len(row)):
                distance = row[j] - origin[j]
                shift[j] += weight * distance
                target[j] = root * distance
    return front, back


def class_moments(values: Array, is_signal: Bools, weights: Array) -> tuple[Moments, Moments]:
    """Return the moments of signal and of background."""
    return moments(values, weights * is_signal), moments(values, weights * ~is_signal)


def column_ranges(values: Array) -> tuple[Array, Array]:
    """Return each column's minimum and maximum. numpy is slow along short rows, so join some."""
    whole, width = len(values) // 64 * 64, values.shape[1]
    joined = values[:whole].reshape(-1, 64 * width)
    some = [extreme(joined, axis=0).reshape(-1, width) for extreme in (np.min, np.max) if whole]
    candidates = np.concatenate([*some, values[whole:]])
    return candidates.min(axis=0), candidates.max(axis=0)


def effective_count(weights: Array) -> float:
    """Return the number of unweighted events that would be as precise as these."""
    squares = np.einsum("i,i", weights, weights, dtype=np.float64)
    return float(weights.sum(dtype=np.float64) ** 2 / squares)


def balanced_count(is_signal: Bools, weights: Array) -> float:
    """Return the number of unweighted events, half of them signal, that would be as precise."""
    return 4 / sum(1 / effective_count(weights * members) for members in (is_signal, ~is_signal))


def solve(covariance: Float64s, mean: Float64s, vector: Float64s) -> Float64s:
    """Apply the inverse of a covariance to `vector`, leaving out directions that do not vary."""
    if _is_far_from_singular(covariance, mean):
        scale = _scale(covariance)
        return scale * np.linalg.solve(covariance * scale * scale[:, None], scale * vector)
    axes = _principal_axes(covariance, mean)
    kept = axes.directions[:, axes.varies]
    return axes.scale * (kept @ (kept.T @ (axes.scale * vector) / axes.variances[axes.varies]))


def inverse(covariance: Float64s, mean: Float64s) -> Float64s:
    """Return the matrix that `solve` applies."""
    axes = _principal_axes(covariance, mean)
    kept = axes.scale[:, None] * axes.directions[:, axes.varies]
    return kept / axes.variances[axes.varies] @ kept.T


def linearly_dependent(covariance: Float64s, mean: Float64s) -> Bools:
    """Flag the variables that are linear combinations of others, constants aside."""
    if _is_far_from_singular(covariance, mean):
        return np.zeros(len(mean), bool)
    axes = _principal_axes(covariance, mean)
    share = np.square(axes.directions[:, ~axes.varies]).sum(axis=1)
    return (share > 1e-6) & (axes.scale > 0)


def is_positive(matrices: Float64s) -> bool:
    """Tell whether a symmetric matrix, or each of several, is positive definite."""
    try:
        np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError:
        return False
    return True


def _is_far_from_singular(covariance: Float64s, mean: Float64s) -> bool:
    """Most are, and this test is much quicker than finding the axes."""
    least = _LEAST_VARIANCE + np.square(_ROUNDING * mean) @ np.square(_scale(covariance))
    return is_positive(covariance - np.diag(least * abs(covariance.diagonal())))


class _Axes(NamedTuple):
    scale: Float64s
    """What standardises each variable; 0 for a constant."""
    directions: Float64s
    variances: Float64s
    varies: Bools


def _scale(covariance: Float64s) -> Float64s:
    # Signed weights can drive a variance below 0. Its size is still a fair scale, where its sign
    # would turn a discriminant round.
    width = np.sqrt(np.abs(covariance.diagonal()))
    return np.divide(1, width, out=np.zeros_like(width), where=width > 0)


def _principal_axes(covariance: Float64s, mean: Float64s) -> _Axes:
    scale = _scale(covariance)
    variances, directions = np.linalg.eigh(covariance * np.outer(scale, scale))
    variances = np.abs(variances)
    # Values are float32, so x + y - (x + y) still varies by a rounding error of its terms.
    rounding = np.square(_ROUNDING * mean * scale) @ np.square(directions)
    return _Axes(scale, directions, variances, variances > _LEAST_VARIANCE + rounding)
