"""How a cut on the score changes the background's distribution of a spectator, such as a mass."""

from typing import Any, NamedTuple

import hist
import numpy as np

from pytmva._arrays import Array, Float64s
from pytmva.evaluation.agreement import Agreement
from pytmva.evaluation.distributions import axis_for, histogram
from pytmva.evaluation.estimate import Estimate
from pytmva.evaluation.matrices import correlations
from pytmva.numerics.roc import CutScan


class Sculpting(NamedTuple):
    correlation: Estimate
    """Of the score with the spectator. It is linear, and so blind to a peak in the middle."""
    cut: float
    agreement: Agreement
    """Of the events that pass the cut with those that fail it. This sees any change of shape."""
    before: hist.Hist[Any]
    after: hist.Hist[Any]


def sculpting(
    label: str, spectator: Array, scores: Float64s, weights: Array, cut: float, bins: int
) -> Sculpting | None:
    """Use the events whose spectator is finite; return None if the cut does not divide them."""
    known = np.isfinite(spectator)
    spectator, scores, weights = spectator[known].astype(np.float64), scores[known], weights[known]
    passed = scores >= cut
    if min(weights[rows].sum(dtype=np.float64) for rows in (passed, ~passed)) <= 0:
        return None
    scan, axes = CutScan.of(spectator, passed, weights), [axis_for(spectator, bins, label)]
    return Sculpting(
        correlations("xy", np.column_stack([scores, spectator]), weights)["x", "y"],
        cut,
        Agreement.of((scan, scan.signal), (scan, scan.background)),
        histogram(axes, weights, spectator),
        histogram(axes, weights[passed], spectator[passed]),
    )
