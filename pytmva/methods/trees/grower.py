"""Grows tree after tree on the same binned events."""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Array, Bools, Float64s, Integers, aligned_zeros
from pytmva._jit import compiled_for
from pytmva.methods.trees import growing, sums, workspace
from pytmva.methods.trees.histograms import DENSE_BINS, DENSE_WIDTH
from pytmva.methods.trees.separation import NEWTON, Criterion
from pytmva.numerics.binning import Binned

_HANDICAP = 12.0  # in mean gains of a useless cut: three and a half standard deviations


class Shape(NamedTuple):
    """How trees are grown, whatever they are fitted to."""

    max_depth: int
    least_share: float
    """Of a tree's events, in each leaf."""
    least_hessian_share: float = 0.0
    candidates: int | None = None
    """How many variables, chosen at random, each node tries; None for all."""
    poisson_candidates: bool = False
    favoured_cuts: float = math.inf
    bag_fraction: float | None = None
    """Each tree draws each event a Poisson number of times, with this mean."""


class Grower:
    """Fill `pairs` with each event's gradient and hessian in fixed point, then call `grow`."""

    def __init__(self, binned: Binned, usable: Bools, shape: Shape, team: Integers) -> None:
        variables, events = binned.by_column.shape
        parts, bins = len(team), int(binned.n_bins.max())
        places = min(shape.max_depth, events.bit_length()) + 1
        leaves = min(2 ** min(shape.max_depth, 32), events, 1 / max(shape.least_share, 1e-12) + 1)
        candidates = min(shape.candidates or variables, variables)
        least_dense = self._least_dense(binned, candidates)
        histograms = places + parts if least_dense <= events else 0
        draws = poisson_table(shape.bag_fraction)

        self.team = team
        self.pairs = np.zeros(2 * events, np.int32)
        self.bits = sums.count_bits(events)
        self._bag_variance = 1 + (shape.bag_fraction or 0)
        self._most_draws = int(draws.max(initial=1))
        self.work = workspace.Workspace(
            team,
            binned,
            workspace.Limits(
                shape.max_depth,
                float(shape.least_share),
                float(shape.least_hessian_share),
                candidates,
                shape.poisson_candidates,
                float(shape.favoured_cuts),
                least_dense,
            ),
            self.pairs,
            usable,
            draws,
            rows=np.empty(2 * events, np.uint32),
            nodes=np.empty(2 * int(leaves), workspace.NODE),
            waiting=np.zeros(places, np.int64),
            spans=np.zeros((places, parts, 16), np.int64),
            dense=aligned_zeros((histograms, variables, DENSE_WIDTH), np.int64),
            order=np.zeros(variables, np.int64),
            findings=np.zeros(parts, workspace.FINDING),
            sparse=np.zeros((parts, 2 * bins + 16), np.int64),
            touched=np.zeros((parts, bins // 64 + 16), np.uint64),
            cumulative=np.empty((parts, 2 * bins + 16), np.int64),
            numbers=np.empty((parts, bins + 32), np.uint32),
            gains=np.empty((parts, bins + 16)),
        )
        self._node_bytes = self.work.nodes.view(np.uint8).data

    def scale_for(self, sizes: sums.Sizes, gradients_only: bool = False) -> float:
        """Return the fixed-point scale for pairs that are no larger than such weights."""
        counted = 0 if gradients_only else len(self.pairs) // 2  # only hessians share their word
        return sums.fixed_point_scale(counted, sizes) / self._most_draws

    def criterion(
        self, kind: int, unit: float, noise: float = 0.0, regularisation: float = 0.0
    ) -> Criterion:
        """All are in fixed point. `unit` is the mean weight.

        `noise`, as in `Sizes`, is also what a useless cut gains on average.
        """
        handicap = _HANDICAP * noise * self._bag_variance
        return Criterion(kind, unit, regularisation, handicap, 1, 1.0, self.bits)

    def grow(self, seed: int, criterion: Criterion) -> tuple[Array, Float64s | None]:
        """Return the nodes of a new tree, and its planes. With bagging, this overwrites `pairs`."""
        count = self._grow(self.work, seed, criterion)
        size = workspace.NODE.itemsize
        # As bytes, since numpy would copy records field by field.
        return np.frombuffer(bytearray(self._node_bytes[: count * size]), workspace.NODE), None

    @cached_property
    def _grow(self) -> Callable[..., int]:
        return compiled_for(growing.grow, self.work, 0, self.criterion(NEWTON, 1.0))

    def _least_dense(self, binned: Binned, candidates: int) -> int:
        """Return the node size from which dense histograms are the quicker, by measured costs."""
        saving_per_row = 2.0 * candidates - 0.25 * len(binned.n_bins)
        if binned.n_bins.max() > DENSE_BINS or not len(binned.by_row) or saving_per_row <= 0:
            return 2**62
        return math.ceil(0.6 * binned.n_bins.sum() / saving_per_row)


@lru_cache(maxsize=4)
def poisson_table(mean: float | None) -> Integers:
    if mean is None:
        return np.empty(0, np.uint8)
    levels = (np.arange(2**workspace.DRAW_BITS) + 0.5) / 2**workspace.DRAW_BITS
    counts = np.arange(1, 255)
    cumulative = math.exp(-mean) * np.cumsum(np.cumprod(np.append(1, mean / counts)))
    return cumulative.searchsorted(levels).astype(np.uint8)
