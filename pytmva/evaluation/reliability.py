"""Whether a probability means what it says."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtrc

from pytmva._arrays import Bools, Float64s
from pytmva._threads import serial_blas
from pytmva.evaluation.equal_bins import MOST_BINS, EqualBins
from pytmva.evaluation.given import (
    Reference,
    is_booked,
    probabilities,
    reference_scores,
    whole_number,
)

_LEAST_VARIANCE = 1e-15


@dataclass(frozen=True)
class Reliability:
    """One entry for each bin of the probability, with the classes given equal weight."""

    predicted: Float64s
    """The mean probability."""
    observed: Float64s
    """The share of signal."""
    errors: Float64s
    """Of their difference. For a booked method they include the error of its calibration."""
    p_value: float


@serial_blas()
def check_calibration(reference: Reference, *, bins: int = 10) -> Reliability:
    """Compare a booked method's probability with its test sample.

    For plain arrays, give `(probabilities, is_signal)` or `(probabilities, is_signal, weights)`.
    """
    events, inflation = reference_scores(reference), 1.0
    if is_booked(reference):
        method: Any = reference
        calibration = method.trained.model.require_calibration()
        d = calibration.probability(events.values)
        inflation += events.worth / calibration.events
    else:
        d = probabilities(events.values, "the first array")
    shares, most = events.shares, whole_number(bins, "bins", 1, MOST_BINS)
    # Bins of equal variance, since a nearly pure one would hold too few of the other class.
    spread = d * (1 - d) * shares
    binning = EqualBins.of(
        d, spread if spread.any() else shares, most, 2 * spread.sum() * events.worth
    )
    total, predicted, observed = (binning.sums(d, shares * x) for x in (1, d, events.is_signal))
    signal, background = (
        _covariance(binning, d, own, shares, members)
        for members, own in zip(events.classes, (d, 1 - d), strict=True)
    )
    kept = total > 0  # signed weights can leave a bin with nothing
    total, predicted, observed = total[kept], predicted[kept], observed[kept]
    covariance = inflation * (signal + background)[np.ix_(kept, kept)]
    covariance += _LEAST_VARIANCE * np.eye(len(total))
    chi_square = (observed - predicted) @ np.linalg.solve(covariance, observed - predicted)
    return Reliability(
        predicted / total,
        observed / total,
        np.sqrt(covariance.diagonal()) / total,
        float(chdtrc(len(total), chi_square)),
    )


def _covariance(
    binning: EqualBins, d: Float64s, own: Float64s, shares: Float64s, members: Bools
) -> Float64s:
    """Return the noise that one class adds to the bins, if its probability is really `own`.

    Counting its events instead would understate the noise just where they happen to be few.
    """
    sums, squares = (binning.sums(d, members * shares**power) for power in (1, 2))
    typical = np.divide(squares, sums, out=np.full(binning.size, squares.sum()), where=sums > 0)
    # An event of the class adds 1 - own to its bin's residual.
    count, mean, square = (
        binning.sums(d, shares * own * (1 - own) ** power).clip(min=0) for power in range(3)
    )
    cross = np.outer(typical * mean, mean)
    return np.diag(typical * square) - cross - cross.T + typical @ count * np.outer(mean, mean)
