"""Finding a node's best cut, with the variables divided among the team."""

from numba import int64, uint64

from pytmva._arrays import Integers
from pytmva._jit import inner
from pytmva.methods.trees.histograms import cumulate, drain_sparse, fill_dense, fill_sparse
from pytmva.methods.trees.separation import Criterion, best_cut, find_gains, stretch_above
from pytmva.methods.trees.workspace import Workspace, span
from pytmva.numerics.hashing import random_bits
from pytmva.numerics.team import portion


@inner
def fill_shard(part: int, work: Workspace, place: int, bits: int) -> None:
    """Fill a part's own histograms with its shard of a node's rows."""
    own, width = work.dense[-1 - part], len(work.order)
    own[:] = 0
    rows = work.rows[span(work.spans, place, part)]
    fill_dense(own, 0, width, work.binned.by_row, width, rows, work.pairs, bits)


@inner
def fill_variables(part: int, work: Workspace, place: int, by_shard: bool, bits: int) -> None:
    """Make a part of a node's dense histograms, and turn its parent's into its sibling's."""
    histograms, binned, width = work.dense[place], work.binned, len(work.order)
    start, stop = portion(width, part, len(work.team))
    for j in range(start, stop):
        histograms[j][: 2 * binned.n_bins[j]] = 0
    for shard in range(0 if by_shard else len(work.team)):
        rows = work.rows[span(work.spans, place, shard)]
        fill_dense(histograms, start, stop, binned.by_row, width, rows, work.pairs, bits)
    for j in range(start, stop):
        histogram = histograms[j][: 2 * binned.n_bins[j]]
        for shard in range(len(work.team) if by_shard else 0):
            _add(histogram, work.dense[-1 - shard, j])
        cumulate(histogram)
        if place:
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
def search(part: int, work: Workspace, criterion: Criterion, place: int, candidates: int) -> None:
    """Report the best cut on one part of the first `candidates` variables in `order`."""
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
                rows = work.rows[span(work.spans, place, shard)]
                fill_sparse(histogram, touched, bins, stride, rows, work.pairs, bits)
            used = drain_sparse(histogram, touched, work.cumulative[part], numbers)
            cumulative = work.cumulative[part][: 2 * used]
        find_gains(cumulative, criterion, gains)
        low, high = stretch_above(gains[: len(cumulative) // 2 - 1], best.merit)
        if low >= high:
            continue
        favoured = work.limits.favoured_cuts / min(binned.n_bins[j], count)
        salt = int64(random_bits(node.gradient, j) >> uint64(32))
        merit, last = best_cut(cumulative, gains, low, high, criterion, favoured, salt)
        if merit <= best.merit:
            continue
        following = last + 1
        while cumulative[2 * following + 1] == cumulative[2 * last + 1]:
            following += 1
        gap = last + following if is_dense else int64(numbers[last]) + int64(numbers[following])
        best.merit, best.gain = merit, gains[last]
        best.variable, best.bin = j, (gap - 1) // 2  # midway through any empty bins
        best.first, best.second = cumulative[2 * last], cumulative[2 * last + 1]
