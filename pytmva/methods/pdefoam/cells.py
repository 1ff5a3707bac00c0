"""Dividing the variables' space into cells, in each of which one quantity varies little."""

import heapq
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Array, Float32s, Float64s
from pytmva.data.sample import Sample
from pytmva.methods.lone_tree import grow_tree
from pytmva.methods.pdefoam.options import PDEFoamOptions
from pytmva.methods.trees.grower import Shape
from pytmva.methods.trees.histograms import DENSE_BINS
from pytmva.methods.trees.leaves import leaves_of
from pytmva.methods.trees.pruning import sum_over_leaves
from pytmva.methods.trees.separation import NEWTON, SEPARATION_TYPES
from pytmva.methods.trees.tree import Tree, is_fork
from pytmva.numerics.binning import Binned, digitise, quantile_edges
from pytmva.predictors.trees import MAX_DEPTH

_LEAST_PART = 1 / 3  # of Nmin: a sliver at a cell's edge is mostly luck


class Space(NamedTuple):
    """Events, and the places between the foam's ends where a cell may be cut."""

    sample: Sample
    ranges: Float32s
    binned: Binned

    @classmethod
    def of(cls, sample: Sample, options: PDEFoamOptions) -> "Space":
        values = sample.values
        tails = options.tail, 1 - options.tail
        ranges = np.quantile(values, tails, axis=0, method="nearest").T
        edges = quantile_edges(values, sample.classes, max(options.n_bins, DENSE_BINS - 1))
        edges = [e[(e > low) & (e <= high)] for e, (low, high) in zip(edges, ranges, strict=True)]
        return cls(sample, ranges, digitise(values, edges))


def divide(space: Space, truth: Float64s, options: PDEFoamOptions, is_share: bool) -> Tree:
    """Return cells with their mean `truth`, which is 0 or 1 if it `is_share`."""
    assert options.least_events is not None
    values, weights = space.sample.values, space.sample.weights.astype(np.float64)
    plain = options.logic == "None"
    part = options.least_events * (_LEAST_PART if plain else 1)
    depth = min(options.max_depth - 1, MAX_DEPTH) if options.max_depth else MAX_DEPTH
    centred = 2 * truth - 1 if is_share else truth - np.average(truth, weights=np.abs(weights))
    nodes = grow_tree(
        space.binned,
        centred / (np.abs(centred).max() or 1),
        weights,
        Shape(depth, min(part / len(values), 1)),
        NEWTON if plain else SEPARATION_TYPES[options.logic],
    )
    nodes = _best_first(nodes, options.most_cells or len(nodes), options.least_events)
    leaves = leaves_of(nodes, None, values)
    totals, sums = (
        sum_over_leaves(nodes, np.bincount(leaves, column, len(nodes)))
        for column in (weights, weights * truth)
    )
    # A share gains one event's worth of its parent's, so that no class is ever ruled out.
    prior = np.abs(weights).mean() * is_share
    means, lowest, highest = np.full(len(nodes), sums[0] / totals[0]), truth.min(), truth.max()
    for parent in np.flatnonzero(is_fork(nodes)):
        for child in (left := nodes["left"][parent]), left + 1:
            total = totals[child]
            own = min(max(sums[child], lowest * total), highest * total)  # weights can be negative
            blend = (own + prior * means[parent]) / (total + prior) if total > 0 else means[parent]
            means[child] = blend
    return Tree(nodes, None, means.astype(np.float32))


def _best_first(nodes: Array, most_cells: int, least_events: int) -> Array:
    """Keep the splits that a foam makes if it always takes the best one on offer."""
    splits = is_fork(nodes) & (nodes["count"] > least_events)
    lefts: dict[int, int] = {}
    order, offers = [0], [(0.0, 0)] if splits[0] else []
    while offers and len(lefts) + 1 < most_cells:
        _, place = heapq.heappop(offers)
        lefts[place] = len(order)
        for child in (left := int(nodes["left"][order[place]])), left + 1:
            if splits[child]:
                heapq.heappush(offers, (-nodes["gain"][child], len(order)))
            order.append(child)
    kept = nodes[order]
    kept["left"] = [lefts.get(place, place) for place in range(len(kept))]
    leaves = kept["left"] == np.arange(len(kept))
    kept["cut"][leaves], kept["variable"][leaves], kept["gain"][leaves] = np.nan, 0, 0
    return kept
