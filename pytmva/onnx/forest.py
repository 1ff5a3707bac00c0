"""A forest as ONNX nodes, around one TreeEnsembleRegressor."""

from typing import assert_never

import numpy as np

from pytmva._arrays import Array, Float64s, Integers
from pytmva.errors import PytmvaError
from pytmva.onnx.functions import tanh
from pytmva.onnx.graph import Tensor
from pytmva.predictors.forest import Forest
from pytmva.predictors.trees import LEAF

MAX_NODES = 30_000_000
"""More would overflow the 2 GiB that an ONNX file can hold."""


def forest_scores(forest: Forest, variables: Tensor) -> Tensor:
    if len(forest.trees.value) > MAX_NODES:
        raise PytmvaError(f"An ONNX file cannot hold a forest of over {MAX_NODES} nodes.")
    x = variables.astype(np.float64)  # a recent ONNX Runtime then sums in float64 too
    if forest.link == "median":
        return _medians(forest, x)
    trees = forest.trees
    weights = forest.weights / (forest.weights.sum() if forest.link == "mean" else 1)
    sums = _sums(forest, x, trees.value * weights[trees.owner], forest.n_outputs)
    scores = sums.astype(np.float64) + forest.offsets
    match forest.link:
        case "mean" | "sum":
            pass
        case "tanh":
            scores = tanh(scores)
        case "softmax":
            scores = scores.apply("Softmax", axis=1)
        case "shares":
            total = scores.row_sums()
            scores = (scores / total).unless(~(abs(total) > 0), 1 / forest.n_outputs)
        case _:
            assert_never(forest.link)
    is_first = x.graph.constant(np.arange(forest.n_outputs) == 0, np.bool_)
    for cut in forest.preselections:
        value = x.columns([cut.variable])
        is_low = value < (-np.inf if cut.low is None else cut.low)
        is_high = value > (np.inf if cut.high is None else cut.high)
        scores = scores.unless((is_low | is_high) & is_first, cut.response)
    return scores


def _sums(forest: Forest, x: Tensor, responses: Array, n_sums: int) -> Tensor:
    """Add the response of tree t to column `t % n_sums`."""
    trees, planes = forest.trees, forest.trees.planes
    if len(planes):
        x = x.beside(x @ planes[:, :-1].T + planes[:, -1])
    is_leaf = trees.variable == LEAF
    place: Integers = np.arange(len(is_leaf)) - trees.starts[trees.owner]
    modes = np.where(trees.variable < forest.n_inputs, b"BRANCH_GTE", b"BRANCH_GT")
    columns = {
        "nodes_treeids": trees.owner,
        "nodes_nodeids": place,
        "nodes_modes": np.where(is_leaf, b"LEAF", modes),
        "nodes_featureids": np.where(is_leaf, 0, trees.variable),
        "nodes_values": np.where(is_leaf, 0, trees.cut),
        "nodes_truenodeids": np.where(is_leaf, 0, trees.left + 1),
        "nodes_falsenodeids": np.where(is_leaf, 0, trees.left),
        "target_treeids": trees.owner[is_leaf],
        "target_nodeids": place[is_leaf],
        "target_ids": trees.owner[is_leaf] % n_sums,
        "target_weights": responses[is_leaf],
    }
    lists = {name: column.tolist() for name, column in columns.items()}
    return x.graph.add(
        "TreeEnsembleRegressor", [x], np.float32, domain="ai.onnx.ml", n_targets=n_sums, **lists
    )[0]


def _medians(forest: Forest, x: Tensor) -> Tensor:
    responses = _sums(forest, x, forest.trees.value, len(forest.trees))
    counted = np.flatnonzero((forest.weights > 0) | (forest.n_outputs == 1))
    by_output = (counted[counted % forest.n_outputs == k] for k in range(forest.n_outputs))
    first, *others = (_median(responses.columns(own), forest.weights[own]) for own in by_output)
    return first.beside(*others)


def _median(unsorted: Tensor, weights: Float64s) -> Tensor:
    """Average the third of the responses that lies around their weighted median."""
    graph, count = unsorted.graph, len(weights)
    inputs = [unsorted, graph.constant([count], np.int64)]
    responses, order = graph.add("TopK", inputs, np.float32, np.int64, largest=0)

    # Weights are taken one by one from half their sum, as in the kernel, so ties round alike.
    rank = graph.constant(np.arange(count), np.float64)
    changes = order.columns(np.arange(count) - 1).look_up(-weights)
    remaining = changes.unless(rank < 1, weights.cumsum()[-1] / 2).running_sums()
    is_before = (remaining < 0).astype(np.float64).running_sums() < 1
    offset = rank - is_before.astype(np.float64).row_sums()
    chosen = ((offset > -(count // 6) - 2) & (offset < count // 6)).astype(np.float64)
    return (responses.astype(np.float64) * chosen).row_sums() / chosen.row_sums()
