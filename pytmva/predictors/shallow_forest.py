"""Scoring many events on shallow trees, by testing every node on a block of them at once."""

from typing import NamedTuple

import numpy as np

from pytmva._arrays import Array, Float32s, Float64s, Integers
from pytmva._jit import allocating_kernel, inner
from pytmva.numerics.dense import BLOCK, fill_block
from pytmva.numerics.intrinsics import stack_space
from pytmva.numerics.lanes import new_block
from pytmva.numerics.ranks import (
    MOST_CUTS,
    ROW,
    add_responses,
    carry,
    fill_ranks,
    limits_of,
    tables_of,
)
from pytmva.predictors.forest_kernels import GROUP, Finish, PackedForest, finish_event


class PaddedTrees(NamedTuple):
    """Complete trees of one depth, on the ranks of an event's values among the forest's cuts."""

    cuts: Float32s
    """Every different one, in order of variable and value."""
    starts: Integers
    """Row r of the ranks counts the cuts from `starts[r]` up to `starts[r + 1]`."""
    variables: Integers
    """Of each row."""
    offsets: Integers
    limits: Integers
    leaves: Array
    """Like `offsets` and `limits`, it has a row for each output and tree."""


def pad_trees(forest: PackedForest, depth: int) -> PaddedTrees:
    nodes, shape = forest.nodes, (len(forest.roots), forest.roots[0].size, -1)
    levels = [forest.roots.reshape(shape)]
    for _ in range(depth):
        left = nodes["left"][levels[-1]]
        levels.append(np.stack([left, left + (left != levels[-1])], axis=-1).reshape(shape))
    forks = np.concatenate(levels[:-1], axis=-1)

    is_fork = ~np.isnan(nodes["cut"])
    pairs = np.column_stack([nodes["variable"], nodes["cut"]])[is_fork]
    pairs, numbers = np.unique(pairs.view(np.complex128)[:, 0], return_inverse=True)
    variables = pairs.real.astype(np.int64)
    ranks = (np.arange(len(pairs)) - np.searchsorted(variables, variables)) % MOST_CUTS
    node_rows, node_ranks = np.zeros((2, len(nodes)), np.uint32)  # a leaf's two sides are alike
    node_rows[is_fork], node_ranks[is_fork] = np.cumsum(ranks == 0)[numbers] - 1, ranks[numbers]
    return PaddedTrees(
        pairs.imag.astype(np.float32),
        np.append(np.flatnonzero(ranks == 0), len(pairs)),
        variables[ranks == 0],
        node_rows[forks] * np.uint32(ROW),
        limits_of(node_ranks[forks]),
        tables_of(nodes["value"][levels[-1]]),
    )


@allocating_kernel
def score_padded(
    trees: PaddedTrees, levels: tuple[int, ...], finish: Finish, values: Float32s, out: Float64s
) -> None:
    block, ranks = new_block(values.shape[1]), np.zeros((len(trees.starts), ROW), np.uint32)
    _score_blocks(trees, levels, finish, values, block, ranks, out)


@inner
def _score_blocks(
    trees: PaddedTrees,
    levels: tuple[int, ...],
    finish: Finish,
    values: Float32s,
    block: Float32s,
    ranks: Integers,
    out: Float64s,
) -> None:
    subtotals, totals = stack_space(BLOCK, np.float32), stack_space(BLOCK, np.float64)
    for first in range(0, len(values), BLOCK):
        fill_block(values[first:], block)
        for row, variable in enumerate(trees.variables):
            start, stop = trees.starts[row], trees.starts[row + 1]
            fill_ranks(block[variable * BLOCK :], trees.cuts[start:], stop - start, ranks[row])
        scores = out[first : first + BLOCK]
        for output in range(out.shape[1]):
            offsets, limits = trees.offsets[output], trees.limits[output]
            leaves = trees.leaves[output]
            for i in range(BLOCK):
                subtotals[i], totals[i] = 0, 0
            for group in range(0, len(leaves), GROUP):
                for t in range(np.uint64(group), np.uint64(group + GROUP)):
                    add_responses(subtotals, ranks, offsets[t], limits[t], leaves[t], levels)
                carry(subtotals, totals)
            for i in range(len(scores)):
                scores[i, output] = totals[i]
        for i in range(len(scores)):
            finish_event(finish, values[first + i], scores[i])
