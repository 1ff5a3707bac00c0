"""The values of some formulas as a table with one row for each entry."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pytmva._arrays import Array, Float32s
from pytmva._threads import parallel_map, slices
from pytmva.data.formula import Formula
from pytmva.data.instances import per_entry
from pytmva.data.sources import open_source
from pytmva.errors import DataError

_TILE_VALUES = 2**17


def read_values(events: Any, expressions: Sequence[str]) -> Iterator[Float32s]:
    """Yield blocks of shape (entries, expressions), with NaN where an element is missing."""
    formulas = [Formula(expression) for expression in expressions]
    source = open_source(events)
    for chunk, _ in source.read(formulas):
        columns = []
        for formula in formulas:
            found = formula.instances(chunk)
            if found.loops:
                raise DataError(
                    f"{formula.text!r} has several values in an entry of {source.name}, where one "
                    "is needed. Index the array, or give a table with a row for each element."
                )
            columns.append(per_entry(found))
        block = np.empty((chunk.length, len(columns)), np.float32)
        fill_rows(block, columns)
        yield block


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
