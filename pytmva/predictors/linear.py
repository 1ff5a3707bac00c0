"""A weighted sum of the variables."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Array, Float32s, Float64s, require_finite
from pytmva.numerics.linear_sums import LONG, linear_sums, sum_rows
from pytmva.numerics.tables import READABLE, SCORES, ForTables, narrowed
from pytmva.predictors.base import TableScorer
from pytmva.predictors.lanewise import Lanewise, lanes_scorer, scores_lanes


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

    @cached_property
    def table_scorer(self) -> TableScorer:
        by_blocks = lanes_scorer(self.packed)
        if self.n_inputs < LONG or self.n_outputs > 1:
            return by_blocks
        weights, start = self.coefficients[0], float(self.offsets[0])
        by_rows = ForTables(sum_rows, weights, start, SCORES)

        def score(values: Array, spectators: Sequence[Array], out: Float64s) -> bool:
            values = values if values.dtype in READABLE else narrowed(values)
            if values.strides[1] != values.itemsize:
                return by_blocks(values, spectators, out)
            by_rows[values.dtype](weights, values, start, out)
            return False  # a NaN has made its sum NaN already

        return score


def _score_lanes(linear: PackedLinear, x: Float32s, lanes: int, out: Float64s) -> None:
    linear_sums(linear.offsets, linear.coefficients, x, lanes, out)


scores_lanes(PackedLinear, _score_lanes)
