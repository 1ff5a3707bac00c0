"""Cumulative histograms of a node's events: flat arrays with two sums for each bin.

Large nodes fill all variables at once and keep the result, so that of two children only the
smaller needs filling. Small nodes and finely binned variables go one variable at a time, and pay
only for the bins that they touch. Both ways give the same sums.
"""

import numpy as np
from numba import int64, uint64

from pytmva._arrays import Integers
from pytmva._jit import inlined, inner
from pytmva.numerics.intrinsics import pointer_to, prefetch, trailing_zeros
from pytmva.numerics.llvm import CACHE_LINE
from pytmva.numerics.pairs import add_pair, counted_pair, no_pair

DENSE_BINS = 256
DENSE_WIDTH = 2 * DENSE_BINS

_GROUP = 8  # variables whose bin numbers share a word, and whose histograms fit the nearest cache
_ROWS_IN_CACHE = 512
_RUN = 32
_BYTES_IN_CACHE = 2**20
_PAIR_BYTES = 8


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
    # Rows are in order, up or down. Unless they lie far apart, the CPU fetches them in good time.
    extent = abs(int64(rows[-1]) - int64(rows[0])) * (width + _PAIR_BYTES) if len(rows) else 0
    scattered = extent > max(_BYTES_IN_CACHE, CACHE_LINE * len(rows))
    length, ahead = (_RUN, _RUN // max(groups, 1) + 1) if scattered else (_ROWS_IN_CACHE, 0)
    for block in range(0, len(rows), _ROWS_IN_CACHE):
        # While the groups pass over this block of rows, the next is fetched, a few rows at a time.
        end = fetched = min(block + _ROWS_IN_CACHE, len(rows))
        for group in range(groups):
            low = start + (stop - start) * group // groups
            size = start + (stop - start) * (group + 1) // groups - low
            target, source = histograms[low], by_row[low:]
            for first in range(block, end, length):
                for row in rows[fetched : fetched + ahead]:
                    prefetch(pairs, 2 * row)
                    for offset in range(start, stop - 1, CACHE_LINE):
                        prefetch(by_row, row * width + offset)
                    prefetch(by_row, row * width + stop - 1)
                fetched += ahead
                run = rows[first : first + length]
                if size == _GROUP:  # the usual sizes get loops of their own, free of tests
                    _fill_group(target, _GROUP, source, width, run, pairs, bits)
                elif size == _GROUP - 1:
                    _fill_group(target, _GROUP - 1, source, width, run, pairs, bits)
                else:
                    _fill_group(target, size, source, width, run, pairs, bits)


@inlined
def _fill_group(
    histograms: Integers,
    size: int,
    by_row: Integers,
    width: int,
    rows: Integers,
    pairs: Integers,
    bits: int,
) -> None:
    for i in range(len(rows)):
        row = uint64(rows[i])
        word = pointer_to(by_row.ctypes.data + row * uint64(width), np.uint64)[0]
        pair = counted_pair(pairs, uint64(2) * row, bits)
        for k in range(_GROUP):
            if k == size:
                break
            number = (word >> uint64(8 * k)) & uint64(0xFF)
            add_pair(histograms, uint64(k * DENSE_WIDTH) + uint64(2) * number, pair)


@inner
def cumulate(histogram: Integers) -> None:
    total = no_pair()
    for i in range(uint64(len(histogram) // 2)):
        total = add_pair(histogram, uint64(2) * i, total)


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
        add_pair(histogram, uint64(2) * number, counted_pair(pairs, uint64(2) * row, bits))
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
