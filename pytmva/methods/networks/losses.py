"""The losses that a network trains on."""

from numba import float32

from pytmva._arrays import Float32s
from pytmva._jit import inner
from pytmva.methods.networks.architecture import Architecture
from pytmva.numerics.intrinsics import LANES, multiply_add, stack_space
from pytmva.numerics.vector_math import exp32

_CROSS_ENTROPY = 0
_ZERO, _HALF, _ONE = float32(0), float32(0.5), float32(1)

# An event of negative weight gains by being wrong. Without a limit to its loss, the network could
# gain without end by isolating one such event. The limits are odds of 1 in 400, and an error of 2.
_MOST_ENTROPY, _MOST_SQUARED_ERROR = float32(6), float32(2)
# Errors below this are taken as 0, because their products would be slow subnormal numbers.
_LEAST_ERROR = float32(1e-12)


@inner
def weigh_errors(architecture: Architecture, panel: Float32s, count: int) -> float:
    """Return the loss of the first `count` lanes, and scale the output's slopes by its slope."""
    last = architecture.layers[len(architecture.layers) - 1]
    target_row = architecture.layers[0].inputs + 1
    weights = panel[(target_row + last.nodes) * LANES :]
    for lane in range(count, LANES):
        weights[lane] = 0
    losses, errors = stack_space(LANES, float32), stack_space(LANES, float32)
    total = 0.0
    for node in range(last.nodes):
        outputs = panel[(last.value_row + node) * LANES :]
        targets = panel[(target_row + node) * LANES :]
        slopes = panel[(last.slope_row + node) * LANES :]
        if architecture.loss == _CROSS_ENTROPY:
            limit = _MOST_ENTROPY
            for lane in range(LANES):
                losses[lane], errors[lane] = _cross_entropy(outputs[lane], targets[lane])
        else:
            limit = _MOST_SQUARED_ERROR
            for lane in range(LANES):
                errors[lane] = outputs[lane] - targets[lane]
                losses[lane] = _HALF * errors[lane] * errors[lane]
        for lane in range(LANES):
            weight = weights[lane]
            capped = (weight < _ZERO) & (losses[lane] > limit)
            losses[lane] = weight * (limit if capped else losses[lane])
            error = weight * errors[lane]
            errors[lane] = _ZERO if capped | (abs(error) < _LEAST_ERROR) else error
        for lane in range(LANES):
            slopes[lane] *= errors[lane]
        for lane in range(LANES):
            total += losses[lane]
    return total


@inner
def _cross_entropy(log_odds: float, target: float) -> tuple[float, float]:
    """Return the loss and its slope."""
    odds = exp32(-min(abs(log_odds), float32(40)))  # of the less likely class
    lesser = odds / (_ONE + odds)
    positive = log_odds > _ZERO
    gap = (_ONE if positive else _ZERO) - target
    return gap * log_odds + _log1p(odds), gap - lesser if positive else gap + lesser


@inner
def _log1p(x: float) -> float:
    """Sum the series of 2 artanh(x / (2 + x)), for x from 0 to 1."""
    ratio = x / (float32(2) + x)
    square = ratio * ratio
    series = multiply_add(square, float32(2 / 13), float32(2 / 11))
    series = multiply_add(square, series, float32(2 / 9))
    series = multiply_add(square, series, float32(2 / 7))
    series = multiply_add(square, series, float32(2 / 5))
    series = multiply_add(square, series, float32(2 / 3))
    return ratio * multiply_add(square, series, float32(2))
