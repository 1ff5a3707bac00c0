"""A stack of dense layers."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import msgspec
import numpy as np

from pytmva._arrays import Array, Float32s, Float64s, Integers, aligned_zeros, require_finite
from pytmva._jit import inner, kernel
from pytmva.numerics.activations import ACTIVATIONS, Activation, activate
from pytmva.numerics.dense import BLOCK, block_sums, event_sums
from pytmva.numerics.heap import heap_block, release
from pytmva.numerics.intrinsics import LANES
from pytmva.numerics.lanes import store_block
from pytmva.numerics.softmax import softmax_of_lanes
from pytmva.numerics.stack import stack_array
from pytmva.numerics.tables import SCORES, ForTables, read_block
from pytmva.numerics.vector_math import exp32
from pytmva.predictors.base import Predictor, TableScorer, scores_events

MAX_WIDTH = 8192
"""The most inputs, or nodes in a layer. One event's values are kept on the stack."""
Output = Literal["identity", "sigmoid", "softmax"]

_IDENTITY, _SIGMOID, _SOFTMAX = range(3)


class Dense(msgspec.Struct, frozen=True, eq=False):
    """`activation(weights @ [*x, 1])`: each row is a node, and ends in its bias."""

    weights: Float32s
    activation: Activation

    def __post_init__(self) -> None:
        require_finite("weights", self.weights, np.float32, None, None)
        if not (1 <= self.n_inputs <= MAX_WIDTH and 1 <= self.n_nodes <= MAX_WIDTH):
            raise ValueError(f"a layer's inputs and nodes must each number from 1 to {MAX_WIDTH}")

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
        weights = aligned_zeros((size,), np.float32)
        for layer, (inputs, nodes, _, start, step) in zip(self.layers, rows, strict=True):
            padded = weights[start : start + step * (inputs + 1)].reshape(-1, step)
            padded[:, :nodes] = layer.weights.T
        return np.array(rows, np.int64), weights

    def score(self, values: Float32s, out: Float64s) -> None:
        self._entries[values.dtype](self.packed, values, out)

    @property
    def table_scorer(self) -> TableScorer | None:
        packed, score = self.packed, self._entries
        return lambda values, _, out: score[values.dtype](packed, values, out)

    @cached_property
    def _entries(self) -> ForTables:
        return ForTables(_score_table, self.packed, SCORES)


@inner
def _score_event(network: PackedNetwork, x: Float32s, out: Float64s) -> None:
    source = stack_array(MAX_WIDTH, MAX_WIDTH, np.float32)
    target = stack_array(MAX_WIDTH, MAX_WIDTH, np.float32)
    for j in range(len(x)):
        source[j] = x[j]
    for index in range(len(network.layers)):
        inputs, nodes, activation, start, step = layer_at(network.layers, index)
        padded = target[: (nodes + LANES - 1) // LANES * LANES]
        event_sums(network.weights[start:], step, inputs, source, padded)
        activate(activation, padded, None)
        source, target = target, source
    _finish(network.output, source[: len(out)], 1, out)


@kernel
def _score_table(network: PackedNetwork, values: Array, out: Float64s) -> bool:
    layers, weights, output = network
    widest, missing = 0, False
    for index in range(len(layers)):
        widest = max(widest, layers[index, 1])
    one = heap_block(max(widest, values.shape[1]), np.float32)
    other, scores = heap_block(widest, np.float32), heap_block(out.shape[1], np.float64)
    for first in range(0, len(values), BLOCK):
        source, target = one, other
        missing |= read_block(values[first:], source)
        for index in range(len(layers)):
            inputs, nodes, activation, start, step = layer_at(layers, index)
            block_sums(weights[start:], step, inputs, nodes, source, target)
            if activation:
                activate(activation, target[: nodes * BLOCK], None)
            source, target = target, source
        _finish(output, source[: len(scores)], BLOCK, scores)
        store_block(scores, out[first:])
    release(one, other, scores)
    return missing


@inner
def layer_at(layers: Integers, index: int) -> tuple[int, int, int, int, int]:
    row = layers[index]
    return row[0], row[1], row[2], row[3], row[4]


@inner
def _finish(output: int, sums: Float32s, lanes: int, scores: Float64s) -> None:
    """Apply the output function to the last layer's values, which it may overwrite."""
    count = len(sums)
    if output == _SIGMOID:
        for i in range(count):  # in a loop of its own, float32 fills whole vectors
            x = sums[i]
            sums[i] = exp32(-x) if x == x else x
        for i in range(count):
            scores[i] = 1 / (1 + np.float64(sums[i]))
        return
    for i in range(count):
        scores[i] = sums[i]
    if output == _SOFTMAX:
        softmax_of_lanes(scores, lanes)


scores_events(PackedNetwork, _score_event)
