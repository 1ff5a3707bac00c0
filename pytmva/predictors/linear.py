"""A weighted sum of the variables."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Float32s, Float64s, require_finite
from pytmva.numerics.linear_sums import linear_sums
from pytmva.predictors.lanewise import Lanewise, scores_lanes


class PackedLinear(NamedTuple):
    coefficients: Float64s
    offsets: Float64s


class Linear(Lanewise, frozen=True, tag="linear"):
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


def _score_lanes(linear: PackedLinear, x: Float32s, lanes: int, out: Float64s) -> None:
    linear_sums(linear.offsets, linear.coefficients, x, lanes, out)


scores_lanes(PackedLinear, _score_lanes)
