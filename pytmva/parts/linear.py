"""Composites whose parts are all linear, and so are scored in one pass over the events."""

import math
from typing import NamedTuple

import numpy as np
from numba import uint64

from pytmva._arrays import Array, Float32s, Float64s, Integers
from pytmva._jit import kernel
from pytmva.numerics.dense import BLOCK
from pytmva.numerics.heap import heap_block, release
from pytmva.numerics.linear_sums import ROWS, linear_sums, sum_of_some
from pytmva.numerics.stack import stack_array
from pytmva.numerics.tables import SCORES, ForTables, read_block
from pytmva.parts.kernels import add_votes
from pytmva.predictors.base import TableScorer
from pytmva.predictors.lanewise import scores_lanes
from pytmva.predictors.program import ROOM
from pytmva.predictors.switch import NO_SPECTATORS, PackedSwitch, Switch, choose_lanes

FEW_REGIONS = 8
"""Up to so many, scoring each event in all of them is quicker than sorting the events."""

_SOME_PARTS, _ALL_REGIONS = ROWS * BLOCK, (FEW_REGIONS + 1) * BLOCK


class LinearVotes(NamedTuple):
    """A row for each part, which takes every variable."""

    coefficients: Float64s
    offsets: Float64s
    ballots: Float64s
    vote: int


class LinearRegions(NamedTuple):
    """The parts' columns and coefficients lie end to end."""

    switch: PackedSwitch
    starts: Integers
    columns: Integers
    coefficients: Float64s
    offsets: Float64s


def _count_votes(parts: LinearVotes, x: Float32s, lanes: int, out: Float64s) -> None:
    scores, totals = stack_array(_SOME_PARTS, _SOME_PARTS, np.float64), out[:lanes]
    totals[:] = 0
    for first in range(0, len(parts.offsets), ROWS):
        offsets = parts.offsets[first : first + ROWS]
        linear_sums(offsets, parts.coefficients[first:], x, lanes, scores)
        for k in range(len(offsets)):
            own = scores[k * lanes : (k + 1) * lanes]
            add_votes(parts.vote, parts.ballots[first + k], own, totals)


def regions_scorer(regions: LinearRegions, switch: Switch) -> TableScorer:
    score, read = ForTables(_score_regions, regions, BLOCK, NO_SPECTATORS, SCORES), switch.read
    return lambda values, given, out: score[values.dtype](regions, values, BLOCK, read(given), out)


@kernel
def _score_regions(
    regions: LinearRegions,
    values: Array,
    lanes: int,
    spectators: tuple[Float64s, Integers],
    out: Float64s,
) -> bool:
    block = heap_block(values.shape[1], np.float32)
    stacks = heap_block(ROOM, np.float64), heap_block(ROOM, np.int64)
    (reals, wholes), chosen = spectators, stack_array(BLOCK, lanes, np.int64)
    scores = stack_array(_ALL_REGIONS, _ALL_REGIONS, np.float64)
    scores[:BLOCK] = math.nan  # for the events that are nowhere
    missing = False
    for first in range(0, len(values), BLOCK):
        missing |= read_block(values[first:], block)
        at = first * regions.switch.n_spectators
        choose_lanes(regions.switch, block, lanes, reals[at:], wholes[at:], stacks, chosen)
        for part in range(len(regions.offsets)):
            terms = slice(regions.starts[part], regions.starts[part + 1])
            weights, own = regions.coefficients[terms], scores[(part + 1) * BLOCK :]
            sum_of_some(regions.offsets[part:], weights, regions.columns[terms], block, own)
        events = out[first : first + BLOCK]
        for i in range(len(events)):
            events[i, 0] = scores[uint64((chosen[i] + 1) * BLOCK + i)]
    release(block, *stacks)
    return missing


scores_lanes(LinearVotes, _count_votes)
