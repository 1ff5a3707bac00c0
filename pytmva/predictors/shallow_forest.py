"""Scoring many events on shallow trees, by testing every node on a block of them at once."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Array, Float32s, Float64s, Integers
from pytmva._jit import allocating_kernel, inner
from pytmva.numerics.bit_trees import PLACES, SPAN, add_responses, carry, fill_bits, tables_of
from pytmva.numerics.dense import BLOCK
from pytmva.numerics.intrinsics import stack_space
from pytmva.numerics.lanes import new_block, store_block
from pytmva.numerics.tables import for_tables, read_block
from pytmva.predictors.base import TableScorer
from pytmva.predictors.forest_kernels import GROUP, Finish, PackedForest, link, preselect

_WORDS = SPAN // BLOCK


class PaddedTrees(NamedTuple):
    """Complete trees of one depth. Each cut is tested once, however many nodes have it."""

    cuts: Float32s
    """Every different one, in order of variable."""
    starts: Integers
    """Variable j has the cuts from `starts[j]` up to `starts[j + 1]`."""
    offsets: Integers
    leaves: Array
    """Like `offsets`, it has a row for each output and tree."""


def shallow_scorer(forest: PackedForest, depth: int, n_inputs: int) -> TableScorer:
    score, trees, levels = _kernel_for(depth), _padded(forest, depth, n_inputs), (0,) * depth
    return lambda values, _, out: score(trees, values, levels, forest.finish, out)


@cache
def _kernel_for(depth: int) -> Callable[..., bool]:
    """Each depth has its own type of `levels`, and so its own entry points."""
    return for_tables(_score_padded)


def _padded(forest: PackedForest, depth: int, n_inputs: int) -> PaddedTrees:
    nodes, shape = forest.nodes, (len(forest.roots), forest.roots[0].size, -1)
    is_fork, levels = ~np.isnan(nodes["cut"]), [forest.roots.reshape(shape)]
    children = np.column_stack([nodes["left"], nodes["left"] + is_fork])  # a leaf leads to itself
    for _ in range(depth):
        levels.append(children.take(levels[-1], axis=0).reshape(shape))
    forks = np.concatenate(levels[:-1], axis=-1)

    pairs = nodes["variable"].astype(np.int64) << 32 | nodes["cut"].view(np.uint32)
    pairs, numbers = np.unique(pairs[is_fork], return_inverse=True)
    offsets = np.zeros(len(nodes), np.uint32)  # any cut serves a leaf, whose two sides are alike
    offsets[is_fork] = numbers * _WORDS
    return PaddedTrees(
        pairs.astype(np.uint32).view(np.float32),
        np.searchsorted(pairs >> 32, np.arange(n_inputs + 1)),
        offsets.take(forks),
        tables_of(nodes["value"].take(levels[-1])),
    )


@allocating_kernel
def _score_padded(
    trees: PaddedTrees, values: Array, levels: tuple[int, ...], finish: Finish, out: Float64s
) -> bool:
    block, scores = new_block(values.shape[1]), np.empty((_WORDS, out.shape[1] * BLOCK))
    bits = new_block(len(trees.cuts) // 8).view(np.uint64)  # a row of floats has the bits of eight
    missing = False
    for first in range(0, len(values), SPAN):
        missing |= _test_cuts(trees, values[first:], block, bits)
        _sum_trees(trees, levels, bits, scores)
        for word, start in enumerate(range(first, min(first + SPAN, len(out)), BLOCK)):
            link(finish, BLOCK, scores[word])
            store_block(scores[word], out[start:])
        events, own = values[first : first + SPAN], out[first:]
        for i in range(len(events) if len(finish.preselections) else 0):
            preselect(finish, events[i], own[i])
    return missing


@inner
def _test_cuts(trees: PaddedTrees, values: Array, block: Float32s, bits: Integers) -> bool:
    """Return whether the events may have a NaN."""
    missing = False
    for word, first in enumerate(range(0, min(SPAN, len(values)), BLOCK)):
        missing |= read_block(values[first:], block)
        for j in range(values.shape[1]):
            start, stop = trees.starts[j], trees.starts[j + 1]
            fill_bits(block[j * BLOCK :], trees.cuts, start, stop, bits[word:])
    return missing


@inner
def _sum_trees(
    trees: PaddedTrees, levels: tuple[int, ...], bits: Integers, scores: Float64s
) -> None:
    subtotals, totals = stack_space(SPAN, np.float32), stack_space(SPAN, np.float64)
    for output in range(len(trees.leaves)):
        offsets, leaves = trees.offsets[output], trees.leaves[output]
        for i in range(SPAN):
            subtotals[i], totals[i] = 0, 0
        for group in range(0, len(leaves), GROUP):
            for t in range(np.uint64(group), np.uint64(group + GROUP)):
                add_responses(subtotals, bits, offsets[t], leaves[t], levels)
            carry(subtotals, totals)
        for word in range(_WORDS):
            own, places = scores[word, output * BLOCK :], PLACES[word * BLOCK :]
            for i in range(BLOCK):
                own[i] = totals[places[i]]
