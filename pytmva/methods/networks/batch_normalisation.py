"""A layer that standardises each input over a block's events, and then scales and shifts it."""

import math
from typing import Any

from numba import float32

from pytmva._arrays import Float32s
from pytmva._jit import inner
from pytmva.methods.networks.architecture import Workspace
from pytmva.numerics.intrinsics import LANES


@inner
def normalise(layer: Any, weights: Float32s, count: int, work: Workspace) -> None:
    """Fill the layer's values, and note the moments of its inputs over the first `count` events."""
    count = min(count, LANES * len(work.panels))
    panels = work.panels[: (count + LANES - 1) // LANES]
    for node in range(layer.nodes):
        source, target = (layer.input_row + node) * LANES, (layer.value_row + node) * LANES
        total = squares = 0.0
        for p in range(len(panels)):
            for x in panels[p, source:][: min(LANES, count - p * LANES)]:
                total += x
                squares += float(x) * x
        mean = total / count
        variance = max(squares / count - mean * mean, 0.0)
        moments = work.moments[layer.value_row + node]
        moments[0], moments[1] = mean, variance
        scale = float32(weights[2 * node] / math.sqrt(variance + layer.epsilon))
        centre, shift = moments[0], weights[2 * node + 1]
        for p in range(len(panels)):
            inputs, values = panels[p, source:], panels[p, target:]
            for lane in range(LANES):
                values[lane] = (inputs[lane] - centre) * scale + shift


@inner
def normalise_backwards(
    layer: Any, weights: Float32s, count: int, work: Workspace, gradient: Float32s
) -> None:
    """Add to the layer's gradient, and pass its errors to the layer before, if there is one."""
    count = min(count, LANES * len(work.panels))
    panels = work.panels[: (count + LANES - 1) // LANES]
    for node in range(layer.nodes):
        source, own = (layer.input_row + node) * LANES, (layer.slope_row + node) * LANES
        moments = work.moments[layer.value_row + node]
        centre, inverse_width = moments[0], 1 / math.sqrt(moments[1] + layer.epsilon)
        shift_sum = scale_sum = 0.0
        for p in range(len(panels)):
            inputs, errors = panels[p, source:], panels[p, own:]
            for lane in range(LANES):  # spare lanes have no error
                shift_sum += errors[lane]
                scale_sum += errors[lane] * (inputs[lane] - centre)
        gradient[2 * node] += scale_sum * inverse_width
        gradient[2 * node + 1] += shift_sum
        scale = float32(weights[2 * node] * inverse_width)
        mean_error, trend = (
            float32(shift_sum / count),
            float32(scale_sum / count * inverse_width**2),
        )
        for p in range(len(panels) if layer.input_row else 0):
            inputs, errors = panels[p, source:], panels[p, own:]
            earlier = inputs[(layer.inputs + 1) * LANES :]
            for lane in range(LANES):
                error = scale * (errors[lane] - mean_error - trend * (inputs[lane] - centre))
                earlier[lane] *= error if lane < count - p * LANES else float32(0)
