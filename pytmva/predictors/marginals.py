"""Naive Bayes: each class's density is the product of one density for each variable."""

import math
import sys
from functools import cached_property
from typing import NamedTuple, Self

import msgspec
import numpy as np

from pytmva._arrays import Array, Float32s, Float64s, Integers, require
from pytmva._jit import inner, kernel
from pytmva.numerics.stack import stack_array
from pytmva.predictors.base import scores_events
from pytmva.predictors.by_class import MAX_INPUTS, ByClass, view_event
from pytmva.transforms.chain import PackedChain
from pytmva.transforms.cumulative import grid_height, last_at_or_below

_EMPTY = 1e3 * sys.float_info.min  # TMVA's density where a class has no events
_RESCALING = 2.0**200  # a power of two changes no digit


class Marginal(msgspec.Struct, frozen=True, eq=False):
    """One class's distribution of one variable. Beyond its ends it stays level."""

    edges: Float64s
    """Those of every bin; or if it is interpolated, the two ends of its even bins."""
    heights: Float64s
    interpolated: bool

    def __post_init__(self) -> None:
        require("heights", self.heights, np.float64, None)
        require("edges", self.edges, np.float64, 2 if self.interpolated else len(self.heights) + 1)
        if len(self.heights) < 1 + self.interpolated:
            raise ValueError("a density has too few bins")
        if not (np.isfinite(self.edges).all() and np.isfinite(self.heights).all()):
            raise ValueError("a density is not finite")
        if (self.edges[1:] < self.edges[:-1]).any() or self.edges[0] == self.edges[-1]:
            raise ValueError("the bin edges of a density are out of order")

    @classmethod
    def normalised(cls, edges: Float64s, heights: Array, interpolated: bool) -> Self:
        """Scale the heights as if the bins were even. The classes must share uneven ones."""
        area = heights.mean(dtype=np.float64) * (edges[-1] - edges[0])
        scaled = (heights / area).astype(heights.dtype) if area > 0 else heights
        ends = edges[[0, -1]] if interpolated else edges
        return cls(ends, scaled.astype(np.float64), interpolated)


class PackedMarginals(NamedTuple):
    chains: tuple[PackedChain, PackedChain]
    places: Integers
    """For each variable and class: start and stop in `tables`, and whether it is interpolated."""
    tables: Float64s
    logit: bool


class Marginals(ByClass, frozen=True, tag="marginals"):
    """`s / (s + b)`, or with `logit` a fifteenth of `log(s / b)`."""

    marginals: tuple[tuple[Marginal, Marginal], ...]
    logit: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.marginals) != self.n_inputs:
            raise ValueError("there is not one pair of densities for each variable")

    @cached_property
    def packed(self) -> PackedMarginals:
        flat = [marginal for pair in self.marginals for marginal in pair]
        tables = [np.concatenate([marginal.edges, marginal.heights]) for marginal in flat]
        bounds = np.cumsum([0, *map(len, tables)])
        places = np.column_stack([bounds[:-1], bounds[1:], [m.interpolated for m in flat]])
        return PackedMarginals(
            self.packed_chains, places.reshape(-1, 2, 3), np.concatenate(tables), self.logit
        )

    def score(self, values: Float32s, out: Float64s) -> None:
        _score_events(self.packed, values, out)


@inner
def _density(tables: Float64s, place: Integers, x: float) -> float:
    table = tables[place[0] : place[1]]
    if place[2]:
        return max(grid_height(table, min(max(x, table[0]), table[1])), _EMPTY)
    bins = len(table) // 2
    return max(table[bins + 1 + last_at_or_below(table[:bins], x)], _EMPTY)


@inner
def _score_event(model: PackedMarginals, x: Float32s, out: Float64s) -> None:
    views = stack_array(MAX_INPUTS, len(x)), stack_array(MAX_INPUTS, len(x))
    for side in range(2):
        view_event(model.chains[side], x, views[side])
    signal, background, filled = 1.0, 1.0, True
    for j in range(len(x)):
        s = _density(model.tables, model.places[j, 0], np.float64(views[0][j]))
        b = _density(model.tables, model.places[j, 1], np.float64(views[1][j]))
        signal, background = signal * s, background * b
        # Keep a long product in range, unless an empty bin sends it to TMVA's floor.
        filled &= min(s, b) > _EMPTY
        larger = max(signal, background)
        if filled and not 1 / _RESCALING < larger < _RESCALING:
            factor = _RESCALING if larger < 1 else 1 / _RESCALING
            signal, background = signal * factor, background * factor
    signal, background = max(signal, _EMPTY), max(background, _EMPTY)
    share = signal / (signal + background)
    share = 1 - 1e-15 if share >= 1 else share
    out[0] = -math.log(1 / max(share, _EMPTY) - 1) / 15 if model.logit else share


@kernel
def _score_events(model: PackedMarginals, values: Float32s, out: Float64s) -> None:
    for i in range(len(values)):
        _score_event(model, values[i], out[i])


scores_events(PackedMarginals, _score_event)
