"""The gradient for a single event, as TMVA's sequential back-propagation needs at every step.

A panel would leave all its lanes but one idle, so here a hidden layer's nodes lie side by side.
Only the last layer keeps a row for each node, which is where the losses look for it.
"""

from numba import uint64

from pytmva._arrays import Float32s
from pytmva._jit import inlined
from pytmva.methods.networks.architecture import Architecture
from pytmva.methods.networks.losses import weigh_lanes
from pytmva.numerics.activations import activate
from pytmva.numerics.intrinsics import LANES, multiply_add


@inlined
def event_gradient(
    architecture: Architecture,
    parameters: Float32s,
    event: Float32s,
    panel: Float32s,
    gradient: Float32s,
) -> float:
    """Return the loss of a row of an `event_table`, and fill in its gradient.

    The layers must be dense, and have no dropout.
    """
    layers, inputs = architecture.layers, architecture.layers[0].inputs
    for i in range(inputs):
        panel[i] = event[i]
    for row in range(inputs + 1, len(event)):  # the targets and the weight
        for lane in range(LANES):
            panel[row * LANES + lane] = 0
        panel[row * LANES] = event[row]
    for index in range(len(layers)):
        _forwards(architecture, index, parameters, panel)
    loss = weigh_lanes(architecture, panel, 1)
    for index in range(len(layers) - 1, -1, -1):
        _backwards(architecture, index, parameters, panel, gradient)
    return loss


@inlined
def _forwards(
    architecture: Architecture, index: int, parameters: Float32s, panel: Float32s
) -> None:
    layer, step = architecture.layers[index], _step(architecture, index)
    source, inputs = panel[layer.input_row * LANES :], uint64(layer.inputs)
    values = panel[layer.value_row * LANES :][: (layer.nodes * step + LANES - 1) // LANES * LANES]
    for lane in range(LANES):  # or what is left in the spare lanes could decay into subnormals
        values[len(values) - LANES + lane] = 0
    for node in range(layer.nodes):
        weights = parameters[uint64(layer.start + node * (layer.inputs + 1)) :]
        total = weights[inputs]
        for i in range(inputs):
            total = multiply_add(weights[i], source[i], total)
        values[uint64(node * step)] = total
    activate(layer.activation, values, panel[layer.slope_row * LANES :])


@inlined
def _backwards(
    architecture: Architecture,
    index: int,
    parameters: Float32s,
    panel: Float32s,
    gradient: Float32s,
) -> None:
    """Fill in a layer's gradient, and turn the slopes before it into derivatives of the loss."""
    layer, step = architecture.layers[index], _step(architecture, index)
    source, errors = panel[layer.input_row * LANES :], panel[layer.slope_row * LANES :]
    inputs, depth = uint64(layer.inputs), layer.inputs + 1
    for node in range(layer.nodes):
        sums, error = gradient[uint64(layer.start + node * depth) :], errors[uint64(node * step)]
        for i in range(inputs):
            sums[i] = error * source[i]
        sums[inputs] = error
    weights, slopes = parameters[layer.start :], source[depth * LANES :]
    for k in range(layer.inputs if index else 0):
        total = weights[uint64(k)] * errors[0]
        for node in range(1, layer.nodes):
            weight = weights[uint64(node * depth + k)]
            total = multiply_add(weight, errors[uint64(node * step)], total)
        slopes[uint64(k)] *= total


@inlined
def _step(architecture: Architecture, index: int) -> int:
    """Return how far apart a layer's nodes lie."""
    return LANES if index == len(architecture.layers) - 1 else 1
