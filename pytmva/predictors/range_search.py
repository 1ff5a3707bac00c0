"""PDERS: the signal's share of the stored events in a box round the event, or mean targets."""

from functools import cached_property
from typing import Literal, get_args

import numpy as np

from pytmva._arrays import Bools, Float32s, Float64s, require, require_finite
from pytmva.numerics.box_search import BoxSearch
from pytmva.numerics.leaves import LEAF
from pytmva.numerics.search_tree import MAX_NEIGHBOURS, build_tree
from pytmva.numerics.statistics import column_ranges
from pytmva.predictors.range_search_kernels import PackedRanges, score_ranges
from pytmva.predictors.stored_events import StoredEvents, slot_weights

Mode = Literal["Unscaled", "MinMax", "RMS", "Adaptive", "kNN"]
Kernel = Literal[
    "Box", "Sphere", "Teepee", "Gauss", "Trim", "Sinc3", "Sinc5", "Sinc7", "Sinc9", "Sinc11",
    "Lanczos2", "Lanczos3", "Lanczos5", "Lanczos8",
]  # fmt: skip
MAX_ITERATIONS = 10_000


class RangeSearch(StoredEvents, frozen=True, tag="range_search"):
    is_signal: Bools
    spreads: Float32s
    """Times `size`, the sides of the first box. Infinite for a variable that is left out."""
    size: float
    mode: Mode
    kernel: Kernel
    fewest: float
    most: float
    iterations: int
    initial_scale: float
    sigma: float
    odds: float
    """What the background's weights are multiplied by."""
    targets: Float32s | None = None
    """If there are any, the outputs are their means, and `is_signal` and `odds` have no part."""
    shares: bool = False
    """The targets mark the classes, so the outputs sum to 1."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require("is_signal", self.is_signal, np.bool_, len(self.points))
        require("spreads", self.spreads, np.float32, self.n_inputs)
        require_finite("targets", self._truth, np.float32, len(self.points), None)
        if not self.n_outputs:
            raise ValueError("it has no target")
        numbers = self.size, self.fewest, self.most, self.initial_scale, self.sigma, self.odds
        if not (all(0 < number < 1e30 for number in numbers) and (self.spreads > 0).all()):
            raise ValueError("a size, a number of events or a class's weight is out of range")
        if self.mode == "kNN" and not 1 <= self.fewest <= MAX_NEIGHBOURS:
            raise ValueError(f"NEventsMin is not from 1 to {MAX_NEIGHBOURS}")
        if not 1 <= self.iterations <= MAX_ITERATIONS:
            raise ValueError(f"MaxVIterations is not from 1 to {MAX_ITERATIONS}")

    @property
    def _truth(self) -> Float32s:
        return self.is_signal[:, None].astype(np.float32) if self.targets is None else self.targets

    @property
    def n_outputs(self) -> int:
        return self._truth.shape[1]

    @cached_property
    def packed(self) -> PackedRanges:
        tree, order = build_tree(self.points, units=self.spreads)
        columns = self.weights, np.ones_like(self.weights), *self._truth.T
        ranges = np.array(column_ranges(self._truth))
        slots = np.stack([slot_weights(column, order).reshape(-1, LEAF) for column in columns], 1)
        with np.errstate(over="ignore"):
            sides = self.spreads * np.float32(self.size)
        return PackedRanges(
            BoxSearch.of(tree, slots, sides, adapts=self.mode in ("Adaptive", "kNN")),
            max(1, int(np.isfinite(sides).sum())),
            get_args(Mode).index(self.mode),
            get_args(Kernel).index(self.kernel),
            float(np.float32(self.fewest)),
            float(np.float32(self.most)),
            self.iterations,
            float(self.initial_scale),
            float(self.sigma),
            float(self.odds),
            ranges[:, :0].copy() if self.targets is None else ranges,
            self.shares,
            bool((self.weights < 0).any()),
        )

    def score(self, values: Float32s, out: Float64s) -> None:
        score_ranges(self.packed, values.reshape(-1), out.reshape(-1))


def spreads_of(points: Float32s, weights: Float32s, members: Bools, mode: Mode) -> Float32s:
    """Return the unit of each side of the box: 1, the range, or the classes' mean RMS.

    `members` has a column for each class.
    """
    if mode == "Unscaled":
        return np.ones(points.shape[1], np.float32)
    wide = points.astype(np.float64)
    spreads = np.ptp(wide, axis=0)
    if mode != "MinMax":
        total = np.zeros_like(spreads)
        for rows in members.T:
            share = weights[rows] / weights[rows].sum(dtype=np.float64)
            centred = wide[rows] - wide[rows][0]
            centred -= np.einsum("i,ij", share, centred)  # BLAS would bring threads of its own
            total += np.sqrt(abs(np.einsum("i,ij", share, np.square(centred))))
        spreads = np.where(total > 0, total / members.shape[1], spreads)
    return np.where(spreads > 0, spreads.clip(1e-37, 1e37), np.inf).astype(np.float32)
