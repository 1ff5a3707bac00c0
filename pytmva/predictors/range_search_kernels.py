"""The search for one event's box in PDERS, and the sum within it.

The box's size comes from an iteration that stops at the first size that will do, so it takes TMVA's
steps in TMVA's precision.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import float32

from pytmva._arrays import Float32s, Float64s
from pytmva._jit import allocating_kernel, inlined, inner
from pytmva.numerics.box_search import BoxSearch, box_content, next_in_box
from pytmva.numerics.intrinsics import stack_space, trailing_zeros
from pytmva.numerics.leaves import (
    LEAF,
    leaf_nonzero,
    leaf_space,
    scaled_distances,
)
from pytmva.numerics.nearest import KEYS, distance_of, key_of, select
from pytmva.numerics.plateaus import recall, remember
from pytmva.numerics.search_tree import MAX_VARIABLES
from pytmva.numerics.sieve import GROUP, Gaps, fill_gaps
from pytmva.predictors.base import scores_events
from pytmva.predictors.stored_events import finish_means

# Places in the `Mode` and the `Kernel` of a `RangeSearch`.
_ADAPTIVE, _NEAREST = 3, 4
_BOX, _SPHERE, _TEEPEE, _GAUSS, _TRIM, _SINC = range(6)
_LANCZOS = 10
_LOBES = (0, 0, 0, 0, 0, 2, 3, 4, 5, 6, 2, 3, 5, 8)
_MOST_GROWTH = 1300  # steps of 15% that span the range of float32
_USUAL_STEPS = 12
_NOTHING = 1e-20


class PackedRanges(NamedTuple):
    search: BoxSearch
    """Its slots have rows of the weights, of 1 for an event, and of 1 for signal or each target."""
    varying: int
    mode: int
    kernel: int
    fewest: float
    most: float
    iterations: int
    initial_scale: float
    sigma: float
    odds: float
    target_range: Float32s
    """It has no columns in a classifier."""
    shares: bool
    signed: bool
    """Some weight is negative, so a larger box can hold less."""


@allocating_kernel
def score_ranges(pders: PackedRanges, events: Float32s, out: Float64s) -> None:
    """The events lie end to end, as do their outputs.

    All the stages are called from here, since each level of calls compiles those below it again.
    """
    width, outputs = len(pders.search.sides), pders.search.slots.shape[1] - 2
    rows, sieve = events.reshape(-1, width), pders.search.sieve
    group = max(1, min(GROUP, width // 8, len(rows)))  # the gaps stay small beside the sieve
    tables = np.empty((group, len(sieve.blocks), LEAF), np.int16)
    excesses = stack_space(GROUP, np.float64)
    for first in range(0, len(rows), group):
        some = rows[first : first + group]
        if tables.size:
            fill_gaps(sieve, some, tables, excesses)
        for q, x in enumerate(some):
            excess = excesses[q] if tables.size else np.inf
            gaps = Gaps(tables[q, : len(sieve.blocks) * (excess < np.inf)], excess)
            own, total = out[(first + q) * outputs :][:outputs], 0.0
            own[:] = 0
            if _is_finite(x):  # else no box would ever hold an event
                scale, reach = 1.0, np.inf
                if pders.mode == _ADAPTIVE:
                    grown, content = _grown(pders, x, gaps, 0, pders.fewest)
                    scale = _adapted_scale(pders, x, gaps, grown, content)
                elif pders.mode == _NEAREST:
                    scale = _nearest_scale(pders, x, gaps)
                    reach = _reach(pders, x, gaps, scale)
                elif pders.target_range.size:  # a target has no neutral value for an empty box
                    scale = _grown(pders, x, gaps, 1, 1.0)[0]
                total = _sum_box(pders, x, gaps, scale, reach, own)
            _finish(pders, total, own)


@inner
def _is_finite(x: Float32s) -> bool:
    finite = True
    for value in x:
        finite &= math.isfinite(value)
    return finite


@inlined
def _finish(pders: PackedRanges, total: float, out: Float64s) -> None:
    if pders.target_range.size:
        finish_means(total, pders.target_range, pders.shares, out)
        return
    signal, background = out[0], total
    if signal < _NOTHING or background < _NOTHING:
        out[0] = 0.5 + 0.5 * (signal >= _NOTHING) - 0.5 * (background >= _NOTHING)
    else:
        out[0] = signal / (signal + pders.odds * background)


@inner
def _sum_box(
    pders: PackedRanges, x: Float32s, gaps: Gaps, scale: float, reach: float, out: Float64s
) -> float:
    """Add the weighted targets to `out`. Return the weight; in a classifier, the background's."""
    classifies = pders.target_range.size == 0
    edges = stack_space(MAX_VARIABLES, np.float32), stack_space(MAX_VARIABLES, np.float32)
    inside, distances, total = leaf_space(), leaf_space(), 0.0
    factors = stack_space(MAX_VARIABLES, np.float32)
    _set_factors(pders, scale, factors)
    leaf = next_in_box(pders.search, x, gaps, scale, 0, -1, edges, inside)
    while leaf >= 0:
        members = leaf_nonzero(inside)
        wanted = members if pders.kernel > _SPHERE or reach < np.inf else np.uint64(0)
        scaled_distances(pders.search.tree.blocks[leaf], len(x), x, factors, wanted, distances)
        slots = pders.search.slots[leaf]
        while members:
            i = trailing_zeros(members)
            members &= members - np.uint64(1)
            if distances[i] <= reach:
                weight = inside[i] * _kernel(pders, np.float64(distances[i]), reach)
                total += weight * (1 - classifies * slots[2, i])
                for j in range(len(out)):
                    out[j] += weight * slots[2 + j, i]
        leaf = next_in_box(pders.search, x, gaps, scale, 0, leaf, edges, inside)
    return total


@inner
def _grown(
    pders: PackedRanges, x: Float32s, gaps: Gaps, row: int, least: float
) -> tuple[float, float]:
    """Return the first scale at which the box's content is enough, and that content."""
    scale = 1.0
    for step in range(_MOST_GROWTH + 1):
        scale *= 1.15 if step else 1
        content = box_content(pders.search, x, gaps, scale, row)
        if content >= least:
            break
    return scale, content


@inner
def _adapted_scale(
    pders: PackedRanges, x: Float32s, gaps: Gaps, grown: float, first: float
) -> float:
    """From a `grown` box and its content, take secant steps towards the wanted weight."""
    wanted = float32(0.5 * (pders.fewest + pders.most))
    scale = best_scale = float32(pders.initial_scale)
    content = best = first
    plateaus, known = (leaf_space(), leaf_space(), leaf_space()), 0
    for step in range(1, pders.iterations):
        if pders.fewest <= content <= pders.most:
            break
        # A box of negative size is empty. A long search circles among a few contents.
        content = recall(plateaus, known, scale) if scale > 0 else float32(0)
        if math.isnan(content):
            content = box_content(pders.search, x, gaps, grown * scale, 0)
            if step > _USUAL_STEPS and not pders.signed:
                known = remember(plateaus, known, scale, content)
        if content <= 1 or content == first:
            scale += float32(0.5)
        elif scale == 1:
            scale = float32(0.99)
        else:
            scale += (scale - float32(1)) / (content - first) * (wanted - content)
        closer = abs(content - wanted) < abs(best - wanted)
        if closer and (content >= pders.fewest or content > best):
            best, best_scale = content, scale
    return grown * best_scale


@inner
def _nearest_scale(pders: PackedRanges, x: Float32s, gaps: Gaps) -> float:
    """Double or decimate the box until the count fits; failing that, take the least with enough."""
    scale, enough = 1.0, np.inf
    for _ in range(pders.iterations + 1):
        count = box_content(pders.search, x, gaps, scale, 1)
        if count < int(pders.fewest):
            scale *= 2
        elif count > int(pders.most):
            scale, enough = scale * np.float64(float32(0.1)), min(enough, scale)
        else:
            return scale
    return enough if enough < np.inf else scale


@inner
def _reach(pders: PackedRanges, x: Float32s, gaps: Gaps, scale: float) -> float:
    """Return the squared distance within which the box has `fewest` events."""
    edges = stack_space(MAX_VARIABLES, np.float32), stack_space(MAX_VARIABLES, np.float32)
    inside, distances = leaf_space(), leaf_space()
    keys, found, count = stack_space(KEYS, np.int64), 0, int(pders.fewest)
    factors = stack_space(MAX_VARIABLES, np.float32)
    _set_factors(pders, scale, factors)
    leaf = next_in_box(pders.search, x, gaps, scale, 1, -1, edges, inside)
    while leaf >= 0:
        members = leaf_nonzero(inside)
        scaled_distances(pders.search.tree.blocks[leaf], len(x), x, factors, members, distances)
        while members:
            i = int(np.int64(trailing_zeros(members)))
            members &= members - np.uint64(1)
            keys[found] = key_of(distances[i], leaf * LEAF + i)
            found += 1
        leaf = next_in_box(pders.search, x, gaps, scale, 1, leaf, edges, inside)
        if found >= (count if leaf < 0 else 2 * count):
            select(keys, found, count)
            found = count
    return distance_of(keys[count - 1]) if found == count else np.inf


@inlined
def _set_factors(pders: PackedRanges, scale: float, factors: Any) -> None:
    """Choose units in which the box's corners lie at 1. A variable that is left out gets 0."""
    root = math.sqrt(pders.varying)
    for j in range(len(pders.search.sides)):
        factors[j] = 2 / (scale * pders.search.sides[j] * root)


@inlined
def _kernel(pders: PackedRanges, square: float, reach: float) -> float:
    if pders.kernel <= _SPHERE or square == 0:  # the sphere encloses the box
        return 1.0
    if pders.kernel == _GAUSS:
        return math.exp(-0.5 * square / pders.sigma**2)
    if pders.kernel == _TEEPEE:
        return 1 - math.sqrt(square)
    if pders.kernel == _TRIM:
        return (1 - (square / min(reach, 1)) ** 1.5) ** 3
    angle = math.pi * math.sqrt(square)
    wave = math.sin(_LOBES[pders.kernel] * angle) / (_LOBES[pders.kernel] * angle)
    if pders.kernel >= _LANCZOS:
        wave *= math.sin(angle) / angle
    return math.copysign(abs(wave) ** pders.varying, wave)


scores_events(PackedRanges, score_ranges)
