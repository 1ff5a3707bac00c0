"""Decision trees as flat arrays."""

from functools import cached_property

import msgspec
import numpy as np

from pytmva._arrays import Float32s, Float64s, Integers, require, require_finite

LEAF = -1
MAX_DEPTH = 1000


class Trees(msgspec.Struct, frozen=True, eq=False, dict=True):
    """The nodes of any number of trees, one tree after another, each starting with its root.

    An event goes to a node's right child if `x[variable] >= cut` in float32, else to the left.
    """

    starts: Integers
    """Tree t owns the nodes from `starts[t]` up to `starts[t + 1]`."""
    variable: Integers
    """`LEAF`, an input's index, or the number of inputs plus the index of a plane."""
    cut: Float32s
    left: Integers
    """The left child's place within its tree, after its parent's; the right child follows it."""
    value: Float32s
    """A leaf's response. For other nodes, what they would respond as leaves; this is not used."""
    planes: Float64s
    """Coefficients and then an offset. Events go right if their float64 sum exceeds the cut."""

    def __len__(self) -> int:
        return len(self.starts) - 1

    def check(self, n_inputs: int) -> None:
        """Raise ValueError unless every event must end in a leaf with a finite value."""
        require("starts", self.starts, np.int32, None)
        if len(self.starts) < 2 or self.starts[0] != 0 or (np.diff(self.starts) <= 0).any():
            raise ValueError("there are no trees, or a tree has no nodes")
        count = int(self.starts[-1])
        require("variable", self.variable, np.int32, count)
        require("cut", self.cut, np.float32, count)
        require("left", self.left, np.int32, count)
        require("value", self.value, np.float32, count)
        require_finite("planes", self.planes, np.float64, None, n_inputs + 1)
        if self.variable.min() < LEAF or self.variable.max() >= n_inputs + len(self.planes):
            raise ValueError("a node cuts on a variable that does not exist")
        if np.isnan(self.cut).any() or not np.isfinite(self.value).all():
            raise ValueError("a node's cut or response is not a number")
        forks = np.flatnonzero(self.variable != LEAF)
        left = self.first_child[forks]
        if ((left <= forks) | (left + 1 >= self.starts[1:][self.owner[forks]])).any():
            raise ValueError("a node's child lies before it or outside its tree")
        if (
            np.bincount(np.concatenate([left, left + 1, self.starts[:-1]]), None, count) != 1
        ).any():
            raise ValueError("a node has no parent, or more than one")
        if self.depths.max() > MAX_DEPTH:
            raise ValueError(f"a tree is deeper than {MAX_DEPTH} cuts")

    @cached_property
    def owner(self) -> Integers:
        """The tree that each node belongs to."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.starts))

    @property
    def first_child(self) -> Integers:
        """Like `left`, but counted among the nodes of all trees."""
        return np.add(self.left, self.starts.take(self.owner), dtype=np.int64)

    @cached_property
    def depths(self) -> Integers:
        """The most cuts from root to leaf in each tree, counted no further than is allowed."""
        depths = np.zeros(len(self), np.int32)
        nodes, first_child = self.starts[:-1], self.first_child
        for depth in range(1, MAX_DEPTH + 2):
            nodes = nodes[self.variable[nodes] != LEAF]
            if not len(nodes):
                break
            depths[self.owner[nodes]] = depth
            left = first_child[nodes]
            nodes = np.concatenate([left, left + 1])
        return depths
