"""Reordering in place, arranged so that the waits for memory overlap."""

import numpy as np

from pytmva._arrays import Float32s, Float64s, Integers
from pytmva._jit import kernel
from pytmva._threads import slices
from pytmva.numerics.intrinsics import prefetch

_DRAWS_AT_ONCE = 2**14
_ROWS_IN_FLIGHT = 32
_FLOATS_IN_CACHE_LINE = 16


def shuffle(items: Integers, random: np.random.Generator) -> None:
    """Do what `random.shuffle` does, several times faster."""
    for part in slices(len(items), _DRAWS_AT_ONCE):
        _swap_with_earlier(items, part.start, random.random(part.stop - part.start))


def move_rows(table: Float32s, places: Integers) -> None:
    """Move row i to row `places[i]`. This uses up `places`."""
    _move_rows(table, places, np.empty(_ROWS_IN_FLIGHT, np.uint64))


@kernel
def _swap_with_earlier(items: Integers, start: int, uniform: Float64s) -> None:
    """Steps of the Fisher-Yates shuffle."""
    for step in range(len(uniform)):
        here = np.uint64(start + step)
        there = np.uint64(np.int64(uniform[step] * (start + step + 1)))
        items[here], items[there] = items[there], items[here]


@kernel
def _move_rows(table: Float32s, places: Integers, pending: Integers) -> None:
    """Follow many cycles of the permutation at once. Each swap brings one row home."""
    width = table.shape[1]
    count = unseen = 0
    while count or unseen < len(places):
        while count < len(pending) and unseen < len(places):
            pending[count] = unseen
            count += int(places[unseen] != unseen)
            unseen += 1
        turns, count = count, 0
        for turn in range(turns):
            row = pending[turn]
            place = np.uint64(places[row])
            onward = np.uint64(places[place])
            places[row], places[place] = onward, place
            prefetch(places, onward)
            for column in range(0, width + _FLOATS_IN_CACHE_LINE - 1, _FLOATS_IN_CACHE_LINE):
                prefetch(table, onward * np.uint64(width) + np.uint64(min(column, width - 1)))
            ours, theirs = table[row], table[place]
            for column in range(width):
                ours[column], theirs[column] = theirs[column], ours[column]
            pending[count] = row
            count += int(onward != row)
