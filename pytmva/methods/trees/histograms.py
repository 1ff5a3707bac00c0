"""Cumulative histograms of a node's events: flat arrays with two sums for each bin.

Large nodes fill all variables at once and keep the result, so that of two children only the
smaller needs filling. Small nodes and finely binned variables go one variable at a time, and pay
only for the bins that they touch. Both ways give the same sums.
"""

import numpy as np
from numba import int64, uint64

from pytmva._arrays import Integers
from pytmva._jit import inner
from pytmva.methods.trees.sums import with_count
from pytmva.numerics.intrinsics import add_pair, pointer_to, prefetch, trailing_zeros

DENSE_BINS = 256
DENSE_WIDTH = 2 * DENSE_BINS

_GROUP = 8  # variables whose bin numbers share a word, and whose histograms fit the nearest cache
_ROWS_IN_CACHE = 1024
_LOOK_AHEAD = 24


@inner
def fill_dense(
    histograms: Integers,
    start: int,
    stop: int,
    by_row: Integers,
    width: int,
    rows: Integers,
    pairs: Integers,
    bits: int,
) -> None:
    """Add rows to the variables from `start` to `stop`. Bin numbers must be single bytes."""
    groups = (stop - start + _GROUP - 1) // _GROUP
    for first in range(0, len(rows), _ROWS_IN_CACHE):
        count = min(_ROWS_IN_CACHE, len(rows) - first)
        for group in range(groups):
            low = start + (stop - start) * group // groups
            size = start + (stop - start) * (group + 1) // groups - low
            target, source = histograms[low], by_row[low:]
            _fill_group(target, size, source, uint64(width), rows[first:], count, pairs, bits)


@inner
def _fill_group(
    histograms: Integers,
    size: int,
    by_row: Integers,
    width: int,
    rows: Integers,
    count: int,
    pairs: Integers,
    bits: int,
) -> None:
    last = uint64(len(rows) - 1)
    for i in range(uint64(count)):
        ahead = uint64(rows[min(i + uint64(_LOOK_AHEAD), last)])
        prefetch(by_row, ahead * width)
        prefetch(pairs, ahead * uint64(2))
        row = uint64(rows[i])
        first, second = int64(pairs[uint64(2) * row]), pairs[uint64(2) * row + uint64(1)]
        second = with_count(second, bits)
        word = pointer_to(by_row.ctypes.data + row * width, np.uint64)[0]
        for k in range(_GROUP):
            if k < size:
                number = (word >> uint64(8 * k)) & uint64(0xFF)
                add_pair(histograms, uint64(k * DENSE_WIDTH) + uint64(2) * number, first, second)


@inner
def cumulate(histogram: Integers) -> None:
    first = second = 0
    for i in range(uint64(len(histogram) // 2)):
        first += histogram[uint64(2) * i]
        second += histogram[uint64(2) * i + uint64(1)]
        histogram[uint64(2) * i], histogram[uint64(2) * i + uint64(1)] = first, second


@inner
def fill_sparse(
    histogram: Integers,
    touched: Integers,
    bins: Integers,
    stride: int,
    rows: Integers,
    pairs: Integers,
    bits: int,
) -> None:
    """Add rows to one variable's histogram, and set a bit in `touched` for each bin in use."""
    for i in range(uint64(len(rows))):
        row = uint64(rows[i])
        number = uint64(bins[row * uint64(stride)])
        second = with_count(pairs[uint64(2) * row + uint64(1)], bits)
        add_pair(histogram, uint64(2) * number, pairs[uint64(2) * row], second)
        touched[number >> uint64(6)] |= uint64(1) << (number & uint64(63))


@inner
def drain_sparse(
    histogram: Integers, touched: Integers, cumulative: Integers, numbers: Integers
) -> int:
    """Move the bins in use to `cumulative` and their numbers to `numbers`; return how many."""
    first = second = 0
    count = uint64(0)
    for index in range(uint64(len(touched))):
        word, touched[index] = touched[index], 0
        while word:
            numbers[count] = number = uint64(64) * index + trailing_zeros(word)
            word &= word - uint64(1)
            source, target = uint64(2) * number, uint64(2) * count
            first += histogram[source]
            second += histogram[source + uint64(1)]
            histogram[source] = histogram[source + uint64(1)] = 0
            cumulative[target], cumulative[target + uint64(1)] = first, second
            count += uint64(1)
    return int64(count)
