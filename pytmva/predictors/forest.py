"""Decision trees whose responses are combined. Every tree method ends as one of these."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Literal

import msgspec
import numpy as np

from pytmva._arrays import Array, Float32s, Float64s, Integers, require
from pytmva._jit import compiled_for
from pytmva.numerics.tables import READABLE, SCORES, ForTables, as_rows, nan_in_columns
from pytmva.predictors import forest_kernels as kernels
from pytmva.predictors.base import Predictor, TableScorer
from pytmva.predictors.shallow_forest import shallow_scorer
from pytmva.predictors.trees import LEAF, Trees

Link = Literal["mean", "sum", "tanh", "softmax", "median", "shares"]

# Up to this depth, testing every node on many events at once beats following each event's path.
_MAX_PADDED_DEPTH = 8
_MOST_PADDING = 64  # leaves for each real node


class Preselection(msgspec.Struct, frozen=True):
    """Events with `variable` below `low` or above `high` get `response`, whatever the trees say."""

    variable: int
    low: float | None
    high: float | None
    response: float


class Forest(Predictor, frozen=True, tag="forest"):
    """Trees, and the link that turns their responses into outputs.

    Tree t adds to output `t % n_outputs`. The link `mean` is the mean of the responses under
    `weights`, and `median` is AdaBoostR2's smoothed weighted median; of several outputs, each takes
    it over its trees of positive weight. The others take the weighted sum plus `offsets`: as it is
    (`sum`), through `tanh` or `softmax`, or as `shares` of all outputs' total (equal if that is 0).
    """

    trees: Trees
    weights: Float64s
    link: Link
    offsets: Float64s
    preselections: tuple[Preselection, ...] = ()
    """Where several apply, the last one decides."""

    def __post_init__(self) -> None:
        self.trees.check(self.n_inputs)
        require("weights", self.weights, np.float64, len(self.trees))
        require("offsets", self.offsets, np.float64, 1 if self.link == "mean" else None)
        if not self.n_outputs or len(self.trees) % self.n_outputs:
            raise ValueError(f"{len(self.trees)} trees cannot serve {self.n_outputs} outputs alike")
        largest = np.maximum.reduceat(np.abs(self.trees.value), self.trees.starts[:-1])
        with np.errstate(over="ignore", invalid="ignore"):
            reach = np.sum(np.abs(self.weights) * largest) + np.abs(self.offsets).sum()
        if not reach < np.finfo(np.float32).max / 2:
            raise ValueError("a tree's weight or response, or an offset, is too large or NaN")
        totals = self.weights.reshape(-1, self.n_outputs).sum(axis=0)
        if self.link in ("mean", "median") and not (totals > 0).all():
            raise ValueError("the trees' weights do not add up to a positive number")
        if not all(0 <= cut.variable < self.n_inputs for cut in self.preselections):
            raise ValueError("a preselection cuts on a variable that does not exist")

    @property
    def n_outputs(self) -> int:
        return len(self.offsets)

    @cached_property
    def packed(self) -> kernels.PackedForest | kernels.PackedMedian:
        trees = self.trees
        planes = trees.planes if len(trees.planes) else None
        if self.link == "median":
            return self._packed_median(planes)
        nodes = kernels.pack_nodes(trees, trees.value * self.weights[trees.owner])
        return kernels.PackedForest(
            nodes,
            planes,
            self._grouped(trees.starts[:-1], filler=len(nodes) - 1),
            self._grouped(trees.depths, filler=0).max(axis=-1),
            self._finish(),
        )

    def score(self, values: Float32s, out: Float64s) -> None:
        require("values", values, np.float32, None, self.n_inputs)
        require("out", out, np.float64, len(values), self.n_outputs)
        if self._shallow:
            self._shallow(values, (), out)
        else:
            self._walker(values, out)

    @cached_property
    def table_scorer(self) -> TableScorer | None:
        if self._shallow or self.link == "median" or len(self.trees) > self.n_outputs:
            return self._shallow
        packed, find_nan = self.packed, ForTables(nan_in_columns, None)
        walk = ForTables(kernels.score_by_walking, packed, SCORES)

        def score_one_tree(values: Array, _: object, out: Float64s) -> bool:
            """It reads so few of an event's values that turning columns into rows would not pay."""
            if values.dtype in READABLE and values.strides[0] == values.itemsize:
                missing: bool = find_nan[values.dtype](None, values)
                walk[values.dtype](packed, values, out)
            else:
                rows, missing = as_rows(values)
                self._walker(rows, out)
            return missing

        return score_one_tree

    @cached_property
    def _shallow(self) -> TableScorer | None:
        packed, depth = self.packed, max(1, int(self.trees.depths.max()))
        if isinstance(packed, kernels.PackedMedian) or packed.planes is not None:
            return None
        affordable = math.log2(_MOST_PADDING * len(packed.nodes) / len(self.trees))
        if depth > min(_MAX_PADDED_DEPTH, affordable):
            return None
        return shallow_scorer(packed, depth, self.n_inputs)

    @cached_property
    def _walker(self) -> Callable[[Float32s, Float64s], None]:
        walk = kernels.score_medians if self.link == "median" else kernels.score_by_walking
        examples = np.empty((0, 0), np.float32), SCORES
        return partial(compiled_for(walk, self.packed, *examples), self.packed)

    def _packed_median(self, planes: Float64s | None) -> kernels.PackedMedian:
        trees, outputs = self.trees, self.n_outputs
        counted = np.flatnonzero((self.weights > 0) | (outputs == 1))
        counted = counted[np.argsort(counted % outputs, kind="stable")]
        order = np.argsort(trees.value, kind="stable")
        return kernels.PackedMedian(
            kernels.pack_nodes(trees, trees.value),
            planes,
            trees.starts[counted].astype(np.uint32),
            np.searchsorted(counted % outputs, np.arange(outputs + 1)),
            np.bincount(counted % outputs, self.weights[counted]) / 2,
            np.argsort(order).astype(np.uint32),
            np.column_stack([trees.value[order], self.weights[trees.owner[order]]]),
        )

    def _grouped(self, per_tree: Integers, filler: int) -> Integers:
        """Arrange one number per tree as (output, group, tree in the group)."""
        by_output = per_tree.reshape(-1, self.n_outputs).T
        outputs, count = by_output.shape
        filled = np.full((outputs, count + -count % kernels.GROUP), filler, np.uint32)
        filled[:, :count] = by_output
        return filled.reshape(outputs, -1, kernels.GROUP)

    def _finish(self) -> kernels.Finish:
        divisor, low, high = 1.0, -math.inf, math.inf
        if self.link == "mean":
            divisor = float(self.weights.sum())
            if self.weights.min() >= 0:  # rounding must not carry a mean beyond what it averages
                leaves = self.trees.value[self.trees.variable == LEAF]
                low, high = float(leaves.min()), float(leaves.max())
        preselections = [
            (
                cut.variable,
                -math.inf if cut.low is None else cut.low,
                math.inf if cut.high is None else cut.high,
                cut.response,
            )
            for cut in self.preselections
        ]
        return kernels.Finish(
            self.offsets,
            divisor,
            low,
            high,
            self.link == "tanh",
            {"softmax": True, "shares": False}.get(self.link),
            np.array(preselections, np.float64).reshape(-1, 4),
        )
