"""The shape of a network in training, whose parameters are one flat float32 vector."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np

from pytmva._arrays import Array, Float32s, aligned_zeros
from pytmva.numerics.activations import ACTIVATIONS, Activation
from pytmva.numerics.intrinsics import LANES
from pytmva.numerics.panels import HALF
from pytmva.predictors.network import Dense, Network, Output, Scaling, folded

Loss = Literal["cross-entropy", "squared error", "softmax cross-entropy", "softmax squared error"]
"""Cross-entropy takes the last layer's values as log-odds. The squared error has a factor 1/2."""

BLOCK = 128
"""How many events pass through the layers together, unless told otherwise."""

_LAYER = np.dtype(
    [
        *((name, np.int64) for name in ("inputs", "nodes", "activation", "start", "stop")),
        *((name, np.int64) for name in ("input_row", "value_row", "slope_row")),
        *((name, np.float64) for name in ("dropout", "epsilon")),
    ]
)


class Layer(NamedTuple):
    nodes: int
    activation: Activation = "linear"
    dropout: float = 0.0
    """The chance that training drops each of the layer's inputs."""
    epsilon: float = 0.0
    """Above 0, it is no dense layer but a linear batch normalisation; it is added to variances."""


class Workspace(NamedTuple):
    """Room for one thread to pass a block of events forwards and backwards."""

    panels: Float32s
    moments: Float32s
    """For each row that a batch normalisation fills, the mean and variance of its last input."""


class Architecture(NamedTuple):
    """Kernels take it as an argument; its methods are for Python."""

    layers: Array
    """Records of each layer's place in the parameters and in the rows of a panel."""
    loss: int
    precisions: Float32s
    """What each output's squared error is multiplied by."""

    @classmethod
    def of(cls, n_inputs: int, layers: Sequence[Layer], loss: Loss) -> "Architecture":
        """`layers` ends with the output layer."""
        records = []
        inputs, start, input_row, row = n_inputs, 0, 0, _table_width(n_inputs, layers[-1].nodes)
        for nodes, activation, dropout, epsilon in layers:
            stop = start + nodes * (2 if epsilon else inputs + 1)
            rows = input_row, row, row + nodes + 1  # a row of ones follows the values
            code = ACTIVATIONS.index(activation)
            records.append((inputs, nodes, code, start, stop, *rows, dropout, epsilon))
            inputs, start, input_row, row = nodes, stop, row, row + 2 * nodes + 1
        precisions = np.ones(layers[-1].nodes, np.float32)
        return cls(np.array(records, _LAYER), get_args(Loss).index(loss), precisions)

    @property
    def n_parameters(self) -> int:
        return int(self.layers[-1]["stop"])

    @property
    def normalises(self) -> bool:
        return bool(self.layers["epsilon"].any())

    def matrices(self, parameters: Array) -> list[Array]:
        """Return a view for each layer, with a row for each node: its weights, then its bias."""
        return [
            parameters[layer["start"] : layer["stop"]].reshape(layer["nodes"], -1)
            for layer in self.layers
        ]

    def workspace(self, events: int = BLOCK) -> Workspace:
        """A batch normalisation spans the `events` of one block."""
        rows = int(self.layers[-1]["slope_row"] + self.layers[-1]["nodes"])
        panels = aligned_zeros((math.ceil(events / LANES), rows, LANES), np.float32)
        panels[:, self.layers["slope_row"] - 1] = 1
        return Workspace(panels.reshape(len(panels), -1), np.zeros((rows, 2), np.float32))

    def network(
        self, parameters: Array, output: Output, moments: Float32s | None = None
    ) -> Network:
        """Return a predictor. Batch normalisations need the `moments` that they are to use."""
        parts: list[Dense | Scaling] = []
        for layer, matrix in zip(self.layers, self.matrices(parameters), strict=True):
            if layer["epsilon"]:
                assert moments is not None
                mean, variance = moments[layer["value_row"] :][: layer["nodes"]].T
                parts.append(Scaling.of(mean, variance + layer["epsilon"], *matrix.T))
            else:
                parts.append(Dense(matrix.astype(np.float32), ACTIVATIONS[layer["activation"]]))
        return Network(int(self.layers[0]["inputs"]), folded(parts), output)


def event_table(values: Array, targets: Array, weights: Array) -> Float32s:
    """Return events as the kernels take them: rows of the values, a 1, the targets and the weight.

    `targets` has one number for each event (1 for signal, 0 for background), or one row of them.
    """
    targets = targets[:, None] if targets.ndim == 1 else targets
    n_inputs, n_outputs = values.shape[1], targets.shape[1]
    table = aligned_zeros((len(values), _table_width(n_inputs, n_outputs)), np.float32)
    table[:, :n_inputs], table[:, n_inputs] = values, 1
    table[:, n_inputs + 1 :][:, :n_outputs], table[:, n_inputs + 1 + n_outputs] = targets, weights
    return table


def _table_width(n_inputs: int, n_outputs: int) -> int:
    return HALF * math.ceil((n_inputs + n_outputs + 2) / HALF)
