"""Networks in plain float64 numpy, for the kernels to be compared with."""

import numpy as np
from scipy.special import expit, softmax

from pytmva.predictors.network import Dense, Network

FUNCTIONS = {
    "linear": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": expit,
    "tanh": np.tanh,
    "silu": lambda x: x * expit(x),
    "softsign": lambda x: x / (1 + abs(x)),
    "abs": abs,
    "radial": lambda x: np.exp(-x * x / 2),
    "gauss": lambda x: np.exp(-x * x),
    "step": lambda x: 1.0 * (x > 0),
}
OUTPUTS = {"identity": lambda x: x, "sigmoid": expit, "softmax": lambda x: softmax(x, axis=1)}


def random_network(widths, activation, output="sigmoid", seed=0):
    random = np.random.default_rng(seed)
    names = [activation] * (len(widths) - 2) + ["linear"]
    layers = [
        Dense((random.normal(size=(nodes, inputs + 1)) / inputs**0.5).astype(np.float32), name)
        for inputs, nodes, name in zip(widths, widths[1:], names, strict=False)
    ]
    return Network(widths[0], tuple(layers), output)


def plain_scores(network, values):
    x = values.astype(np.float64)
    for layer in network.layers:
        x = FUNCTIONS[layer.activation](x @ layer.weights[:, :-1].T + layer.weights[:, -1])
    return OUTPUTS[network.output](x)
