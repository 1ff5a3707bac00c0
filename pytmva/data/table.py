"""All the selected rows in one table, which grows and is reordered without being copied."""

import math
from collections.abc import Sequence

import numpy as np

from pytmva._arrays import Array, Integers
from pytmva._memory import memory_limit
from pytmva._threads import parallel_map
from pytmva.data.sample import Sample
from pytmva.data.shuffling import move_rows


class Table:
    def __init__(self, variables: int, targets: int, spectators: int) -> None:
        self.values = np.empty((0, variables), np.float32)
        self.targets = np.empty((0, targets), np.float32)
        self.weights = np.empty(0, np.float32)
        self.entries: Integers = np.empty(0, np.uint32)
        self.spectators: list[Array] = [np.empty(0, np.uint8) for _ in range(spectators)]

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def row_bytes(self) -> int:
        columns = self.values, self.targets, self.weights, self.entries, *self.spectators
        return sum(column.itemsize * math.prod(column.shape[1:]) for column in columns)

    def reserve(self, count: int) -> None:
        """Make room in an empty table. numpy asks for huge pages, but not when an array grows."""
        if count * self.row_bytes <= memory_limit():
            self.values = np.empty((count, self.values.shape[1]), np.float32)

    def grow(self, entries: Integers, spectators: Sequence[Array]) -> slice:
        """Add rows, and return where their values, targets and weights are to be written."""
        rows = slice(len(self), len(self) + len(entries))
        _resize(self.values, max(rows.stop, len(self.values)))
        for array in (self.targets, self.weights):
            _resize(array, rows.stop)
        self.entries = _appended(self.entries, entries)
        self.spectators = list(map(_appended, self.spectators, spectators))
        return rows

    def rearranged(self, places: Integers, classes: Integers, kept: int) -> Sample:
        """Move row i to `places[i]`, and keep the first rows. This uses up `classes`."""
        arrays = [self.values, self.targets, self.weights, classes, self.entries, *self.spectators]

        def move(array: Array) -> None:
            if array.ndim == 1:
                array[places] = array.copy()
            elif array.size:
                move_rows(array, places.copy())

        parallel_map(move, arrays)
        for array in arrays:
            _resize(array, kept)
        spectators = tuple(self.spectators)
        return Sample(self.values, self.weights, classes, self.entries, self.targets, spectators)


def _resize(array: Array, rows: int) -> None:
    """Resize by realloc, which remaps a large array's pages. No view of the array may be in use."""
    array.resize((rows, *array.shape[1:]), refcheck=False)


def _appended(column: Array, more: Array) -> Array:
    """Extend a column, widening its type if the new values need that."""
    more = more.view(np.uint8) if more.dtype == bool else more
    kind = np.result_type(column, more) if len(column) else more.dtype
    if kind.kind == "f" and column.dtype.kind in "iu" and more.dtype.kind in "iu":
        # numpy joins int64 and uint64 as floats, which would round event numbers.
        if min(column.min(initial=0), more.min(initial=0)) >= 0:
            kind = np.dtype(np.uint64)
        elif max(column.max(initial=0), more.max(initial=0)) <= np.iinfo(np.int64).max:
            kind = np.dtype(np.int64)
    column = column.astype(kind, copy=False)
    start = len(column)
    _resize(column, start + len(more))
    column[start:] = more
    return column
