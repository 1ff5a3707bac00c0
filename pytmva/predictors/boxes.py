"""Rectangular cuts: one box in the variables for each working point."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numba.extending import register_jitable

from pytmva._arrays import Float32s, Float64s, Integers, require
from pytmva._jit import inner, kernel
from pytmva.errors import OptionError
from pytmva.predictors.base import Predictor, scores_events


class PackedBoxes(NamedTuple):
    lower: Float64s
    upper: Float64s
    rows: Integers


class Boxes(Predictor, frozen=True, tag="boxes"):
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
        require("efficiencies", self.efficiencies, np.float64, len(self.lower), 2)
        require("rows", self.rows, np.int64, None)
        if np.isnan([self.lower, self.upper]).any() or not np.isfinite(self.efficiencies).all():
            raise ValueError("a cut or its efficiency is not a number")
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
        return PackedBoxes(self.lower, self.upper, self.rows)

    def score(self, values: Float32s, out: Float64s) -> None:
        _score_events(self.packed, values, out)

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


@inner
def _score_event(boxes: PackedBoxes, x: Float32s, out: Float64s) -> None:
    passed = 0
    for i in range(len(boxes.lower)):
        inside = True
        for j in range(len(x)):
            lower = boxes.lower[i, j]
            inside &= ((x[j] > lower) | (lower == -np.inf)) & (x[j] <= boxes.upper[i, j])
        passed += inside
    out[0] = passed / len(boxes.lower)


@kernel
def _score_events(boxes: PackedBoxes, values: Float32s, out: Float64s) -> None:
    for i in range(len(values)):
        _score_event(boxes, values[i], out[i])


scores_events(PackedBoxes, _score_event)
