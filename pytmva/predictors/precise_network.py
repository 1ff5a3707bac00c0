"""A network in float64, for the regressions of TMVA's MLP.

Restoring a target multiplies the output by half its range, and so would show float32's last bit.
"""

import math
from functools import cached_property
from typing import NamedTuple

from numba import float64

from pytmva._arrays import Float32s, Float64s, Integers
from pytmva._jit import inner, kernel
from pytmva.numerics.activations import ACTIVATIONS, Activation
from pytmva.numerics.intrinsics import stack_space
from pytmva.predictors.base import scores_events
from pytmva.predictors.network import MAX_WIDTH, Network, layer_at

_KNOWN: tuple[Activation, ...] = ("relu", "sigmoid", "tanh", "radial", "linear")
_RELU, _SIGMOID, _TANH, _RADIAL, _ = map(ACTIVATIONS.index, _KNOWN)


class PackedPrecise(NamedTuple):
    layers: Integers
    weights: Float32s


class PreciseNetwork(Network, frozen=True, tag="precise network"):
    def __post_init__(self) -> None:
        super().__post_init__()
        if self.output != "identity" or any(x.activation not in _KNOWN for x in self.layers):
            raise ValueError("the network has a function that no regression MLP has")

    @cached_property
    def packed(self) -> PackedPrecise:  # type: ignore[override]
        return PackedPrecise(*self._arrays())

    def score(self, values: Float32s, out: Float64s) -> None:
        _score_events(self.packed, values, out)

    @property
    def table_scorer(self) -> None:
        return None


@inner
def _score_event(network: PackedPrecise, x: Float32s, out: Float64s) -> None:
    source, target = stack_space(MAX_WIDTH, float64), stack_space(MAX_WIDTH, float64)
    for j in range(len(x)):
        source[j] = x[j]
    for index in range(len(network.layers)):
        inputs, nodes, activation, start, step = layer_at(network.layers, index)
        for node in range(nodes):
            weights = network.weights[start + node :: step]
            total = float64(weights[inputs])
            for j in range(inputs):
                total += weights[j] * source[j]
            target[node] = _activated(activation, total)
        source, target = target, source
    for j in range(len(out)):
        out[j] = source[j]


@inner
def _activated(activation: int, x: float) -> float:
    if activation == _TANH:
        return math.tanh(x)
    if activation == _SIGMOID:
        return 1 / (1 + math.exp(-x))
    if activation == _RADIAL:
        return math.exp(-x * x / 2)
    return 0.0 if activation == _RELU and x < 0 else x


@kernel
def _score_events(network: PackedPrecise, values: Float32s, out: Float64s) -> None:
    for i in range(len(values)):
        _score_event(network, values[i], out[i])


scores_events(PackedPrecise, _score_event)
