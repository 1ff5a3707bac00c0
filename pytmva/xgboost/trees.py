"""From XGBoost's trees to ours, in which a marker can stand for a missing value."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from pytmva.errors import WeightFileError
from pytmva.predictors.trees import LEAF, Trees
from pytmva.xgboost.document import Tree

MAX_NODES = 10_000_000

_Node = tuple[int, float, int, float]
"""Variable, cut, left child and response."""
_Range = tuple[float, float]
"""The float32 values from the first up to, but not including, the second."""


def constant_tree(response: float) -> Tree:
    return Tree([-1], [-1], [0], [response], [False])


def converted(
    trees: Sequence[Tree], scales: Sequence[float], n_inputs: int, markers: Mapping[int, float]
) -> Trees:
    """Multiply each tree's responses by its scale. `markers` are keyed by variable."""
    missing = {
        variable: (float(np.float32(marker)), float(np.nextafter(np.float32(marker), np.inf)))
        for variable, marker in markers.items()
    }
    tables, starts = [], [0]
    for tree, scale in zip(trees, scales, strict=True):
        _check(tree, n_inputs)
        nodes = _nodes(tree, missing, MAX_NODES - starts[-1])
        tables.append(np.array(nodes) * [1, 1, 1, scale])
        starts.append(starts[-1] + len(nodes))
    variable, cut, left, value = np.concatenate(tables).T
    return Trees(
        np.array(starts, np.int32),
        variable.astype(np.int32),
        cut.astype(np.float32),
        left.astype(np.int32),
        value.astype(np.float32),
        np.empty((0, n_inputs + 1)),
    )


def _check(tree: Tree, n_inputs: int) -> None:
    count = len(tree.left_children)
    columns = tree.right_children, tree.split_indices, tree.split_conditions, tree.default_left
    if not count or any(len(column) != count for column in columns):
        raise ValueError("a tree has no nodes, or lists of different lengths")
    forks = [node for node in range(count) if tree.left_children[node] != -1]
    children = [side[node] for side in (tree.left_children, tree.right_children) for node in forks]
    if len(set(children)) < len(children) or not all(0 < child < count for child in children):
        raise ValueError("a node has a child that does not exist, or more than one parent")
    if not all(0 <= tree.split_indices[node] < n_inputs for node in forks):
        raise ValueError("a node cuts on a variable that does not exist")


def _nodes(tree: Tree, missing: Mapping[int, _Range], room: int) -> list[_Node]:
    """List the nodes level by level.

    Where a marker would go the other way than a missing value, further cuts single it out, and
    the branch is repeated on both sides of them. So each path tracks what it knows of the
    variables that have markers.
    """
    cuts = np.array(tree.split_conditions, np.float32).tolist()
    nodes: list[_Node] = []
    waiting: list[tuple[int, dict[int, _Range]]] = [(0, {})]
    for at, known in waiting:
        while tree.left_children[at] != -1:
            variable, cut = tree.split_indices[at], cuts[at]
            left, right = tree.left_children[at], tree.right_children[at]
            if variable not in missing:
                break
            low, high = known.get(variable, (-math.inf, math.inf))
            marker, beyond = missing[variable]
            if (low, high) == (marker, beyond):
                at = left if tree.default_left[at] else right
            elif low <= marker < high and (marker < cut) != tree.default_left[at]:
                cut, left, right = beyond if beyond < high else marker, at, at
                break
            elif low < cut < high or math.isnan(cut):
                break
            else:
                at = right if cut <= low else left
        else:
            nodes.append((LEAF, 0, 0, cuts[at]))
            continue
        nodes.append((variable, cut, len(waiting), 0))
        if variable in missing:
            waiting += (
                (left, known | {variable: (low, cut)}),
                (right, known | {variable: (cut, high)}),
            )
        else:
            waiting += (left, known), (right, known)
        if len(waiting) > room:
            raise WeightFileError(f"it would have over {MAX_NODES} nodes")
    return nodes
