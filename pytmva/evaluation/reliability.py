"""Whether a probability means what it says."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtrc

from pytmva._arrays import Float64s
from pytmva.evaluation.equal_bins import MOST_BINS, EqualBins
from pytmva.evaluation.given import (
    Reference,
    is_booked,
    probabilities,
    reference_scores,
    whole_number,
)
from pytmva.numerics.statistics import effective_count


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
    total = binning.sums(d, shares)
    kept = total > 0
    predicted, observed = (
        binning.sums(d, shares * factor)[kept] / total[kept] for factor in (d, events.is_signal)
    )
    variances = np.zeros(kept.sum())
    for members, own in zip(events.classes, (d, 1 - d), strict=True):
        # What the class would add if the probability were right, times its typical weight there.
        expected = binning.sums(d, abs(shares) * own * (1 - own) ** 2)
        sizes, squares = (binning.sums(d, members * abs(shares) ** power) for power in (1, 2))
        typical = np.full(binning.size, 1 / effective_count(shares[members]))
        variances += (expected * np.divide(squares, sizes, out=typical, where=sizes > 0))[kept]
    errors = np.sqrt(inflation * variances) / total[kept]
    gaps = observed - predicted
    pulls = np.divide(gaps, errors, out=np.where(abs(gaps) > 1e-9, np.inf, 0), where=errors > 0)
    # Equal priors fix the total of the signal, which takes one degree of freedom.
    p_value = chdtrc(max(len(pulls) - 1, 1), np.square(pulls).sum())
    return Reliability(predicted, observed, errors, float(p_value))
