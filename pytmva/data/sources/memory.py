"""Events that are already in memory: dicts of arrays, structured arrays, awkward and pandas."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sized
from contextlib import nullcontext
from typing import Any

import awkward as ak
import numpy as np

from pytmva.data.sources.combined import Single
from pytmva.data.sources.source import Source
from pytmva.data.sources.tree import Columns, Tree
from pytmva.errors import DataError


def is_table(events: Any) -> bool:
    return bool(column_names(events))


def column_names(table: Any) -> list[Any]:
    """Return the names of a table's or record's parts; none for anything else."""
    if isinstance(table, np.ndarray):
        return list(table.dtype.names or ())
    if isinstance(table, Mapping) or _is_pandas(table, "DataFrame"):
        return list(table.keys())
    return table.fields if isinstance(table, ak.Array) else []


def from_table(table: Any, name: str = "") -> Source:
    tree = _MemoryTree(table, name or f"the given {type(table).__name__}")
    return Single(tree.name, lambda: nullcontext(tree), known_length=tree.length)


class _MemoryTree(Tree):
    def __init__(self, table: Any, name: str) -> None:
        self.name = name
        self._columns = dict(_flattened(table))
        # Kept alive, so that no other object takes their ids.
        self._parts = list(table.values()) if isinstance(table, Mapping) else [table]
        self.identity = frozenset(map(id, self._parts))

        lengths: dict[int, str] = {}
        for column, array in self._columns.items():
            is_scalar = isinstance(array, str) or getattr(array, "ndim", None) == 0
            if is_scalar or not isinstance(array, Sized):
                raise DataError(f"{column!r} in {name} is not an array with a value per entry.")
            lengths.setdefault(len(array), column)
        if len(lengths) > 1:
            found = ", ".join(f"{column!r} has {length}" for length, column in lengths.items())
            raise DataError(f"The arrays of {name} differ in length: {found}.")
        (self.length,) = lengths

    def names(self) -> Iterable[str]:
        return self._columns

    def runs(self, name: str, step: int, room: int) -> Iterator[Any]:
        if name not in self._columns:
            raise self.missing(name)
        try:
            array = _as_array(self._columns[name])
        except (RuntimeError, TypeError, ValueError) as error:
            raise DataError(
                f"Branch {name!r} of {self.name} does not hold numbers of 64 bits or fewer."
            ) from error
        for start in range(0, self.length, step):
            yield self.as_column(name, array[start : start + step])


def _members(table: Any) -> Columns:
    names = column_names(table)
    for name, count in Counter(names).items():
        if count > 1:
            raise DataError(f"The given table has {count} columns called {name!r}.")
    return {str(name): table[name] for name in names}


def _flattened(table: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, member in _members(table).items():
        if is_table(member):
            yield from _flattened(member, f"{prefix}{name}.")
        else:
            yield prefix + name, member


def _as_array(column: Any) -> Any:
    if _is_pandas(column, "Series"):
        has_gaps = column.dtype.kind in "biuf" and column.hasnans
        column = column.to_numpy(np.float64, na_value=np.nan) if has_gaps else column.to_numpy()
    if isinstance(column, list | tuple) or getattr(column, "dtype", None) == np.object_:
        return ak.from_iter(column)
    return column if isinstance(column, ak.Array) else np.asanyarray(column)


def _is_pandas(value: Any, kind: str) -> bool:
    return isinstance(value, getattr(sys.modules.get("pandas"), kind, ()))
