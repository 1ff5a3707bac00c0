"""The losses that a network trains on."""

import math

from numba import float32

from pytmva._arrays import Float32s
from pytmva._jit import inlined, inner
from pytmva.methods.networks.architecture import Architecture
from pytmva.numerics.intrinsics import LANES, multiply_add, stack_space
from pytmva.numerics.vector_math import exp32

_CROSS_ENTROPY, _SQUARED_ERROR, _SOFTMAX_CROSS_ENTROPY = range(3)
_ZERO, _HALF, _ONE = float32(0), float32(0.5), float32(1)

# An event of negative weight gains by being wrong. Without a limit to its loss, the network could
# gain without end by isolating one such event. The limits are odds of 1 in 400, and an error of 2.
_MOST_ENTROPY, _MOST_SQUARED_ERROR = float32(6), float32(2)
# Errors below this are taken as 0, because their products would be slow subnormal numbers.
_LEAST_ERROR, _LEAST_EXPONENT = float32(1e-12), float32(-40)


@inner
def weigh_errors(architecture: Architecture, panel: Float32s, count: int) -> float:
    """Return the loss of the first `count` lanes, and scale the output's slopes by its slope."""
    layers = architecture.layers
    weights = panel[(layers[0].inputs + 1 + layers[len(layers) - 1].nodes) * LANES :]
    for lane in range(count, LANES):
        weights[lane] = 0
    return weigh_lanes(architecture, panel, LANES)


@inlined
def weigh_lanes(architecture: Architecture, panel: Float32s, lanes: int) -> float:
    """Do so for a constant number of lanes. Any others must have no weight."""
    last = architecture.layers[len(architecture.layers) - 1]
    target_row = architecture.layers[0].inputs + 1
    weights = panel[(target_row + last.nodes) * LANES :]
    if architecture.loss >= _SOFTMAX_CROSS_ENTROPY:
        return _weigh_softmax(architecture, panel, target_row)
    losses, errors = stack_space(LANES, float32), stack_space(LANES, float32)
    total = 0.0
    for node in range(last.nodes):
        outputs = panel[(last.value_row + node) * LANES :]
        targets = panel[(target_row + node) * LANES :]
        slopes = panel[(last.slope_row + node) * LANES :]
        if architecture.loss == _CROSS_ENTROPY:
            limit = _MOST_ENTROPY
            for lane in range(lanes):
                losses[lane], errors[lane] = _cross_entropy(outputs[lane], targets[lane])
        else:
            precision = architecture.precisions[node]
            limit = precision * _MOST_SQUARED_ERROR
            for lane in range(lanes):
                gap = outputs[lane] - targets[lane]
                errors[lane] = precision * gap
                losses[lane] = _HALF * errors[lane] * gap
        for lane in range(lanes):
            weight = weights[lane]
            capped = (weight < _ZERO) & (losses[lane] > limit)
            losses[lane] = weight * (limit if capped else losses[lane])
            error = weight * errors[lane]
            errors[lane] = _ZERO if capped | (abs(error) < _LEAST_ERROR) else error
        for lane in range(lanes):
            slopes[lane] *= errors[lane]
        for lane in range(lanes):
            total += losses[lane]
    return total


@inner
def _weigh_softmax(architecture: Architecture, panel: Float32s, target_row: int) -> float:
    """Do the same for outputs that share a probability of 1, which replace the layer's values."""
    last = architecture.layers[len(architecture.layers) - 1]
    entropy, weights = (
        architecture.loss == _SOFTMAX_CROSS_ENTROPY,
        panel[(target_row + last.nodes) * LANES :],
    )
    largest, sums = stack_space(LANES, float32), stack_space(LANES, float32)
    losses, mean_gaps = stack_space(LANES, float32), stack_space(LANES, float32)
    for lane in range(LANES):
        largest[lane], sums[lane], losses[lane], mean_gaps[lane] = -math.inf, 0, 0, 0
    for node in range(last.nodes):
        outputs = panel[(last.value_row + node) * LANES :]
        for lane in range(LANES):
            largest[lane] = max(largest[lane], outputs[lane])
    for node in range(last.nodes):
        outputs = panel[(last.value_row + node) * LANES :]
        targets = panel[(target_row + node) * LANES :]
        for lane in range(LANES):
            exponent = outputs[lane] - largest[lane]
            losses[lane] -= targets[lane] * exponent if entropy else _ZERO
            outputs[lane] = exp32(max(exponent, _LEAST_EXPONENT))
            sums[lane] += outputs[lane]
    for node in range(last.nodes):
        outputs = panel[(last.value_row + node) * LANES :]
        targets = panel[(target_row + node) * LANES :]
        for lane in range(LANES):
            outputs[lane] /= sums[lane]
            gap = _ZERO if entropy else outputs[lane] - targets[lane]
            losses[lane] += _HALF * gap * gap
            mean_gaps[lane] += outputs[lane] * gap
    total = 0.0
    for lane in range(LANES):
        loss = losses[lane] + (math.log(sums[lane]) if entropy else _ZERO)
        capped = weights[lane] < _ZERO and loss > _MOST_ENTROPY
        total += weights[lane] * (_MOST_ENTROPY if capped else loss)
        weights[lane] = _ZERO if capped else weights[lane]
    for node in range(last.nodes):
        outputs = panel[(last.value_row + node) * LANES :]
        targets = panel[(target_row + node) * LANES :]
        slopes = panel[(last.slope_row + node) * LANES :]
        for lane in range(LANES):
            gap = outputs[lane] - targets[lane]
            error = weights[lane] * (gap if entropy else outputs[lane] * (gap - mean_gaps[lane]))
            slopes[lane] *= _ZERO if abs(error) < _LEAST_ERROR else error
    return total


@inner
def _cross_entropy(log_odds: float, target: float) -> tuple[float, float]:
    """Return the loss and its slope."""
    odds = exp32(-min(abs(log_odds), -_LEAST_EXPONENT))  # of the less likely class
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
