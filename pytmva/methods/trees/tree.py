"""One grown tree, and the forest and the ranking that a list of them makes."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Array, Bools, Float32s, Float64s
from pytmva.methods.base import Ranking
from pytmva.numerics.statistics import moments
from pytmva.predictors.forest import Forest, Link, Preselection
from pytmva.predictors.trees import LEAF, Trees


class Tree(NamedTuple):
    nodes: Array
    """Records of the type `workspace.NODE`."""
    planes: Float64s | None
    values: Float32s
    """Each node's response."""
    weight: float = 1.0
    offset: float = 0.0
    """What its output starts from, before all its trees."""
    gain_unit: float = 1.0
    """What makes its nodes' gains comparable with those of other trees."""


def is_fork(nodes: Array) -> Bools:
    return ~np.isnan(nodes["cut"])


def class_weights(nodes: Array) -> tuple[Float64s, Float64s]:
    """Return a classification tree's signal and background in each node, neither below 0."""
    total = np.maximum(nodes["hessian"], 0)
    signal = ((total + nodes["gradient"]) / 2).clip(0, total)
    return signal, total - signal


def purities(nodes: Array) -> Float64s:
    signal, background = class_weights(nodes)
    total = signal + background
    return np.divide(signal, total, out=np.full(len(nodes), 0.5), where=total > 0)


def as_forest(
    trees: Sequence[Tree],
    n_inputs: int,
    link: Link,
    n_outputs: int = 1,
    preselections: tuple[Preselection, ...] = (),
) -> Forest:
    """The trees take turns among the outputs."""
    nodes, sizes = _all_nodes(trees), [len(tree.nodes) for tree in trees]
    planes = [np.empty((0, n_inputs + 1)) if t.planes is None else t.planes for t in trees]
    earlier_planes = np.repeat(np.cumsum([0, *map(len, planes[:-1])]), sizes)
    variable = nodes["variable"] + earlier_planes * (nodes["variable"] >= n_inputs)
    forks = is_fork(nodes)
    weights = np.array([tree.weight for tree in trees], np.float32)  # as TMVA's XML holds them
    return Forest(
        n_inputs,
        Trees(
            np.cumsum([0, *sizes], dtype=np.int32),
            np.where(forks, variable, LEAF).astype(np.int32),
            np.where(forks, nodes["cut"], np.float32(0)),
            np.where(forks, nodes["left"], 0).astype(np.int32),
            np.concatenate([tree.values for tree in trees]),
            np.concatenate(planes),
        ),
        weights.astype(np.float64) if weights.any() else np.ones(len(trees)),
        link,
        np.array([tree.offset for tree in trees[:n_outputs]]),
        preselections,
    )


def side_by_side(outputs: Sequence[Sequence[Tree]], averaged: bool) -> list[Tree]:
    """Interleave the trees of several outputs. Bare leaves of no weight make up their numbers.

    If `averaged`, the weights of each output are scaled to a sum of 1.
    """
    leaf = outputs[0][0].nodes[:1].copy()
    leaf["cut"] = np.nan
    filler = Tree(leaf, None, np.zeros(1, np.float32), weight=0.0)
    if averaged:
        outputs = [[tree._replace(weight=1 / len(own)) for tree in own] for own in outputs]
    return [tree for turn in zip_longest(*outputs, fillvalue=filler) for tree in turn]


def rank_variables(trees: Sequence[Tree], forest: Forest, values: Float32s) -> Ranking:
    """Add up the squared separation that the cuts on each variable gain, and take the root."""
    variable, count = forest.trees.variable, forest.n_inputs
    forks, planes = variable != LEAF, forest.trees.planes
    factors = forest.weights * np.square([tree.gain_unit for tree in trees])
    gained = _all_nodes(trees)["gain"] ** 2 * factors[forest.trees.owner]
    totals = np.bincount(variable[forks], gained[forks], count + len(planes))
    if len(planes):  # a plane's gain goes to its variables by how far each moves events across it
        pull = np.abs(planes[:, :-1]) * np.sqrt(moments(values, np.ones(len(values))).variance)
        totals[:count] += totals[count:] @ (pull / pull.sum(axis=1, keepdims=True))
    importance = np.sqrt(totals[:count])
    return Ranking("separation gained", importance / (importance.sum() or 1))


def _all_nodes(trees: Sequence[Tree]) -> Array:
    # numpy would compare the record types anew for each tree.
    return np.frombuffer(b"".join(tree.nodes.tobytes() for tree in trees), trees[0].nodes.dtype)
