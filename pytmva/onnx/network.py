"""Networks as ONNX nodes."""

from collections.abc import Callable, Sequence

import numpy as np

from pytmva._arrays import Float32s
from pytmva.numerics.activations import Activation
from pytmva.onnx.functions import sigmoid, tanh
from pytmva.onnx.graph import Tensor
from pytmva.predictors.ensemble import Ensemble
from pytmva.predictors.network import Network
from pytmva.predictors.precise_network import PreciseNetwork

_ACTIVATIONS: dict[Activation, Callable[[Tensor], Tensor]] = {
    "linear": lambda x: x,
    "relu": lambda x: x.apply("Relu"),
    "sigmoid": sigmoid,
    "tanh": lambda x: x.apply("Tanh") if x.dtype == np.float32 else tanh(x),
    "silu": lambda x: x * sigmoid(x),
    "softsign": lambda x: x.apply("Softsign"),
    "abs": abs,
    "radial": lambda x: (x * x * -0.5).apply("Exp"),
    "gauss": lambda x: (x * x * -1).apply("Exp"),
    "step": lambda x: (x > 0).astype(x.dtype),
}


def network_scores(network: Network, x: Tensor) -> Tensor:
    return _through(network, [layer.weights for layer in network.layers], x)


def ensemble_scores(ensemble: Ensemble, x: Tensor) -> Tensor:
    """All members go through the same nodes, along a leading axis."""
    alike = zip(*(member.layers for member in ensemble.members), strict=True)
    stacks = [np.stack([layer.weights for layer in layers]) for layers in alike]
    return _through(ensemble.members[0], stacks, x).apply("ReduceMean", axes=[0], keepdims=0)


def _through(form: Network, matrices: Sequence[Float32s], x: Tensor) -> Tensor:
    x = x.astype(np.float64 if isinstance(form, PreciseNetwork) else np.float32)
    for layer, matrix in zip(form.layers, matrices, strict=True):
        weights, biases = matrix.mT[..., :-1, :], matrix.mT[..., -1:, :]
        x = _ACTIVATIONS[layer.activation](x @ weights + biases)
    x = x.astype(np.float64)
    if form.output == "softmax":
        return x.apply("Softmax", axis=-1)
    return sigmoid(x) if form.output == "sigmoid" else x
