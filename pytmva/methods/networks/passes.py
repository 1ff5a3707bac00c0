"""The loss of a network and its gradient, in one pass forwards and backwards over each block.

Python and other kernels can both call `total_loss` and `loss_and_gradient`:

    architecture = Architecture.of(14, [Layer(40, "tanh"), Layer(1)], "cross-entropy")
    events, rows = event_table(values, is_signal, weights), np.arange(len(values))
    work, gradient = architecture.workspace(), np.empty_like(parameters)
    loss = loss_and_gradient(architecture, parameters, events, rows, work, gradient, 0)
"""

from typing import Any

from numba import float32, uint32

from pytmva._arrays import Float32s, Integers
from pytmva._jit import inner, kernel
from pytmva.methods.networks.architecture import Architecture, Workspace
from pytmva.methods.networks.batch_normalisation import normalise, normalise_backwards
from pytmva.methods.networks.losses import weigh_errors
from pytmva.numerics.activations import activate
from pytmva.numerics.hashing import random_bits
from pytmva.numerics.intrinsics import LANES
from pytmva.numerics.panels import add_products, gather, multiply


@kernel
def loss_and_gradient(
    architecture: Architecture,
    parameters: Float32s,
    events: Float32s,
    rows: Integers,
    work: Workspace,
    gradient: Float32s,
    seed: int,
) -> float:
    """Return the weighted sum of the losses of `events[rows]`, and fill in its gradient.

    `events` comes from `event_table`, `rows` is int64, and `seed` matters only to dropout.
    """
    for i in range(len(gradient)):
        gradient[i] = 0
    loss = 0.0
    for first in range(0, len(rows), LANES * len(work.panels)):
        block_seed = random_bits(seed, first)
        loss += _forwards(architecture, parameters, events, rows[first:], work, True, block_seed)
        _backwards(architecture, parameters, len(rows) - first, work, gradient)
    return loss


@kernel
def total_loss(
    architecture: Architecture,
    parameters: Float32s,
    events: Float32s,
    rows: Integers,
    work: Workspace,
) -> float:
    """Return the weighted sum of the losses of `events[rows]`, with no dropout."""
    loss = 0.0
    for first in range(0, len(rows), LANES * len(work.panels)):
        unused = random_bits(0, 0)
        loss += _forwards(architecture, parameters, events, rows[first:], work, False, unused)
    return loss


@inner
def _forwards(
    architecture: Architecture,
    parameters: Float32s,
    events: Float32s,
    rows: Integers,
    work: Workspace,
    drops: bool,
    seed: int,
) -> float:
    """Take as many events as fit. The last layer's slopes become those of the loss."""
    panels = work.panels[: (len(rows) + LANES - 1) // LANES]
    for p in range(len(panels)):
        gather(events, rows, p * LANES, panels[p])
    for index, layer in enumerate(architecture.layers):
        weights, size = parameters[layer.start :], layer.nodes * LANES
        if drops and layer.dropout:
            _drop(architecture, index, panels, random_bits(seed, index))
        if layer.epsilon:
            normalise(layer, weights, len(rows), work)
        for p in range(len(panels)):
            values = panels[p, layer.value_row * LANES :][:size]
            if not layer.epsilon:
                source, depth = panels[p, layer.input_row * LANES :], layer.inputs + 1
                multiply(weights, (layer.nodes, depth), (depth, 1), source, values, False)
            activate(layer.activation, values, panels[p, layer.slope_row * LANES :])
    loss = 0.0
    for p in range(len(panels)):
        loss += weigh_errors(architecture, panels[p], len(rows) - p * LANES)
    return loss


@inner
def _backwards(
    architecture: Architecture,
    parameters: Float32s,
    count: int,
    work: Workspace,
    gradient: Float32s,
) -> None:
    """Turn each layer's slopes into derivatives of the loss, and add up the gradient."""
    panels = work.panels[: (count + LANES - 1) // LANES]
    for index in range(len(architecture.layers) - 1, -1, -1):
        layer = architecture.layers[index]
        weights, sums, depth = parameters[layer.start :], gradient[layer.start :], layer.inputs + 1
        if layer.epsilon:
            normalise_backwards(layer, weights, count, work, sums)
            continue
        add_products(panels, layer.slope_row, layer.input_row, (layer.nodes, depth), sums)
        for p in range(len(panels) if index else 0):
            errors = panels[p, layer.slope_row * LANES :]
            earlier = panels[p, (layer.input_row + depth) * LANES :]
            multiply(weights, (layer.inputs, layer.nodes), (1, depth), errors, earlier, True)


@inner
def _drop(architecture: Architecture, index: int, panels: Float32s, seed: int) -> None:
    """Zero a random share of a layer's inputs, and scale the rest up to keep their mean."""
    layer = architecture.layers[index]
    least, gain = uint32(layer.dropout * 2**32), float32(1 / (1 - layer.dropout))
    for p in range(len(panels)):
        key = uint32(random_bits(seed, p))
        values = panels[p, layer.input_row * LANES :]
        slopes = values[(layer.inputs + 1) * LANES :]
        for i in range(layer.inputs * LANES):
            factor = gain if _scrambled(uint32(key + uint32(i))) >= least else float32(0)
            values[i] *= factor
            if index:
                slopes[i] *= factor


@inner
def _scrambled(word: Any) -> Any:
    """MurmurHash3's last step. Unlike `random_bits` it needs only 32 bits, and so vectorises."""
    word = uint32(uint32(word ^ (word >> uint32(16))) * uint32(0x85EBCA6B))
    return uint32(uint32(word ^ (word >> uint32(13))) * uint32(0xC2B2AE35))
