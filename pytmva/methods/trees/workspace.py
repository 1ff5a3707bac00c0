"""All that the kernels share while they grow a tree."""

from typing import NamedTuple

import numpy as np

from pytmva._arrays import Array, Float64s, Integers
from pytmva._jit import inner
from pytmva.numerics.binning import Binned

# As in the forest predictor, a leaf is its own left child and has a NaN cut.
NODE = np.dtype(
    [
        *[("variable", "u4"), ("cut", "f4"), ("left", "u4"), ("bin", "u4")],
        *[("depth", "i4"), ("count", "u4"), ("gradient", "i8"), ("hessian", "i8"), ("gain", "f8")],
    ],
    align=True,
)
# What one part reports: the sums on the left of its best cut. Padded to fill two cache lines.
FINDING = np.dtype(
    {
        "names": ["merit", "gain", "variable", "bin", "first", "second"],
        "formats": ["i8", "f8", "i8", "i8", "i8", "i8"],
        "itemsize": 128,
    },
    align=True,
)
DRAW_BITS = 16
START, STOP = range(2)


class Limits(NamedTuple):
    max_depth: int
    least_share: float
    """Of the tree's events, in each leaf."""
    least_hessian_share: float
    candidates: int
    """How many variables a node tries. If not all, they are chosen at random."""
    poisson_candidates: bool
    favoured_cuts: float
    """How many of a variable's cuts have no handicap in a node, on average."""
    least_dense: int
    """Nodes with at least so many events use dense histograms."""


class Workspace(NamedTuple):
    team: Integers
    binned: Binned
    limits: Limits
    pairs: Integers
    """Each event's gradient and hessian, flat."""
    usable: Array
    """Whether each event takes part. The pairs of those that do not are 0."""
    draws: Integers
    """How often an event is drawn, for each value of `DRAW_BITS` random bits; empty for once."""
    rows: Integers
    """Room for every row twice. A node's rows move across to the other half when it splits."""
    nodes: Array
    waiting: Integers
    """The node at each place on the stack."""
    spans: Integers
    """Shape (places, parts, padded): the START and STOP of a waiting node's rows in each shard."""
    dense: Integers
    """Shape (places + parts, variables, DENSE_WIDTH). Each part has its own, from the end."""
    order: Integers
    """The variables, with those that the present node tries first."""
    findings: Array
    # Room for each part to search one variable.
    sparse: Integers
    touched: Integers
    cumulative: Integers
    numbers: Integers
    gains: Float64s


@inner
def span(spans: Integers, place: int, shard: int) -> slice:
    return slice(spans[place, shard, START], spans[place, shard, STOP])
