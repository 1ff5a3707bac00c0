"""Scoring training events with only those trees whose resample left them out."""

import math
from collections.abc import Iterable

import numpy as np
from numba import uint64

from pytmva._arrays import Bools, Integers
from pytmva._jit import kernel
from pytmva.data.sample import Sample
from pytmva.data.splits import repeated
from pytmva.data.subsets import rows_worth
from pytmva.methods.base import OutOfBag
from pytmva.methods.trees.grower import poisson_table
from pytmva.methods.trees.leaves import leaves_of
from pytmva.methods.trees.tree import Tree
from pytmva.methods.trees.workspace import DRAW_BITS
from pytmva.numerics.hashing import random_bits

_LEAST_TREES = 35  # for an event; the mean of fewer is much noisier than the forest's
_EVENTS_PER_CLASS = 2500


def can_score(sample: Sample, n_trees: int, bag_fraction: float) -> bool:
    """A resample may hold some rows of an entry and not others, which then are not unseen."""
    return n_trees * math.exp(-bag_fraction) >= _LEAST_TREES and not len(repeated(sample.entries))


def out_of_bag(
    sample: Sample, trees: Iterable[Tree], seeds: Iterable[int], bag_fraction: float
) -> OutOfBag:
    """`seeds` are those that the trees were grown with."""
    chosen = rows_worth(sample, _EVENTS_PER_CLASS)
    rows, draws = np.flatnonzero(chosen), poisson_table(bag_fraction)
    values, unseen = sample.values[rows], np.empty(len(rows), bool)
    sums, counts = np.zeros((2, len(rows)))
    for tree, seed in zip(trees, seeds, strict=True):
        _mark_undrawn(draws, seed, rows, unseen)
        places = np.flatnonzero(unseen)
        sums[places] += tree.values[leaves_of(tree.nodes, tree.planes, values.take(places, 0))]
        counts += unseen
    return OutOfBag(chosen, sums / counts.clip(min=1))


@kernel
def _mark_undrawn(draws: Integers, seed: int, rows: Integers, undrawn: Bools) -> None:
    for i in range(len(rows)):
        undrawn[i] = not draws[random_bits(seed, rows[i]) >> uint64(64 - DRAW_BITS)]
