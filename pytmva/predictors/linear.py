"""A weighted sum of the variables."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Float32s, Float64s, require_finite
from pytmva._jit import allocating_kernel, inlined, inner
from pytmva.numerics.dense import BLOCK, fill_block
from pytmva.numerics.lanes import new_block, store_block, weighted_sums
from pytmva.predictors.base import Predictor, scores_events


class PackedLinear(NamedTuple):
    coefficients: Float64s
    offsets: Float64s


class Linear(Predictor, frozen=True, tag="linear"):
    """`coefficients @ x + offsets`, with one row of coefficients for each output."""

    coefficients: Float64s
    offsets: Float64s

    def __post_init__(self) -> None:
        require_finite("coefficients", self.coefficients, np.float64, None, self.n_inputs)
        require_finite("offsets", self.offsets, np.float64, len(self.coefficients))

    @property
    def n_outputs(self) -> int:
        return len(self.offsets)

    @cached_property
    def packed(self) -> PackedLinear:
        return PackedLinear(self.coefficients, self.offsets)

    def score(self, values: Float32s, out: Float64s) -> None:
        _score_events(self.packed, values, out)


@inlined
def score_lanes(linear: PackedLinear, x: Float32s, lanes: int, out: Float64s) -> None:
    for k, offset in enumerate(linear.offsets):
        weighted_sums(offset, linear.coefficients[k], x, lanes, out[k * lanes :])


@inner
def _score_event(linear: PackedLinear, x: Float32s, out: Float64s) -> None:
    score_lanes(linear, x, 1, out)


@allocating_kernel
def _score_events(linear: PackedLinear, values: Float32s, out: Float64s) -> None:
    block, scores = new_block(values.shape[1]), np.empty(out.shape[1] * BLOCK)
    for first in range(0, len(values), BLOCK):
        fill_block(values[first:], block)
        score_lanes(linear, block, BLOCK, scores)
        store_block(scores, out[first:])


scores_events(PackedLinear, _score_event)
