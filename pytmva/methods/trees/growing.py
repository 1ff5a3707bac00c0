"""The kernels that grow one tree, depth first.

Each member of the team owns a shard of the events, and keeps that shard's rows sorted by node.
Nodes wait on a stack. The smaller child is always split first, which keeps the stack shallower
than log2(events), and the larger one takes over its parent's place and histograms.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from pytmva._arrays import Array, Float64s, Integers
from pytmva._jit import inner, kernel
from pytmva.methods.trees.histograms import cumulate, drain_sparse, fill_dense, fill_sparse
from pytmva.methods.trees.separation import Criterion, best_cut, find_gains
from pytmva.methods.trees.sums import count_of
from pytmva.numerics.binning import Binned
from pytmva.numerics.hashing import random_bits, random_poisson, random_unit
from pytmva.numerics.team import WORTH_SHARING, portion, share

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
        "formats": ["f8", "f8", "i8", "i8", "i8", "i8"],
        "itemsize": 128,
    },
    align=True,
)
DRAW_BITS = 16
START, STOP = range(2)

_ROWS_WORTH_OWN_HISTOGRAMS = 20_000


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


@kernel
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
        _histogram(work, 0, root.count, False, criterion.bits)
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


@kernel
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


@kernel
def split(
    work: Workspace, criterion: Criterion, place: int, n_nodes: int, candidates: int
) -> tuple[int, int]:
    """Split the node on top of the stack if that gains anything. Return the new top and size."""
    node, bits = work.nodes[work.waiting[place]], criterion.bits
    if not may_split(node, work.limits, criterion):
        return place - 1, n_nodes
    worthwhile = min(node.count, 256) * candidates > WORTH_SHARING // 4
    share(work.team, worthwhile, _search, (work, criterion, place, candidates))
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
        _histogram(work, place + 1, smaller.count, True, bits)
    return place + 1, n_nodes + 2


@kernel
def may_split(node: Array, limits: Limits, criterion: Criterion) -> bool:
    return node.depth < limits.max_depth and node.count >= 2 * criterion.least_count


@inner
def _new_leaf(nodes: Array, index: int, depth: int, first: int, second: int, bits: int) -> Array:
    node = nodes[index]
    node.variable, node.cut, node.left, node.bin, node.gain = 0, np.nan, index, 0, 0
    node.depth, node.count = depth, count_of(second, bits)
    node.gradient, node.hessian = first, second >> bits
    return node


@inner
def _span(spans: Integers, place: int, shard: int) -> slice:
    return slice(spans[place, shard, START], spans[place, shard, STOP])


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
    rows, target = work.rows[_span(work.spans, place, part)], work.rows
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


@inner
def _histogram(work: Workspace, place: int, count: int, has_sibling: bool, bits: int) -> None:
    """Make a node's dense histograms, and turn its parent's into its sibling's.

    Parts divide the variables. With few variables or many rows, they first divide the rows.
    """
    parts, variables = len(work.team), len(work.order)
    by_shard = parts > 1 and count > min(_ROWS_WORTH_OWN_HISTOGRAMS * parts, 50 * variables**2)
    worthwhile = (count + 256) * variables > WORTH_SHARING
    if by_shard:
        share(work.team, worthwhile, _fill_shard, (work, place, bits))
    share(work.team, worthwhile, _fill_variables, (work, place, by_shard, has_sibling, bits))


@inner
def _fill_shard(part: int, work: Workspace, place: int, bits: int) -> None:
    own, width = work.dense[-1 - part], len(work.order)
    own[:] = 0
    rows = work.rows[_span(work.spans, place, part)]
    fill_dense(own, 0, width, work.binned.by_row, width, rows, work.pairs, bits)


@inner
def _fill_variables(
    part: int, work: Workspace, place: int, by_shard: bool, has_sibling: bool, bits: int
) -> None:
    histograms, binned, width = work.dense[place], work.binned, len(work.order)
    start, stop = portion(width, part, len(work.team))
    for j in range(start, stop):
        histograms[j][: 2 * binned.n_bins[j]] = 0
    for shard in range(0 if by_shard else len(work.team)):
        rows = work.rows[_span(work.spans, place, shard)]
        fill_dense(histograms, start, stop, binned.by_row, width, rows, work.pairs, bits)
    for j in range(start, stop):
        histogram = histograms[j][: 2 * binned.n_bins[j]]
        for shard in range(len(work.team) if by_shard else 0):
            _add(histogram, work.dense[-1 - shard, j])
        cumulate(histogram)
        if has_sibling:
            _subtract(work.dense[place - 1, j], histogram)


@inner
def _add(total: Integers, addend: Integers) -> None:
    for i in range(len(total)):
        total[i] += addend[i]


@inner
def _subtract(total: Integers, part: Integers) -> None:
    for i in range(len(part)):
        total[i] -= part[i]


@inner
def _search(part: int, work: Workspace, criterion: Criterion, place: int, candidates: int) -> None:
    binned, bits, best = work.binned, criterion.bits, work.findings[part]
    node, numbers, gains = work.nodes[work.waiting[place]], work.numbers[part], work.gains[part]
    count = node.count
    is_dense = count >= work.limits.least_dense
    best.merit = 0
    start, stop = portion(candidates, part, len(work.team))
    for j in work.order[start:stop]:
        if is_dense:
            cumulative = work.dense[place, j][: 2 * binned.n_bins[j]]
        else:
            # A few scattered rows come quicker from the layout that keeps each row together.
            scattered = 64 * count < len(work.usable) and len(binned.by_row) > 0
            bins = binned.by_row[j:] if scattered else binned.by_column[j]
            stride = len(work.order) if scattered else 1
            histogram = work.sparse[part]
            touched = work.touched[part][: (binned.n_bins[j] + 63) // 64]
            for shard in range(len(work.team)):
                rows = work.rows[_span(work.spans, place, shard)]
                fill_sparse(histogram, touched, bins, stride, rows, work.pairs, bits)
            used = drain_sparse(histogram, touched, work.cumulative[part], numbers)
            cumulative = work.cumulative[part][: 2 * used]
        find_gains(cumulative, criterion, gains)
        favoured = work.limits.favoured_cuts / min(binned.n_bins[j], count)
        salt = int64(random_bits(node.gradient, j) >> uint64(32))
        merit, last = best_cut(cumulative, gains, criterion, favoured, salt, best.merit)
        if last < 0:
            continue
        following = last + 1
        while cumulative[2 * following + 1] == cumulative[2 * last + 1]:
            following += 1
        gap = last + following if is_dense else int64(numbers[last]) + int64(numbers[following])
        best.merit, best.gain = merit, gains[last]
        best.variable, best.bin = j, (gap - 1) // 2  # midway through any empty bins
        best.first, best.second = cumulative[2 * last], cumulative[2 * last + 1]
