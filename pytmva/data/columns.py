"""From columns to a row-major table."""

from collections.abc import Sequence

import numpy as np

from pytmva._arrays import Array, Float32s
from pytmva._threads import parallel_map, slices

_TILE_VALUES = 2**17


def fill_rows(table: Float32s, columns: Sequence[Array]) -> bool:
    """Write columns into a row-major table, and return whether all their values are finite.

    Going tile by tile keeps the strided writes within the cache.
    """

    def fill(rows: slice) -> bool:
        tile = table[rows]
        with np.errstate(over="ignore"):  # too large for float32 is infinite, as in TMVA
            for index, column in enumerate(columns):
                tile[:, index] = column[rows]
        return bool(np.isfinite(tile).all())

    if not columns:
        return True
    return all(parallel_map(fill, slices(len(table), max(_TILE_VALUES // len(columns), 1024))))
