"""The parameters that training starts from."""

from typing import Literal

import numpy as np

from pytmva._arrays import Float32s, Float64s
from pytmva.methods.networks.architecture import Architecture

Start = Literal["XAVIER", "XAVIERUNIFORM", "GAUSS", "UNIFORM", "IDENTITY", "ZERO"]


def first_parameters(
    architecture: Architecture, start: Start, random: np.random.Generator
) -> Float32s:
    """Biases start at 0, and batch normalisations with a scale of 1."""
    parameters = np.zeros(architecture.n_parameters, np.float32)
    for layer, matrix in zip(architecture.layers, architecture.matrices(parameters), strict=True):
        weights = matrix[:, :-1]
        weights[:] = (
            1 if layer["epsilon"] else _weights(start, layer["nodes"], layer["inputs"], random)
        )
    return parameters


def _weights(start: Start, nodes: int, inputs: int, random: np.random.Generator) -> Float64s:
    shape = nodes, inputs
    if start == "XAVIER":
        normal = random.normal(size=shape)
        while (far := abs(normal) > 2).any():
            normal[far] = random.normal(size=far.sum())
        return normal * np.sqrt(2 / (inputs + nodes))
    if start == "XAVIERUNIFORM":
        return random.uniform(-1, 1, shape) * np.sqrt(6 / (inputs + nodes))
    if start == "GAUSS":
        return random.normal(size=shape) * np.sqrt(2 / inputs)
    if start == "UNIFORM":
        return random.uniform(-1, 1, shape) * np.sqrt(2 / inputs)
    return np.eye(*shape) if start == "IDENTITY" else np.zeros(shape)
