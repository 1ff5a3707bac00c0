"""Naive Bayes: each class's density is the product of one density for each variable."""

import math
import sys
from functools import cached_property
from typing import NamedTuple, Self

import msgspec
import numpy as np

from pytmva._arrays import Array, Float32s, Float64s, Integers, require_finite
from pytmva._jit import inlined, inner, kernel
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
        require_finite("heights", self.heights, np.float64, None)
        require_finite(
            "edges", self.edges, np.float64, 2 if self.interpolated else len(self.heights) + 1
        )
        if len(self.heights) < 1 + self.interpolated:
            raise ValueError("a density has too few bins")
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
        views = self.views_of(values)
        room = np.ones((len(values), 3)), np.empty((2, len(values)))
        _score_events(self.packed.places, self.packed.tables, self.logit, views, *room, out)


@inlined
def _density(table: Float64s, interpolated: int, x: float) -> float:
    if interpolated:
        return max(grid_height(table, min(max(x, table[0]), table[1])), _EMPTY)
    bins = len(table) // 2
    return max(table[bins + 1 + last_at_or_below(table[:bins], x)], _EMPTY)


@inlined
def _multiply(products: Float64s, s: float, b: float) -> None:
    """`products` are the signal's, the background's, and whether all bins so far were filled."""
    signal, background = products[0] * s, products[1] * b
    # Keep a long product in range, unless an empty bin sends it to TMVA's floor.
    products[2] *= min(s, b) > _EMPTY
    larger = max(signal, background)
    if products[2] and not 1 / _RESCALING < larger < _RESCALING:
        factor = _RESCALING if larger < 1 else 1 / _RESCALING
        signal, background = signal * factor, background * factor
    products[0], products[1] = signal, background


@inlined
def _response(products: Float64s, logit: bool) -> float:
    signal, background = max(products[0], _EMPTY), max(products[1], _EMPTY)
    share = signal / (signal + background)
    share = 1 - 1e-15 if share >= 1 else share
    return -math.log(1 / max(share, _EMPTY) - 1) / 15 if logit else share


@inner
def _score_event(model: PackedMarginals, x: Float32s, out: Float64s) -> None:
    views = stack_array(MAX_INPUTS, len(x), np.float32), stack_array(MAX_INPUTS, len(x), np.float32)
    products, found = stack_array(3, 3, np.float64), stack_array(2, 2, np.float64)
    for side in range(2):
        view_event(model.chains[side], x, views[side])
    products[:] = 1
    for j in range(len(x)):
        for side in range(2):
            start, stop, interpolated = model.places[j, side]
            table = model.tables[start:stop]
            found[side] = _density(table, interpolated, np.float64(views[side][j]))
        _multiply(products, found[0], found[1])
    out[0] = _response(products, model.logit)


@kernel
def _score_events(
    places: Integers,
    tables: Float64s,
    logit: bool,
    views: tuple[Float32s, ...],
    products: Float64s,
    found: Float64s,
    out: Float64s,
) -> None:
    """One table at a time, so that it stays in the cache."""
    for j in range(len(places)):
        for side in range(2):
            start, stop, interpolated = places[j, side]
            table, values = tables[start:stop], views[side]
            for i in range(len(out)):
                found[side, i] = _density(table, interpolated, np.float64(values[i, j]))
        for i in range(len(out)):
            _multiply(products[i], found[0, i], found[1, i])
    for i in range(len(out)):
        out[i, 0] = _response(products[i], logit)


scores_events(PackedMarginals, _score_event)
