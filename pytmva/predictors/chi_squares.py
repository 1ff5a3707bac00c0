"""The H-matrix: an event's chi-square distances from the two classes, compared."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Float32s, Float64s, require_finite
from pytmva._jit import inlined, inner, kernel
from pytmva.numerics.dense import BLOCK
from pytmva.numerics.heap import heap_block, release
from pytmva.numerics.lanes import centre, fill_lanes, lanes_for, store_block
from pytmva.numerics.stack import stack_array
from pytmva.numerics.triangles import in_bands, quadratic_forms
from pytmva.predictors.base import scores_events
from pytmva.predictors.by_class import MAX_INPUTS, ByClass, view_event
from pytmva.transforms.chain import PackedChain


class PackedChiSquares(NamedTuple):
    chains: tuple[PackedChain, PackedChain]
    means: Float64s
    triangles: Float64s
    """The inverses in bands, with each element above the diagonal added to its mirror image."""


class ChiSquares(ByClass, frozen=True, tag="chi squares"):
    """`(b - s) / (b + s)`, where each is `(x - mean) @ inverse @ (x - mean)` for its class."""

    means: Float64s
    inverses: Float64s

    def __post_init__(self) -> None:
        super().__post_init__()
        require_finite("means", self.means, np.float64, 2, self.n_inputs)
        require_finite("inverses", self.inverses, np.float64, 2, self.n_inputs, self.n_inputs)

    @cached_property
    def packed(self) -> PackedChiSquares:
        triangles = np.tril(self.inverses) + np.tril(self.inverses.transpose(0, 2, 1), -1)
        return PackedChiSquares(self.packed_chains, self.means, in_bands(triangles))

    def score(self, values: Float32s, out: Float64s) -> None:
        views, lanes = self.views_of(values), lanes_for(len(values))
        _score_events(self.means, self.packed.triangles, views, lanes, out)


@inlined
def _compared(signal: float, background: float) -> float:
    signal, background = abs(signal), abs(background)  # rounding can take them below 0
    return 0.0 if signal + background == 0 else (background - signal) / (background + signal)


@inner
def _score_event(classes: PackedChiSquares, event: Float32s, out: Float64s) -> None:
    x, sums = stack_array(MAX_INPUTS, len(event), np.float32), stack_array(2, 2, np.float64)
    deviations = stack_array(MAX_INPUTS, len(event), np.float64)
    for side in range(2):
        view_event(classes.chains[side], event, x)
        centre(x, classes.means[side], 1, deviations)
        quadratic_forms(classes.triangles[side], False, deviations, 1, sums[side:])
    out[0] = _compared(sums[0], sums[1])


@kernel
def _score_events(
    means: Float64s, triangles: Float64s, views: tuple[Float32s, ...], lanes: int, out: Float64s
) -> None:
    block, sums = heap_block(means.shape[1], np.float32), heap_block(2, np.float64)
    deviations = heap_block(means.shape[1], np.float64)
    for first in range(0, len(out), lanes):
        for side in range(2):
            fill_lanes(views[side][first:], lanes, block)
            centre(block, means[side], lanes, deviations)
            quadratic_forms(triangles[side], False, deviations, lanes, sums[side * BLOCK :])
        for i in range(lanes):
            sums[i] = _compared(sums[i], sums[BLOCK + i])
        store_block(sums, out[first : first + lanes])
    release(block, sums, deviations)


scores_events(PackedChiSquares, _score_event)
