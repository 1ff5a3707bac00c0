"""The H-matrix: an event's chi-square distances from the two classes, compared."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Float32s, Float64s, require
from pytmva._jit import inner, kernel
from pytmva.numerics.stack import stack_array
from pytmva.predictors.base import scores_events
from pytmva.predictors.by_class import MAX_INPUTS, ByClass, view_event
from pytmva.transforms.chain import PackedChain


class PackedChiSquares(NamedTuple):
    chains: tuple[PackedChain, PackedChain]
    means: Float64s
    inverses: Float64s


class ChiSquares(ByClass, frozen=True, tag="chi squares"):
    """`(b - s) / (b + s)`, where each is `(x - mean) @ inverse @ (x - mean)` for its class."""

    means: Float64s
    inverses: Float64s

    def __post_init__(self) -> None:
        super().__post_init__()
        require("means", self.means, np.float64, 2, self.n_inputs)
        require("inverses", self.inverses, np.float64, 2, self.n_inputs, self.n_inputs)
        if not (np.isfinite(self.means).all() and np.isfinite(self.inverses).all()):
            raise ValueError("a mean or an inverse covariance is not finite")

    @cached_property
    def packed(self) -> PackedChiSquares:
        return PackedChiSquares(self.packed_chains, self.means, self.inverses)

    def score(self, values: Float32s, out: Float64s) -> None:
        _score_events(self.packed, values, out)


@inner
def _chi_square(classes: PackedChiSquares, side: int, event: Float32s) -> float:
    x = stack_array(MAX_INPUTS, len(event))
    view_event(classes.chains[side], event, x)
    mean, inverse, total = classes.means[side], classes.inverses[side], 0.0
    for i in range(len(x)):
        row = 0.0
        for j in range(len(x)):
            row += inverse[i, j] * (x[j] - mean[j])
        total += row * (x[i] - mean[i])
    return abs(total)  # rounding can take it below 0


@inner
def _score_event(classes: PackedChiSquares, x: Float32s, out: Float64s) -> None:
    signal, background = _chi_square(classes, 0, x), _chi_square(classes, 1, x)
    out[0] = 0 if signal + background == 0 else (background - signal) / (background + signal)


@kernel
def _score_events(classes: PackedChiSquares, values: Float32s, out: Float64s) -> None:
    for i in range(len(values)):
        _score_event(classes, values[i], out[i])


scores_events(PackedChiSquares, _score_event)
