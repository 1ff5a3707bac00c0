"""Finding the best cut in a cumulative histogram."""

import math
from typing import NamedTuple

import numpy as np
from numba import int32, int64, uint32, uint64

from pytmva._arrays import Float64s, Integers
from pytmva._jit import inner
from pytmva.methods.trees.sums import as_float, count_of

NEWTON, GINI, ENTROPY, LAPLACE, MISCLASSIFICATION, SIGNIFICANCE = range(6)
"""NEWTON gains G^2 / H, which for a classification tree with no negative weights is Gini's gain."""

SEPARATION_TYPES = {
    "GiniIndex": GINI,
    "CrossEntropy": ENTROPY,
    "GiniIndexWithLaplace": LAPLACE,
    "MisClassificationError": MISCLASSIFICATION,
    "SDivSqrtSPlusB": SIGNIFICANCE,
    "RegressionVariance": GINI,  # the variance of a class label is its Gini index
}
_BIN_MASK = 2**28 - 1


class Criterion(NamedTuple):
    """What makes a cut allowed and good. Weights and gains are in fixed point."""

    kind: int
    unit: float
    """The weight of a typical event."""
    regularisation: float
    handicap: float
    """What a cut must gain beyond the favoured ones in order to win.

    The best of hundreds of cuts is mostly the luckiest, and a boosted forest would learn that
    luck. So a few random cuts are favoured, and another wins only if it is clearly better.
    """
    least_count: int
    least_hessian: float
    bits: int


@inner
def find_gains(cumulative: Integers, criterion: Criterion, gains: Float64s) -> None:
    """Set the gain of cutting after each bin but the last, whether or not that is allowed."""
    cuts, bits = uint64(len(cumulative) // 2 - 1), criterion.bits
    gradient, hessian = as_float(cumulative[-2]), as_float(cumulative[-1] >> bits)
    extra = criterion.regularisation
    if criterion.kind == NEWTON:
        # With a margin for rounding, so that a pure node gains nothing.
        before = gradient * gradient / (hessian + extra) * (1 + 1e-12)
        for i in range(cuts):
            g = as_float(cumulative[uint64(2) * i])
            h = as_float(cumulative[uint64(2) * i + uint64(1)] >> bits)
            left, right, rest = h + extra, hessian - h + extra, gradient - g
            gains[i] = (g * g * right + rest * rest * left) / (left * right) - before
    else:
        before = impurity(criterion.kind, gradient, hessian, criterion.unit) - 1e-12 * hessian
        for i in range(cuts):
            g = as_float(cumulative[uint64(2) * i])
            h = as_float(cumulative[uint64(2) * i + uint64(1)] >> bits)
            after = impurity(criterion.kind, g, h, criterion.unit)
            after += impurity(criterion.kind, gradient - g, hessian - h, criterion.unit)
            gains[i] = before - after


@inner
def stretch_above(gains: Float64s, merit: int) -> tuple[int, int]:
    """Return the start and stop of the cuts that could beat a merit: none exceeds its gain."""
    to_beat = np.int64(merit).view(np.float64)
    start, stop = int32(_BIN_MASK), int32(0)  # narrow, so that their extremes vectorise
    for i in range(len(gains)):
        is_above = gains[i] > to_beat
        start = min(start, int32(i) if is_above else int32(_BIN_MASK))
        stop = max(stop, int32(i + 1) if is_above else int32(0))
    return int64(start), int64(stop)


@inner
def best_cut(
    cumulative: Integers,
    gains: Float64s,
    start: int,
    stop: int,
    criterion: Criterion,
    favoured_share: float,
    salt: int,
) -> tuple[int, int]:
    """Return the best allowed cut's merit and the last bin on its left; the merit is 0 for none.

    Merit stands for the gain less any handicap, and stays positive if the gain is.
    """
    bits, threshold = criterion.bits, int64(min(favoured_share, 1) * 2.0**32)
    hessian = as_float(cumulative[-1] >> bits)
    most_count = count_of(cumulative[-1], bits) - criterion.least_count
    # Positive floats sort as their bits do, and a maximum of integers vectorises. With the bin in
    # place of the last bits, it also tells where the maximum is.
    best = 0
    for i in range(uint64(start), uint64(stop)):
        second = cumulative[uint64(2) * i + uint64(1)]
        count, h = count_of(second, bits), as_float(second >> bits)
        favoured = int64(uint32(uint32(count + salt) * uint32(0x9E3779B9))) < threshold
        merit = gains[i] if favoured else max(gains[i] - criterion.handicap, gains[i] * 1e-3)
        allowed = (count >= criterion.least_count) & (count <= most_count) & (merit > 0)
        allowed &= min(h, hessian - h) >= criterion.least_hessian
        key = (np.float64(merit).view(np.int64) | _BIN_MASK) - int64(i)
        best = max(best, key if allowed else 0)
    return best & ~_BIN_MASK, _BIN_MASK - (best & _BIN_MASK)


@inner
def impurity(kind: int, gradient: float, weight: float, unit: float) -> float:
    """Return a classification node's separation index times its weight."""
    if weight <= 0:
        return 0.0
    signal = min(max((weight + gradient) / 2, 0.0), weight)  # negative weights can overshoot
    background = weight - signal
    if kind == SIGNIFICANCE:
        return signal * math.sqrt(weight / unit)
    if signal == 0 or background == 0:
        return 0.0
    if kind == ENTROPY:
        return -signal * math.log2(signal / weight) - background * math.log2(background / weight)
    if kind == LAPLACE:
        return weight * (signal + unit) * (background + unit) / (weight + 2 * unit) ** 2
    if kind == MISCLASSIFICATION:
        return min(signal, background)
    return 4 * signal * background / weight
