"""What an SVM's solvers are given and give back."""

from typing import NamedTuple

import numpy as np

from pytmva._arrays import Float32s, Float64s
from pytmva.data.sample import Sample


class Events(NamedTuple):
    values: Float32s
    labels: Float64s
    """1 where the output should be high, as for signal, and -1 where it should be low."""
    margins: Float64s
    """An event costs nothing once its label times the output reaches this."""
    weights: Float64s
    """Positive. Times C, they bound the alphas."""

    @classmethod
    def of(cls, sample: Sample, signal_class: int) -> "Events":
        """Give both classes the same weight, as the hinge loss can ignore a lighter one altogether.

        An event of negative weight counts for the other class. Inside the margin, that changes the
        loss by a constant, and the problem stays convex.
        """
        sample = sample[sample.weights != 0]
        sides = (sample.classes != signal_class).astype(np.intp)
        totals = abs(np.bincount(sides, sample.weights, 2))
        weights = sample.weights * (len(sample) / 2 / totals)[sides]
        labels = (1 - 2.0 * sides) * np.sign(weights)
        return cls(sample.values, labels, np.ones(len(labels)), abs(weights))

    @classmethod
    def of_target(cls, sample: Sample, index: int, epsilon: float) -> "Events":
        """Take each event twice: the output should be neither far below its target, nor above."""
        labels = np.repeat([1.0, -1.0], len(sample))
        margins = labels * np.tile(sample.targets[:, index], 2) - epsilon
        weights = np.tile(sample.weights.astype(np.float64), 2)
        return cls(np.tile(sample.values, (2, 1)), labels, margins, weights)


class Solution(NamedTuple):
    vectors: Float32s
    coefficients: Float64s
    offset: float
    converged: bool
