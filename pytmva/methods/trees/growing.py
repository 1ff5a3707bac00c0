"""The kernels that grow one tree, depth first.

Each member of the team owns a shard of the events, and keeps that shard's rows sorted by node.
Nodes wait on a stack. The smaller child is always split first, which keeps the stack shallower
than log2(events), and the larger one takes over its parent's place and histograms.
"""

from typing import Any

import numpy as np
from numba import int64, uint64

from pytmva._arrays import Array, Integers
from pytmva._jit import inner, kernel
from pytmva.methods.trees.searching import fill_shard, fill_variables, search
from pytmva.methods.trees.separation import Criterion
from pytmva.methods.trees.sums import count_of
from pytmva.methods.trees.workspace import DRAW_BITS, START, STOP, Limits, Workspace, span
from pytmva.numerics.hashing import random_bits, random_poisson, random_unit
from pytmva.numerics.team import WORTH_SHARING, portion, share

_ROWS_WORTH_OWN_HISTOGRAMS = 4000


@kernel
def grow(work: Workspace, seed: int, criterion: Criterion) -> int:
    """Grow a whole tree, and return its number of nodes.

    Each task is shared from here and only once, since numba optimises a function anew in every
    caller above it, and that is most of the time that a first job waits.
    """
    team, nodes, waiting, limits = work.team, work.nodes, work.waiting, work.limits
    variables, bits = len(work.order), criterion.bits
    # With few variables or many rows, parts divide the rows of a histogram before its variables.
    many_rows = min(_ROWS_WORTH_OWN_HISTOGRAMS * len(team), 50 * variables * variables)
    share(team, len(work.usable) > WORTH_SHARING, draw, (work, seed, bits))
    criterion = plant(work, criterion)
    place, n_nodes, is_new = 0, 1, True
    while place >= 0:
        node = nodes[waiting[place]]
        if is_new and nodes[waiting[max(place - 1, 0)]].count >= limits.least_dense:
            worthwhile = (node.count + 256) * variables > WORTH_SHARING
            by_shard = len(team) > 1 and node.count > many_rows
            if by_shard:
                share(team, worthwhile, fill_shard, (work, place, bits))
            share(team, worthwhile, fill_variables, (work, place, by_shard, bits))
        is_new = False
        candidates = choose_candidates(work.order, limits, seed, waiting[place], variables)
        if may_split(node, limits, criterion):
            worthwhile = min(node.count, 256) * candidates > WORTH_SHARING // 4
            share(team, worthwhile, search, (work, criterion, place, candidates))
            n_nodes, is_new = fork(work, criterion, place, n_nodes)
        if is_new:
            share(team, node.count > WORTH_SHARING, partition, (work, node, place))
        place += 1 if is_new else -1
    return n_nodes


@inner
def plant(work: Workspace, criterion: Criterion) -> Criterion:
    """Make the root of the drawn events. Return the criterion with the limits for this tree."""
    first = second = 0
    for part in range(len(work.team)):
        first += work.findings[part].first
        second += work.findings[part].second
    root = _new_leaf(work.nodes, 0, 0, first, second, criterion.bits)
    work.waiting[0] = 0
    for j in range(len(work.order)):
        work.order[j] = j
    return Criterion(
        criterion.kind,
        criterion.unit,
        criterion.regularisation,
        criterion.handicap,
        max(1, int(np.ceil(work.limits.least_share * root.count - 1e-9))),
        max(criterion.least_hessian, work.limits.least_hessian_share * root.hessian),
        criterion.bits,
    )


@inner
def choose_candidates(order: Integers, limits: Limits, seed: int, node: int, size: int) -> int:
    """Of the first `size` in `order`, move those that a node tries to the front; say how many."""
    count = limits.candidates
    if count >= size and not limits.poisson_candidates:
        return size
    seed = int64(random_bits(~seed, node))
    if limits.poisson_candidates:
        count = min(max(random_poisson(~seed, count), 1), size)
    for i in range(count):
        k = i + int(random_unit(seed, i) * (size - i))
        order[i], order[k] = order[k], order[i]
    return count


@inner
def fork(work: Workspace, criterion: Criterion, place: int, n_nodes: int) -> tuple[int, bool]:
    """Give the node on top of the stack the best cut that was found, if that gains anything.

    Return the number of nodes, and whether its children are now on the stack, to be split too.
    """
    node, best, bits = work.nodes[work.waiting[place]], work.findings[0], criterion.bits
    for part in range(1, len(work.team)):
        if work.findings[part].merit > best.merit:
            best = work.findings[part]
    if best.merit <= 0:
        return n_nodes, False

    node.variable, node.bin, node.gain, node.left = best.variable, best.bin, best.gain, n_nodes
    node.cut = work.binned.edges[best.variable, best.bin]
    rest = node.gradient - best.first, (node.hessian << bits) + node.count - best.second
    left = _new_leaf(work.nodes, n_nodes, node.depth + 1, best.first, best.second, bits)
    right = _new_leaf(work.nodes, n_nodes + 1, node.depth + 1, rest[0], rest[1], bits)
    smaller, larger = (right, left) if right.count < left.count else (left, right)
    if not may_split(larger, work.limits, criterion):
        return n_nodes + 2, False
    work.waiting[place], work.waiting[place + 1] = larger.left, smaller.left
    return n_nodes + 2, True


@inner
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
def draw(part: int, work: Workspace, seed: int, bits: int) -> None:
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
def partition(part: int, work: Workspace, node: Any, place: int) -> None:
    """Move rows across: the left child's to the front of the span, the right one's to its back."""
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
    left, right = (place, place + 1) if work.waiting[place] == node.left else (place + 1, place)
    work.spans[left, part, START], work.spans[left, part, STOP] = start, front
    work.spans[right, part, START], work.spans[right, part, STOP] = front, stop
