"""Cutting a grown classification tree back from the bottom up. The root's cut always stays."""

import heapq
from collections.abc import Iterator

import numpy as np

from pytmva._arrays import Array, Bools, Float64s
from pytmva.methods.trees.tree import class_weights, is_fork

_STRENGTHS = (*np.geomspace(30, 0.1, 26), 0)


def prune(
    nodes: Array, method: str, strength: float, limit: float, unit: float, losses: Float64s | None
) -> Array:
    """Return the pruned tree.

    `losses` is each node's validation loss if it were a leaf. If given, it chooses the strength.
    `unit` is one event's weight, and `limit` the purity above which a node is signal.
    """
    if method == "CostComplexity":
        steps = list(_weakest_links(nodes, losses))
        count = int(min(strength, 100) / 100 * len(steps))
        if losses is not None:  # of equally good trees, take the smallest
            change = np.cumsum([0, *(change for _, change in steps)])
            count = len(steps) - int(np.argmin(change[::-1]))
        closed = np.zeros(len(nodes), bool)
        closed[[node for node, _ in steps[:count]]] = True
        return _without_children(nodes, closed)
    if losses is None:
        return _without_children(nodes, _no_better_than_a_leaf(nodes, strength, limit, unit, 0))
    # To TMVA's formula a pure leaf is certain however small, so that no strength would prune it.
    choices = (_no_better_than_a_leaf(nodes, each, limit, unit, 0.5) for each in _STRENGTHS)
    return _without_children(
        nodes, min(choices, key=lambda c: sum_over_leaves(nodes, losses, c)[0])
    )


def sum_over_leaves(nodes: Array, values: Array, closed: Bools | None = None) -> Float64s:
    """Return, for each node, the sum of `values` over its leaves. Closed nodes count as leaves."""
    sums, forks = values.astype(np.float64), is_fork(nodes)
    if closed is not None:
        forks &= ~closed
    for depth in range(nodes["depth"].max() - 1, -1, -1):
        level = np.flatnonzero(forks & (nodes["depth"] == depth))
        sums[level] = sums[nodes["left"][level]] + sums[nodes["left"][level] + 1]
    return sums


def _no_better_than_a_leaf(
    nodes: Array, strength: float, limit: float, unit: float, prior: float
) -> Bools:
    """Flag the nodes whose pessimistic number of errors their leaves do not lower."""
    signal, background = (weight / unit for weight in class_weights(nodes))
    total = signal + background
    wrong = np.where(signal > limit * total, background, signal)
    uncertainty = np.sqrt((signal + prior) * (background + prior) / (total + 2 * prior + 1e-30))
    errors = np.minimum(wrong + strength * uncertainty, total)
    closed = sum_over_leaves(nodes, errors) >= errors * (1 - 1e-12)
    closed[0] = False
    return closed


def _weakest_links(nodes: Array, losses: Float64s | None) -> Iterator[tuple[int, float]]:
    """Yield the node that gains least for each cut below it, close it, and go on up to the root.

    With each comes the change in validation loss.
    """
    forks, left = np.flatnonzero(is_fork(nodes)).tolist(), nodes["left"].tolist()
    as_leaf = np.zeros(len(nodes)) if losses is None else losses
    loss, gain = sum_over_leaves(nodes, as_leaf).tolist(), nodes["gain"].tolist()
    cuts, parent = [0] * len(nodes), [-1] * len(nodes)
    for node in reversed(forks):
        cuts[node] = 1
        for child in left[node], left[node] + 1:
            parent[child] = node
            cuts[node] += cuts[child]
            gain[node] += gain[child]

    queue = [(gain[node] / cuts[node], node, cuts[node]) for node in forks]
    heapq.heapify(queue)
    while queue:
        _, node, cuts_then = heapq.heappop(queue)
        ancestors: list[int] = []
        while (above := parent[ancestors[-1] if ancestors else node]) >= 0:
            ancestors.append(above)
        if not all(cuts[above] for above in ancestors):
            continue
        if cuts[node] != cuts_then:  # pruning below a node only raises its gain per cut
            heapq.heappush(queue, (gain[node] / cuts[node], node, cuts[node]))
            continue
        if node == 0:
            return
        change = as_leaf[node] - loss[node]
        for above in ancestors:
            cuts[above] -= cuts[node]
            gain[above] -= gain[node]
            loss[above] += change
        cuts[node] = 0
        yield node, change


def _without_children(nodes: Array, closed: Bools) -> Array:
    forks, kept = is_fork(nodes) & ~closed, np.zeros(len(nodes), bool)
    level = np.zeros(1, np.int64)
    while len(level):
        kept[level] = True
        left = nodes["left"][level[forks[level]]]
        level = np.concatenate([left, left + 1])
    new_index = np.cumsum(kept) - 1
    pruned, leaves = nodes[kept], ~forks[kept]
    pruned["left"] = np.where(leaves, np.arange(len(pruned)), new_index[pruned["left"]])
    pruned["cut"][leaves], pruned["variable"][leaves], pruned["gain"][leaves] = np.nan, 0, 0
    return pruned
