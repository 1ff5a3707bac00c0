"""Gaussian priors on a network's weights, whose widths are learnt too.

Weights share a width in groups: those that leave one variable, those of each later layer, and
each layer's biases. A group's precision, 1 / width**2, has a gamma prior.
"""

from typing import NamedTuple

import numpy as np

from pytmva._arrays import Array, Float32s, Float64s, Integers
from pytmva.methods.networks.architecture import Architecture


class Prior(NamedTuple):
    """Kernels take it as an argument; its methods are for Python."""

    architecture: Architecture
    groups: Integers
    """The group of each weight. The first groups are the variables', in their order."""
    sizes: Integers
    """How many weights each group has."""
    typical_widths: Float64s
    strength: float
    """The prior of a width counts as much as this many weights of the typical size."""

    @classmethod
    def of(cls, architecture: Architecture, width: float, strength: float) -> "Prior":
        """`width` is the typical size of a bias, and of a node's weighted sum of unit inputs."""
        groups = np.empty(architecture.n_parameters, np.int64)
        widths: list[float] = []
        for matrix in architecture.matrices(groups):
            inputs = matrix.shape[1] - 1
            count = 1 if widths else inputs
            matrix[:, :-1], matrix[:, -1] = len(widths) + np.arange(count), len(widths) + count
            widths += [width / inputs**0.5] * count + [width]
        return cls(architecture, groups, np.bincount(groups), np.array(widths), float(strength))

    def group_sums(self, terms: Array) -> Float64s:
        return np.asarray(np.bincount(self.groups, terms), np.float64)

    def draw_weights(self, random: np.random.Generator) -> Float32s:
        """Draw weights of the typical widths."""
        return random.normal(0, self.typical_widths[self.groups]).astype(np.float32)

    def draw_widths(self, weights: Float32s, random: np.random.Generator) -> Float64s:
        """Draw each group's width from its distribution given the weights."""
        squares = self.strength * self.typical_widths**2 + self.group_sums(weights * weights)
        return np.sqrt(squares / random.chisquare(self.strength + self.sizes))
