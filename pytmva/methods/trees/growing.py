"""The kernels that grow one tree, depth first.

Each member of the team owns a shard of the events, and keeps that shard's rows sorted by node.
Nodes wait on a stack. The smaller child is always split first, which keeps the stack shallower
than log2(events), and the larger one takes over its parent's place and histograms.
"""

from typing import Any

import numpy as np
from numba import int64, uint64

from pytmva._arrays import Array
from pytmva._jit import inner, kernel
from pytmva.methods.trees.searching import make_histograms, search
from pytmva.methods.trees.separation import Criterion
from pytmva.methods.trees.sums import count_of
from pytmva.methods.trees.workspace import DRAW_BITS, START, STOP, Limits, Workspace, span
from pytmva.numerics.hashing import random_bits, random_poisson, random_unit
from pytmva.numerics.team import WORTH_SHARING, portion, share


@inner
def plant(work: Workspace, seed: int, criterion: Criterion) -> Criterion:
    """Draw the events and make the root. Return the criterion with the limits for this tree."""
    share(work.team, len(work.usable) > WORTH_SHARING, _draw, (work, seed, criterion.bits))
    first = second = 0
    for part in range(len(work.team)):
        first += work.findings[part].first
        second += work.findings[part].second
    root = _new_leaf(work.nodes, 0, 0, first, second, criterion.bits)
    work.waiting[0] = 0
    for j in range(len(work.order)):
        work.order[j] = j
    if root.count >= work.limits.least_dense:
        make_histograms(work, 0, root.count, False, criterion.bits)
    return Criterion(
        criterion.kind,
        criterion.unit,
        criterion.regularisation,
        criterion.handicap,
        max(1, int(np.ceil(work.limits.least_share * root.count - 1e-9))),
        max(criterion.least_hessian, work.limits.least_hessian_share * root.hessian),
        criterion.bits,
    )


@kernel
def grow(work: Workspace, seed: int, criterion: Criterion) -> int:
    """Grow a whole tree, and return its number of nodes."""
    criterion = plant(work, seed, criterion)
    place, n_nodes = 0, 1
    while place >= 0:
        candidates = choose_candidates(work, seed, place, len(work.order))
        place, n_nodes = split(work, criterion, place, n_nodes, candidates)
    return n_nodes


@inner
def choose_candidates(work: Workspace, seed: int, place: int, size: int) -> int:
    """Of the first `size` in `order`, move those that a node tries to the front; say how many."""
    count = work.limits.candidates
    if count >= size and not work.limits.poisson_candidates:
        return size
    seed = int64(random_bits(~seed, work.waiting[place]))
    if work.limits.poisson_candidates:
        count = min(max(random_poisson(~seed, count), 1), size)
    for i in range(count):
        k = i + int(random_unit(seed, i) * (size - i))
        work.order[i], work.order[k] = work.order[k], work.order[i]
    return count


@inner
def split(
    work: Workspace, criterion: Criterion, place: int, n_nodes: int, candidates: int
) -> tuple[int, int]:
    """Split the node on top of the stack if that gains anything. Return the new top and size."""
    node, bits = work.nodes[work.waiting[place]], criterion.bits
    if not may_split(node, work.limits, criterion):
        return place - 1, n_nodes
    worthwhile = min(node.count, 256) * candidates > WORTH_SHARING // 4
    share(work.team, worthwhile, search, (work, criterion, place, candidates))
    best = work.findings[0]
    for part in range(1, len(work.team)):
        if work.findings[part].merit > best.merit:
            best = work.findings[part]
    if best.merit <= 0:
        return place - 1, n_nodes

    node.variable, node.bin, node.gain, node.left = best.variable, best.bin, best.gain, n_nodes
    node.cut = work.binned.edges[best.variable, best.bin]
    rest = node.gradient - best.first, (node.hessian << bits) + node.count - best.second
    left = _new_leaf(work.nodes, n_nodes, node.depth + 1, best.first, best.second, bits)
    right = _new_leaf(work.nodes, n_nodes + 1, node.depth + 1, rest[0], rest[1], bits)
    right_is_smaller = right.count < left.count
    smaller, larger = (right, left) if right_is_smaller else (left, right)
    if not may_split(larger, work.limits, criterion):
        return place - 1, n_nodes + 2

    share(work.team, node.count > WORTH_SHARING, _partition, (work, place, right_is_smaller))
    work.waiting[place], work.waiting[place + 1] = larger.left, smaller.left
    if larger.count >= work.limits.least_dense:
        make_histograms(work, place + 1, smaller.count, True, bits)
    return place + 1, n_nodes + 2


@kernel
def may_split(node: Any, limits: Limits, criterion: Criterion) -> bool:
    return node.depth < limits.max_depth and node.count >= 2 * criterion.least_count


@inner
def _new_leaf(nodes: Array, index: int, depth: int, first: int, second: int, bits: int) -> Any:
    node = nodes[index]
    node.variable, node.cut, node.left, node.bin, node.gain = 0, np.nan, index, 0, 0
    node.depth, node.count = depth, count_of(second, bits)
    node.gradient, node.hessian = first, second >> bits
    return node


@inner
def _draw(part: int, work: Workspace, seed: int, bits: int) -> None:
    start, stop = portion(len(work.usable), part, len(work.team))
    rows, pairs, usable, draws = work.rows, work.pairs, work.usable, work.draws
    end = uint64(start)
    if len(draws):
        for row in range(uint64(start), uint64(stop)):
            times = draws[random_bits(seed, row) >> uint64(64 - DRAW_BITS)]
            pairs[uint64(2) * row] *= times
            pairs[uint64(2) * row + uint64(1)] *= times
            rows[end] = row
            end += uint64(usable[row] & (times > 0))
    else:
        for row in range(uint64(start), uint64(stop)):
            rows[end] = row
            end += uint64(usable[row])
    first = second = 0
    for row in range(uint64(start), uint64(stop)):
        first += pairs[uint64(2) * row]
        second += pairs[uint64(2) * row + uint64(1)]
    work.spans[0, part, START], work.spans[0, part, STOP] = start, end
    work.findings[part].first, work.findings[part].second = (
        first,
        (second << bits) + int64(end) - start,
    )


@inner
def _partition(part: int, work: Workspace, place: int, right_is_smaller: bool) -> None:
    """Move rows across: the left child's to the front of the span, the right one's to its back."""
    node = work.nodes[work.waiting[place]]
    rows, target = work.rows[span(work.spans, place, part)], work.rows
    column, last_left = work.binned.by_column[node.variable], node.bin
    across = -len(work.usable) if node.depth % 2 else len(work.usable)
    start = work.spans[place, part, START] + across
    stop = start + len(rows)
    front, back = uint64(start), uint64(stop - 1)
    for i in range(uint64(len(rows))):
        target[front] = target[back] = row = rows[i]
        goes_right = uint64(column[row] > last_left)
        front += uint64(1) - goes_right
        back -= goes_right
    left, right = place + 1 - right_is_smaller, place + right_is_smaller
    work.spans[left, part, START], work.spans[left, part, STOP] = start, front
    work.spans[right, part, START], work.spans[right, part, STOP] = front, stop
