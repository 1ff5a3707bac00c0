"""From columns to a row-major table."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from pytmva._arrays import Array, Float32s
from pytmva._threads import parallel_map, slices

_TILE_VALUES = 2**17
_FEW_COLUMNS = 8  # numpy is slow along shorter rows


def fill_rows(table: Float32s, columns: Sequence[Array]) -> bool:
    """Write columns into a row-major table, and return whether all their values are finite.

    Going tile by tile keeps the strided writes within the cache.
    """

    def fill(rows: slice) -> bool:
        tile = table[rows]
        with np.errstate(over="ignore"):  # too large for float32 is infinite, as in TMVA
            for place, part in parts:
                tile[:, place] = part[rows]
        return bool(np.isfinite(tile).all())

    if not columns:
        return True
    whole = _rows_behind(columns)
    parts = list(enumerate(columns)) if whole is None else [(slice(None), whole)]
    return all(parallel_map(fill, slices(len(table), max(_TILE_VALUES // len(columns), 1024))))


def _rows_behind(columns: Sequence[Array]) -> Array | None:
    """If these are neighbours in a row-major array, as in `zip(names, X.T)`, return that."""
    first = columns[0]
    if len(columns) < _FEW_COLUMNS or first.strides[0] < len(columns) * first.itemsize:
        return None
    start, size = first.ctypes.data, first.itemsize
    for index, column in enumerate(columns):
        found = column.ctypes.data, column.dtype, column.strides
        if found != (start + index * size, first.dtype, first.strides):
            return None
    return as_strided(first, (len(first), len(columns)), (*first.strides, size), writeable=False)
