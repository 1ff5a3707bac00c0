"""A stack of dense layers."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import msgspec
import numpy as np
from numba import float32

from pytmva._arrays import Array, Float32s, Float64s, Integers, require
from pytmva._jit import inner, kernel
from pytmva.numerics.activations import ACTIVATIONS, Activation, activate
from pytmva.numerics.intrinsics import LANES
from pytmva.numerics.panels import (
    HALF,
    aligned_zeros,
    gather,
    multiply,
    multiply_vector,
    stack_array,
)
from pytmva.numerics.vector_math import exp32
from pytmva.predictors.base import Predictor, scores_events

MAX_WIDTH = 8192
"""The most inputs, or nodes in a layer. One event's values are kept on the stack."""
Output = Literal["identity", "sigmoid", "softmax"]

_IDENTITY, _SIGMOID, _SOFTMAX = range(3)
_PANELS = 4
_ROOM = MAX_WIDTH + LANES


class Dense(msgspec.Struct, frozen=True, eq=False):
    """`activation(weights @ [*x, 1])`: each row is a node, and ends in its bias."""

    weights: Float32s
    activation: Activation

    def __post_init__(self) -> None:
        require("weights", self.weights, np.float32, None, None)
        if not (1 <= self.n_inputs <= MAX_WIDTH and 1 <= self.n_nodes <= MAX_WIDTH):
            raise ValueError(f"a layer's inputs and nodes must each number from 1 to {MAX_WIDTH}")
        if not np.isfinite(self.weights).all():
            raise ValueError("a weight of the network is not finite")

    @property
    def n_inputs(self) -> int:
        return self.weights.shape[1] - 1

    @property
    def n_nodes(self) -> int:
        return len(self.weights)


class Scaling(NamedTuple):
    """`scale * x + shift` for each value: a standardisation, or a trained batch normalisation."""

    scale: Float64s
    shift: Float64s

    @classmethod
    def of(cls, mean: Array, variance: Array, gain: Array, offset: Array) -> "Scaling":
        scale = gain / np.sqrt(variance, dtype=np.float64)
        return cls(scale, offset - scale * mean)


def folded(parts: Sequence[Dense | Scaling]) -> tuple[Dense, ...]:
    """Fold each scaling into the layer after it, where it costs nothing."""
    layers: list[Dense] = []
    for part in reversed(parts):
        if isinstance(part, Dense):
            layers.append(part)
            continue
        count = len(part.scale)
        last = layers.pop() if layers else Dense(np.eye(count, count + 1, dtype="f4"), "linear")
        weights, biases = last.weights[:, :-1], last.weights[:, -1]
        matrix = np.column_stack([weights * part.scale, biases + weights @ part.shift])
        layers.append(Dense(matrix.astype(np.float32), last.activation))
    return tuple(reversed(layers))


class PackedNetwork(NamedTuple):
    layers: Integers
    """Rows of inputs, nodes, activation, and the start and row length of the layer's weights."""
    weights: Float32s
    """Each layer's matrix, transposed, with its rows padded."""
    output: int


class Network(Predictor, frozen=True, tag="network"):
    """The layers work in float32. `output` follows in float64, to tell scores near 1 apart."""

    layers: tuple[Dense, ...]
    output: Output = "identity"

    def __post_init__(self) -> None:
        if not self.layers:
            raise ValueError("the network has no layers")
        widths = [self.n_inputs, *(layer.n_nodes for layer in self.layers)]
        for layer, width in zip(self.layers, widths, strict=False):
            if layer.n_inputs != width:
                raise ValueError(f"a layer takes {layer.n_inputs} values, but is given {width}")

    @property
    def n_outputs(self) -> int:
        return self.layers[-1].n_nodes

    @cached_property
    def packed(self) -> PackedNetwork:
        return PackedNetwork(*self._arrays(), get_args(Output).index(self.output))

    def _arrays(self) -> tuple[Integers, Float32s]:
        rows, size = [], 0
        for layer in self.layers:
            step = LANES * (math.ceil(layer.n_nodes / LANES) | 1)  # odd, to use all of the cache
            activation = ACTIVATIONS.index(layer.activation)
            rows.append((layer.n_inputs, layer.n_nodes, activation, size, step))
            size += step * (layer.n_inputs + 1)
        weights = aligned_zeros(size)
        for layer, (inputs, nodes, _, start, step) in zip(self.layers, rows, strict=True):
            padded = weights[start : start + step * (inputs + 1)].reshape(-1, step)
            padded[:, :nodes] = layer.weights.T
        return np.array(rows, np.int64), weights

    def score(self, values: Float32s, out: Float64s) -> None:
        widest = max(self.n_inputs, *(layer.n_nodes for layer in self.layers))
        work = aligned_zeros(2, _PANELS, (widest + HALF) * LANES)
        _score_events(self.packed, values, np.arange(LANES), work, out)


@inner
def _score_event(network: PackedNetwork, x: Float32s, out: Float64s) -> None:
    source, target = stack_array(_ROOM), stack_array(_ROOM)
    for j in range(len(x)):
        source[j] = x[j]
    for index in range(len(network.layers)):
        inputs, nodes, activation, start, step = layer_at(network.layers, index)
        source[inputs] = 1
        padded = target[: (nodes + LANES - 1) // LANES * LANES]
        multiply_vector(source[: inputs + 1], network.weights[start:], step, padded)
        activate(activation, padded, None)
        source, target = target, source
    for j in range(len(out)):
        out[j] = source[j]
    _finish(network.output, out, len(out))


@kernel
def _score_events(
    network: PackedNetwork, values: Float32s, lanes: Integers, work: Float32s, out: Float64s
) -> None:
    """`work` is two sets of panels. Taking a layer at a time lets their sums overlap."""
    for first in range(0, len(values), _PANELS * LANES):
        source, target = work[0], work[1]
        count = min(_PANELS, (len(values) - first + LANES - 1) // LANES)
        for p in range(count):
            _load(values[first + p * LANES :], lanes, source[p])
        for index in range(len(network.layers)):
            inputs, nodes, activation, start, step = layer_at(network.layers, index)
            weights, shape = network.weights[start:], (nodes, inputs + 1)
            for p in range(count):
                ones = source[p, inputs * LANES :]
                for lane in range(LANES):
                    ones[lane] = 1
            for p in range(count):
                multiply(weights, shape, (1, step), source[p], target[p], False)
            for p in range(count if activation else 0):
                activate(activation, target[p, : nodes * LANES], None)
            source, target = target, source
        for p in range(count):
            scores = out[first + p * LANES :][:LANES]
            for j in range(scores.shape[1]):
                row = source[p, j * LANES :]
                for lane in range(len(scores)):
                    scores[lane, j] = row[lane]
    _finish(network.output, out.reshape(-1), out.shape[1])


@inner
def _load(values: Float32s, lanes: Integers, panel: Float32s) -> None:
    if len(values) >= LANES + HALF:  # which leaves room to read past the end of a row
        gather(values, lanes, 0, panel)
        return
    for lane in range(min(len(values), LANES)):
        for j in range(values.shape[1]):
            panel[j * LANES + lane] = values[lane, j]


@inner
def layer_at(layers: Integers, index: int) -> tuple[int, int, int, int, int]:
    row = layers[index]
    return row[0], row[1], row[2], row[3], row[4]


@inner
def _finish(output: int, scores: Float64s, n_outputs: int) -> None:
    """Apply the output function to the scores of events that lie end to end."""
    if output == _SIGMOID:
        for i in range(len(scores)):
            x = float32(scores[i])
            scores[i] = 1 / (1 + np.float64(exp32(-x))) if x == x else x
    elif output == _SOFTMAX:
        for first in range(0, len(scores), n_outputs):
            event = scores[first : first + n_outputs]
            largest, total = -math.inf, 0.0
            for score in event:
                largest = max(largest, score)
            for j in range(n_outputs):
                event[j] = math.exp(event[j] - largest)
                total += event[j]
            for j in range(n_outputs):
                event[j] /= total


scores_events(PackedNetwork, _score_event)
