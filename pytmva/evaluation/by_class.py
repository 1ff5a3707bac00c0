"""Results with an item for each class or target."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from pytmva._arrays import Array, Bools
from pytmva.evaluation.given import name_among

T = TypeVar("T")


class ByClass(NamedTuple, Generic[T]):
    signal: T
    background: T


class ByName(Sequence[T]):
    """An item for each class or each target, to be looked up by name or by number."""

    def __init__(self, names: Sequence[str], items: Iterable[T]) -> None:
        self.names, self._items = tuple(names), tuple(items)

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            key = self.names.index(name_among(self.names, key, "class or target"))
        return self._items[key]

    def __repr__(self) -> str:
        return repr(dict(zip(self.names, self._items, strict=True)))


def by_class(function: Callable[..., T], is_signal: Bools, *columns: Array) -> ByClass[T]:
    """Call a function with the signal rows of some columns, and then with the background rows."""
    return ByClass(*(function(*(c[rows] for c in columns)) for rows in (is_signal, ~is_signal)))
