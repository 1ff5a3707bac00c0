"""Quantile bins with resolved tails, so that an outlier or a marker such as -999 costs one bin."""

import functools
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import ArrayLike

from pytmva._arrays import Array, Bools, Float32s, Integers
from pytmva._jit import kernel
from pytmva._threads import parallel_map, slices

ROW_PADDING = 8
"""Spare items after the last row, so that a kernel may read that many at once from any place."""

_TAIL_SHARE = 0.25  # of the bins, spread evenly in log-odds of the quantile instead of in quantile
_SAMPLED_PER_CLASS = 50_000
_EVENTS_PER_TASK = 16_384
_EVENTS_IN_CACHE = 256


class Binned(NamedTuple):
    """Bin numbers in both layouts. `x >= edges[j, b]` exactly if the bin of x is above b."""

    by_row: Integers
    """Flat, event after event."""
    by_column: Integers
    """Shape (variables, events)."""
    edges: Float32s
    """Shape (variables, a power of two), filled up with infinity."""
    n_bins: Integers


# One for each open `reusing_bins`. They serve all threads, since trials may run on any.
_memories: dict[object, dict[tuple[int, int, int | None], tuple[Binned, object]]] = {}


@contextmanager
def reusing_bins() -> Iterator[None]:
    """Within this, `quantile_bins` remembers its results. Its arrays must not change meanwhile."""
    _memories[token := object()] = {}
    try:
        yield
    finally:
        _memories.pop(token).clear()


def quantile_bins(values: Float32s, classes: Integers, most: int | None) -> Binned:
    """Bin the values at their `quantile_edges`. The result may be shared, so never write to it."""
    memory = next(iter(_memories.copy().values()), {})
    key = id(values), id(classes), most
    if known := memory.get(key):
        return known[0]
    binned = digitise(values, quantile_edges(values, classes, most))
    if _memories:  # an entry goes with either array, whose id may then be given to another
        forget = functools.partial(memory.pop, key)
        memory[key] = binned, [weakref.ref(each, forget) for each in (values, classes)]
    return binned


def quantile_edges(values: Float32s, classes: Integers, most: int | None) -> list[Float32s]:
    """Return at most `most` edges for each variable; with None, one in every gap between values.

    Each class has the same say, so that a rare signal is resolved as well as its background,
    and has an edge where its range ends, so that a cut which separates it completely is found.
    """
    if most is None:
        return parallel_map(lambda column: column_edges(np.sort(column), None), values.T)
    members = [np.flatnonzero(classes == number) for number in range(int(classes.max()) + 1)]
    members = list(filter(len, members))
    count = min(max(map(len, members)), max(_SAMPLED_PER_CLASS, 20 * most))
    rows = np.stack([each[np.arange(count) * len(each) // count] for each in members])

    def edges(column: Float32s) -> Float32s:
        sampled = column[rows]
        return column_edges(np.sort(sampled, axis=None), most, sampled.min(1), sampled.max(1))

    worth_sharing = rows.size > _EVENTS_PER_TASK  # shorter sorts hardly let go of the GIL
    return parallel_map(edges, values.T) if worth_sharing else list(map(edges, values.T))


def column_edges(
    ordered: Float32s, most: int | None, lows: ArrayLike = (), highs: ArrayLike = ()
) -> Float32s:
    """Return edges for a variable's sorted values, with one below each low and above each high."""
    cut = ordered[1:] != ordered[:-1]
    if most is not None and np.count_nonzero(cut) > most:
        cut = _gaps_around(ordered, lows, highs)
        cut |= _quantile_gaps(ordered, most - int(np.count_nonzero(cut)))
    (gaps,) = cut.nonzero()
    below, above = ordered[gaps], ordered[1:][gaps]
    middle = below / 2 + above / 2
    return np.where(middle > below, middle, above)  # neighbouring floats have nothing between


def _gaps_around(ordered: Float32s, lows: ArrayLike, highs: ArrayLike) -> Bools:
    marked = np.zeros(len(ordered) + 1, bool)
    marked[ordered.searchsorted(lows)] = marked[ordered.searchsorted(highs, "right")] = True
    return marked[1:-1]


def _quantile_gaps(ordered: Float32s, most: int) -> Bools:
    """Mark the gaps at which bins start. Ties merge bins, so find how many levels will fit."""
    best, found = np.zeros(len(ordered) - 1, bool), 0
    fitting, too_many, levels = 0, 64 * most, most
    while fitting < levels < too_many and found < 0.9 * most:
        picked = ordered[_ranks(len(ordered), levels)]
        spikes = picked[1:][picked[1:] == picked[:-1]]  # these get a bin of their own
        gaps = _gaps_around(ordered, spikes, picked)
        if (count := int(np.count_nonzero(gaps))) <= most:
            best, found, fitting = gaps, count, levels
        else:
            too_many = levels
        levels = min(levels * most // max(count, 1), (fitting + too_many) // 2 + most // 2)
        if not fitting < levels < too_many:
            levels = (fitting + too_many) // 2
    return best


@functools.lru_cache(maxsize=16)
def _ranks(count: int, levels: int) -> Integers:
    log_odds = np.linspace(-1, 1, 1001) * np.log(count)
    quantile = 1 / (1 + np.exp(-log_odds))
    share = (1 - _TAIL_SHARE) * quantile + _TAIL_SHARE * np.linspace(0, 1, len(quantile))
    wanted = np.interp(np.arange(1, levels + 1) / (levels + 1), share, quantile)
    return np.unique((wanted * count).astype(np.int64))


def digitise(values: Float32s, edges: list[Float32s]) -> Binned:
    n_bins = np.array([len(column) + 1 for column in edges])
    table = np.full((len(edges), 1 << int(n_bins.max() - 1).bit_length()), np.inf, np.float32)
    for row, column in zip(table, edges, strict=True):
        row[: len(column)] = column
    kind = np.min_scalar_type(n_bins.max() - 1)
    flat = np.zeros(values.size + ROW_PADDING, kind)
    by_row, by_column = (
        flat[: values.size].reshape(values.shape),
        np.empty(values.shape[::-1], kind),
    )
    parallel_map(
        lambda rows: _digitise(values, table, rows.start, rows.stop, by_row, by_column),
        slices(len(values), _EVENTS_PER_TASK),
    )
    return Binned(flat, by_column, table, n_bins)


@kernel
def _digitise(
    values: Float32s, edges: Float32s, start: int, stop: int, by_row: Array, by_column: Array
) -> None:
    """A binary search, with the steps outermost so that many events' searches overlap."""
    for first in range(start, stop, _EVENTS_IN_CACHE):
        last = min(first + _EVENTS_IN_CACHE, stop)
        for j in range(values.shape[1]):
            x, bins, column_edges = values[first:last, j], by_column[j, first:last], edges[j]
            bins[:] = 0
            step = uint64(len(column_edges) // 2)
            while step:
                for i in range(len(x)):
                    twice = uint64(2) * bins[i]
                    bins[i] = twice + (x[i] >= column_edges[(twice + uint64(1)) * step - uint64(1)])
                step >>= uint64(1)
            for i in range(len(x)):
                by_row[uint64(first + i), j] = bins[i]
