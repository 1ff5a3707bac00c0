"""One tree at a time, and its nodes as boxes: what RuleFit and PDEFoam are made of."""

import numpy as np

from pytmva._arrays import Array, Float32s
from pytmva.methods.trees.grower import Grower, Shape
from pytmva.methods.trees.separation import NEWTON
from pytmva.methods.trees.sums import Sizes
from pytmva.methods.trees.tree import is_fork
from pytmva.numerics.binning import Binned
from pytmva.numerics.team import assemble


def grow_tree(
    binned: Binned, truth: Array, weights: Array, shape: Shape, kind: int = NEWTON, seed: int = 0
) -> Array:
    """Return the nodes of a tree that is fitted to a `truth` between -1 and 1.

    NEWTON reduces its variance. The other kinds of separation need it to be -1 or 1.
    """
    with assemble(1) as team:
        grower = Grower(binned, weights != 0, shape, team)
        scaled = weights * grower.scale_for(Sizes.of(weights))
        grower.pairs[0::2], grower.pairs[1::2] = np.rint(scaled * truth), np.rint(scaled)
        unit = float(np.abs(scaled).sum() / np.count_nonzero(weights))
        return grower.grow(seed, grower.criterion(kind, unit))[0]


def node_boxes(nodes: Array, n_inputs: int) -> Float32s:
    """Return, in the shape (nodes, variables, 2), where `low <= x < high` in each node."""
    boxes = np.tile(np.array([-np.inf, np.inf], np.float32), (len(nodes), n_inputs, 1))
    for index in np.flatnonzero(is_fork(nodes)):
        variable, cut, left = (nodes[name][index] for name in ("variable", "cut", "left"))
        boxes[left : left + 2] = boxes[index]
        boxes[left, variable, 1] = boxes[left + 1, variable, 0] = cut
    return boxes
