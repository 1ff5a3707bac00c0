"""Scoring many events on shallow trees, by testing every node on a block of them at once."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numba import types

from pytmva._arrays import Array, Float32s, Float64s, Integers
from pytmva._jit import kernel
from pytmva.numerics.addresses import address_of, call_at
from pytmva.numerics.bit_trees import PLACES, SPAN, add_responses, carry, fill_bits, tables_of
from pytmva.numerics.dense import BLOCK
from pytmva.numerics.heap import heap_block, release
from pytmva.numerics.intrinsics import stack_space
from pytmva.numerics.lanes import store_block
from pytmva.numerics.tables import SCORES, ForTables, read_block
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
    trees, adder, finish = _padded(forest, depth, n_inputs), _adder_for(depth), forest.finish
    score = ForTables(_score_padded, trees, adder, finish, SCORES)
    return lambda values, _, out: score[values.dtype](trees, values, adder, finish, out)


@cache
def _adder_for(depth: int) -> int:
    """Return the address of `_sum_trees`, which alone is compiled for each depth."""
    arrays = types.uint32[:, :, ::1], types.uint8[:, :, ::1], types.uint64[::1], types.float64[::1]
    return address_of(_sum_trees, *arrays, types.literal(depth))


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


@kernel
def _score_padded(
    trees: PaddedTrees, values: Array, adder: int, finish: Finish, out: Float64s
) -> bool:
    (count, width), size = values.shape, out.shape[1] * BLOCK
    block, scores = heap_block(width, np.float32), heap_block(_WORDS * out.shape[1], np.float64)
    bits, missing = heap_block(len(trees.cuts) * _WORDS // BLOCK + 1, np.uint64), False
    for first in range(0, count, SPAN):
        words = min((count - first + BLOCK - 1) // BLOCK, _WORDS)
        for word in range(words):
            missing |= read_block(values[first + word * BLOCK :], block)
            for j in range(width):
                start, stop = trees.starts[j], trees.starts[j + 1]
                fill_bits(block[j * BLOCK :], trees.cuts, start, stop, bits[word:])
        call_at(adder, (trees.offsets, trees.leaves, bits, scores, 0))
        for word in range(words):
            own = scores[word * size : (word + 1) * size]
            link(finish, BLOCK, own)
            store_block(own, out[first + word * BLOCK :])
    for i in range(count if len(finish.preselections) else 0):
        preselect(finish, values[i], out[i])
    release(block, scores, bits)
    return missing


@kernel
def _sum_trees(
    offsets: Integers, leaves: Array, bits: Integers, scores: Float64s, depth: int
) -> None:
    """Fill `scores` as (word, output, event). It is the type of `depth` that counts."""
    subtotals, totals = stack_space(SPAN, np.float32), stack_space(SPAN, np.float64)
    for output in range(len(leaves)):
        for i in range(SPAN):
            subtotals[i], totals[i] = 0, 0
        nodes, tables = offsets[output], leaves[output]
        for group in range(0, len(tables), GROUP):
            for t in range(np.uint64(group), np.uint64(group + GROUP)):
                add_responses(subtotals, bits, nodes[t], tables[t], depth)
            carry(subtotals, totals)
        for word in range(_WORDS):
            own, places = scores[(word * len(leaves) + output) * BLOCK :], PLACES[word * BLOCK :]
            for i in range(BLOCK):
                own[i] = totals[places[i]]
