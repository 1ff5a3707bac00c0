"""A weighted sum of the variables."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Float32s, Float64s, require_finite
from pytmva._jit import inner, kernel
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


@inner
def _score_event(linear: PackedLinear, x: Float32s, out: Float64s) -> None:
    for output in range(len(out)):
        total = linear.offsets[output]
        for j in range(len(x)):
            total += linear.coefficients[output, j] * x[j]
        out[output] = total


@kernel
def _score_events(linear: PackedLinear, values: Float32s, out: Float64s) -> None:
    for i in range(len(values)):
        _score_event(linear, values[i], out[i])


scores_events(PackedLinear, _score_event)
