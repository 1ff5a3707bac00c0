"""One opened tree, and the form that its branches take in a chunk."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import awkward as ak
import numpy as np

from pytmva.errors import DataError, suggest

Columns: TypeAlias = dict[str, Any]


class MissingBranchError(DataError):
    branch: str


class Tree(ABC):
    name: str
    identity: Hashable
    """Equal for two trees that hold the same entries, however they were reached."""
    length: int
    version = ""
    """Of a stored tree: it differs once its file has been changed or replaced."""

    @abstractmethod
    def names(self) -> Iterable[str]:
        """Return the names of the branches, as formulas spell them."""

    @abstractmethod
    def runs(self, name: str, step: int, room: int) -> Iterator[Any]:
        """Yield a whole branch, in runs of about `step` entries that suit how it is stored.

        It is worth some time to hold no more than `room` bytes.
        """

    def aliases(self) -> Mapping[str, str]:
        return {}

    def missing(self, name: str) -> MissingBranchError:
        nearest = suggest(name, [*self.names(), *self.aliases()])
        error = MissingBranchError(f"There is no branch {name!r} in {self.name}.{nearest}")
        error.branch = name
        return error

    def is_object(self, name: str, members: Iterable[str]) -> DataError:
        names = ", ".join(f"{name}.{member.removeprefix(f'{name}.')}" for member in members)
        return DataError(f"Branch {name!r} of {self.name} is an object. Use one of {names}.")

    def as_column(self, name: str, array: Any) -> Any:
        """Return numbers as `Chunk.columns` holds them. Masked values become NaN."""
        if isinstance(array, np.ndarray) and array.dtype.kind in "biuf":
            if np.ma.isMaskedArray(array):
                return np.ma.filled(array.astype(np.float64), np.nan)
            narrow = array.dtype.kind == "f" and array.dtype.itemsize < 4
            return np.asarray(array, np.float32 if narrow else array.dtype.newbyteorder("="))

        array = ak.Array(array)
        if array.fields:
            raise self.is_object(name, array.fields)
        kind, jagged, masked = array.type.content, False, False
        while hasattr(kind, "content") and not kind.parameter("__array__"):
            jagged |= isinstance(kind, ak.types.ListType)
            masked |= isinstance(kind, ak.types.OptionType)
            kind = kind.content
        if isinstance(kind, ak.types.UnknownType):  # every list is empty
            array = ak.values_astype(array, np.float64, including_unknown=True)
        elif not str(kind).startswith(("bool", "int", "uint", "float")):
            what = "text" if kind.parameter("__array__") else f"values of type {kind}"
            raise DataError(f"Branch {name!r} of {self.name} holds {what}, not numbers.")
        if masked:
            for axis in range(array.ndim - 1):
                array = ak.fill_none(array, [], axis=axis) if jagged else array
            array = ak.fill_none(array, np.nan, axis=-1)
        return array if jagged else self.as_column(name, ak.to_numpy(array))


class Stream:
    """Hands out columns in the lengths asked for, whatever lengths they arrive in."""

    def __init__(self, runs: Iterator[Columns]) -> None:
        self._runs = runs
        self._rest: Columns = {}

    def ready(self) -> int:
        """Return how many entries can be taken without joining runs; 0 only at the end."""
        self._rest = self._rest or next(self._runs, {})
        return len(next(iter(self._rest.values()), ()))

    def take(self, count: int) -> Columns:
        """Return the next `count` entries, or raise EOFError."""
        parts = []
        while count:
            length = self.ready()
            if not length:
                raise EOFError
            run, self._rest = self._rest, {}
            if length > count:
                self._rest = {name: column[count:] for name, column in run.items()}
                run = {name: column[:count] for name, column in run.items()}
            parts.append(run)
            count -= min(length, count)
        if len(parts) == 1:
            return parts[0]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
