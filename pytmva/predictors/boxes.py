"""Rectangular cuts: one box in the variables for each working point."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numba import uint64
from numba.extending import register_jitable

from pytmva._arrays import Float32s, Float64s, Integers, require, require_finite
from pytmva.errors import OptionError
from pytmva.numerics.dense import BLOCK
from pytmva.numerics.intrinsics import stack_space
from pytmva.predictors.lanewise import Lanewise, scores_lanes


class PackedBoxes(NamedTuple):
    lower: Float32s
    upper: Float32s
    """The least and the greatest float32 inside each box."""
    rows: Integers


class Boxes(Lanewise, frozen=True, tag="boxes"):
    """The share of the boxes in which `lower < x <= upper`. An infinite bound passes everything."""

    lower: Float64s
    upper: Float64s
    efficiencies: Float64s
    """Each box's signal and background efficiency in training."""
    rows: Integers
    """TMVA's table, even in signal efficiency, which `box_index` reads. It holds box numbers."""

    def __post_init__(self) -> None:
        require("lower", self.lower, np.float64, None, self.n_inputs)
        require("upper", self.upper, np.float64, *self.lower.shape)
        require_finite("efficiencies", self.efficiencies, np.float64, len(self.lower), 2)
        require("rows", self.rows, np.int64, None)
        if np.isnan([self.lower, self.upper]).any():
            raise ValueError("a cut is not a number")
        if not (len(self.rows) and 0 <= self.rows.min() <= self.rows.max() < len(self.lower)):
            raise ValueError("a working point has no box")

    @classmethod
    def from_table(cls, lower: Float64s, upper: Float64s, efficiencies: Float64s) -> Self:
        """Take a box for each row, and keep it once where several rows in turn have the same."""
        new = np.append(True, ((lower[1:] != lower[:-1]) | (upper[1:] != upper[:-1])).any(axis=1))
        return cls(lower.shape[1], lower[new], upper[new], efficiencies[new], new.cumsum() - 1)

    @property
    def n_outputs(self) -> int:
        return 1

    @cached_property
    def packed(self) -> PackedBoxes:
        bounds, infinity = np.array([self.lower, self.upper]), np.float32(np.inf)
        with np.errstate(over="ignore"):
            nearest = bounds.astype(np.float32)
            below, upper = np.where(nearest > bounds, np.nextafter(nearest, -infinity), nearest)
            lower = np.where(self.lower == -np.inf, -infinity, np.nextafter(below, infinity))
        lower[self.lower == np.inf] = np.nan  # nothing lies above it
        return PackedBoxes(lower, upper, self.rows)

    def index_at(self, signal_efficiency: float) -> int:
        if not 0 < signal_efficiency <= 1:
            raise OptionError(
                f"The signal efficiency must be above 0 and at most 1, not {signal_efficiency}."
            )
        return int(box_index(self.rows, float(signal_efficiency)))

    def only(self, index: int) -> Self:
        """Return one of the boxes, whose score is 1 or 0."""
        one = slice(index, index + 1)
        return self.from_table(self.lower[one], self.upper[one], self.efficiencies[one])


@register_jitable  # type: ignore[untyped-decorator]
def box_index(rows: Integers, signal_efficiency: float) -> int:
    """TMVA's Reader takes the row after that in which the efficiency falls."""
    return rows[min(int(signal_efficiency * len(rows)) + 1, len(rows) - 1)]


def _score_lanes(boxes: PackedBoxes, x: Float32s, lanes: int, out: Float64s) -> None:
    inside = stack_space(BLOCK, np.int32)
    for i in range(lanes):
        out[i] = 0
    for lower, upper in zip(boxes.lower, boxes.upper):  # noqa: B905  (numba has no `strict`)
        for i in range(lanes):
            inside[i] = 1
        for j in range(len(lower)):
            for i in range(lanes):
                value = x[uint64(j * lanes + i)]
                inside[i] &= (value >= lower[j]) & (value <= upper[j])
        for i in range(lanes):
            out[i] += inside[i]
    for i in range(lanes if len(boxes.lower) > 1 else 0):
        out[i] /= len(boxes.lower)


scores_lanes(PackedBoxes, _score_lanes)
