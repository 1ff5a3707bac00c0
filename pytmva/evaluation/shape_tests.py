"""Chi-square tests of what signal extraction assumes, for weighted events."""

import numpy as np
from scipy.special import chdtrc

from pytmva._arrays import Float64s
from pytmva._threads import serial_blas
from pytmva.evaluation.equal_bins import EqualBins
from pytmva.evaluation.given import Labelled
from pytmva.numerics.statistics import effective_count

_TABLE_BINS = 5
_MIXTURE_BINS = 20


@serial_blas()
def independence(first: Float64s, second: Float64s, weights: Float64s) -> float:
    """Return the p-value that two variables are independent, from a table of their quantiles."""
    events = effective_count(weights) / _TABLE_BINS
    rows, columns = (EqualBins.of(x, weights, _TABLE_BINS, events) for x in (first, second))
    cells = rows.places(first) * columns.size + columns.places(second)
    shares = weights / weights.sum()
    table, squares = (np.bincount(cells, w, rows.size * columns.size) for w in (shares, shares**2))
    # What an event in each cell adds to each covariance between a row and a column.
    effects = np.kron(
        np.eye(rows.size) - rows.sums(first, shares),
        np.eye(columns.size) - columns.sums(second, shares),
    )
    freedom = (rows.size - 1) * (columns.size - 1)
    residuals = table @ effects
    return _p_value(residuals @ _inverse(effects.T * squares @ effects) @ residuals, freedom)


@serial_blas()
def mixture_fits(reference: Labelled, scores: Float64s, weights: Float64s) -> float:
    """Return the p-value that some mixture of the reference's classes describes the scores."""
    samples = [
        (scores, weights),
        *((reference.values[m], reference.weights[m]) for m in reference.classes),
    ]
    events = min(effective_count(weights), reference.worth / 2)
    binning = EqualBins.of(scores, weights, _MIXTURE_BINS, events)
    shapes = np.array([binning.sums(x, w / w.sum()) for x, w in samples])
    covariances = np.array([_covariance(binning, x, w / w.sum()) for x, w in samples])
    mixed, signal, background = shapes
    fraction = 0.5
    for _ in range(3):  # the covariance depends on the fraction
        metric = _inverse(np.tensordot([1, fraction**2, (1 - fraction) ** 2], covariances, 1))
        slope = metric @ (signal - background)
        fraction = slope @ (mixed - background) / (slope @ (signal - background) or 1)
    residuals = mixed - fraction * signal - (1 - fraction) * background
    return _p_value(residuals @ metric @ residuals, binning.size - 2)


def _covariance(binning: EqualBins, values: Float64s, shares: Float64s) -> Float64s:
    """Of the bins of a histogram that is scaled to add up to 1."""
    effects = np.eye(binning.size) - binning.sums(values, shares)
    return effects.T * binning.sums(values, shares**2) @ effects


def _inverse(covariance: Float64s) -> Float64s:
    return np.linalg.pinv(covariance, rtol=1e-10, hermitian=True).astype(np.float64)


def _p_value(chi_square: float | Float64s, freedom: int) -> float:
    return float(chdtrc(freedom, chi_square)) if freedom > 0 else 1.0
