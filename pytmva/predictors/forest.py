"""Decision trees whose responses are added up. Every tree method ends as one of these."""

from functools import cached_property
from typing import Literal

import msgspec
import numpy as np

from pytmva._arrays import Float32s, Float64s, Integers, require
from pytmva.predictors.base import Predictor

LEAF = -1

Link = Literal["mean", "sum", "tanh", "softmax", "median"]


class Trees(msgspec.Struct, frozen=True, eq=False):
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


class Preselection(msgspec.Struct, frozen=True):
    """Events with `variable` below `low` or above `high` get `response`, whatever the trees say."""

    variable: int
    low: float | None
    high: float | None
    response: float


class Forest(Predictor, frozen=True, tag="forest"):
    """Trees, and the link that turns their responses into outputs.

    Tree t adds to output `t % n_outputs`. The link `mean` is the mean of the responses under
    `weights`, and `median` is AdaBoostR2's smoothed weighted median. The others take the weighted
    sum plus `offsets`, as it is (`sum`) or through `tanh` or `softmax`.
    """

    trees: Trees
    weights: Float64s
    link: Link
    offsets: Float64s
    preselections: tuple[Preselection, ...] = ()
    """Where several apply, the last one decides."""
