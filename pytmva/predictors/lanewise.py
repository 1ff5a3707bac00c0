"""Predictors so cheap that copying the events would outweigh them, so they read any table as it is.

Each has one kernel for an event and for a block alike, as `numerics/lanes.py` describes.
"""
# mypy: disable-error-code="untyped-decorator"

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numba.extending import overload

from pytmva._arrays import Array, Float32s, Float64s
from pytmva._jit import inner, kernel
from pytmva.numerics.dense import BLOCK
from pytmva.numerics.heap import heap_block, release
from pytmva.numerics.lanes import store_block
from pytmva.numerics.tables import SCORES, ForTables, read_block
from pytmva.predictors.base import Predictor, TableScorer, scores_events

_LANES_KERNELS: dict[type, Callable[..., None]] = {}


class Lanewise(Predictor, frozen=True):
    """Its `packed` is of a class that is registered with `scores_lanes`."""

    def score(self, values: Float32s, out: Float64s) -> None:
        self.table_scorer(values, (), out)

    @cached_property
    def table_scorer(self) -> TableScorer:
        return lanes_scorer(self.packed)

    @property
    def least_task(self) -> int:
        return 2**16


def scores_lanes(packed_class: type, lanes_kernel: Callable[..., None]) -> None:
    """Register an undecorated `lanes_kernel(packed, x, lanes, out)` for this kind of predictor."""
    _LANES_KERNELS[packed_class] = lanes_kernel
    scores_events(packed_class, _score_event)


def lanes_scorer(packed: tuple[Any, ...]) -> TableScorer:
    score = ForTables(_score_table, packed, BLOCK, SCORES)
    return lambda values, _, out: score[values.dtype](packed, values, BLOCK, out)


def _score_lanes(packed: Any, x: Float32s, lanes: int, out: Float64s) -> None:
    raise NotImplementedError("_score_lanes is for compiled code")


@overload(_score_lanes, jit_options={"_nrt": False, "error_model": "numpy"}, strict=False)
def _choose_lanes_kernel(packed: Any, x: Any, lanes: Any, out: Any) -> Any:
    return _LANES_KERNELS[packed.instance_class]


@inner
def _score_event(packed: Any, x: Float32s, out: Float64s) -> None:
    _score_lanes(packed, x, 1, out)


@kernel
def _score_table(packed: Any, values: Array, lanes: int, out: Float64s) -> bool:
    block, scores = heap_block(values.shape[1], np.float32), heap_block(out.shape[1], np.float64)
    missing = False
    for first in range(0, len(values), BLOCK):
        missing |= read_block(values[first:], block)
        _score_lanes(packed, block, lanes, scores)
        store_block(scores, out[first:])
    release(block, scores)
    return missing
