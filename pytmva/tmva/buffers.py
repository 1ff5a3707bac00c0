"""The one-value buffers through which an event loop passes variables to a Reader."""

import numbers
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from pytmva._arrays import Array, Float32s, Float64s, Integers
from pytmva._jit import compiled_for, kernel
from pytmva.errors import DataError
from pytmva.model import Model
from pytmva.numerics.intrinsics import pointer_to
from pytmva.packed import PackedModel, evaluate_into
from pytmva.predictors.switch import choose_part, compilable, read_spectator


class Buffers:
    """The user's buffers, read by address so that a call costs the same for any number of them."""

    def __init__(self) -> None:
        self._cells: list[Array] = []  # holding a view keeps its memory from moving
        self._copied: list[tuple[Array, Any, int]] = []
        self._places = _places([])
        self.spectators: dict[str, Any] = {}
        """By expression, what `as_items` gave."""

    def __len__(self) -> int:
        return len(self._cells)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Buffers, ()  # a copy of a buffer would not see what the user's loop fills in

    def add(self, items: Any, index: int = 0) -> None:
        """Bind the next variable to `items[index]`, where `items` comes from `as_items`."""
        if isinstance(items, np.ndarray) and items.dtype in (np.float32, np.float64):
            self._cells.append(items[index : index + 1])
        else:
            self._cells.append(np.zeros(1))
            self._copied.append((self._cells[-1], items, index))

    def values(self) -> Float32s:
        self._refresh()
        x = np.empty(len(self), np.float32)
        if len(self._places) != len(self):
            self._places = _places(self._cells)
        _gather(self._places, x)
        return x

    def spectator_values(self, model: Model) -> dict[str, Array]:
        """Return a live column of one row for each spectator that the model needs, if possible."""
        columns = {}
        for spectator in model.needed_spectators:
            items = self.spectators.get(spectator.expression, self.spectators.get(spectator.label))
            if items is None:
                raise DataError(
                    f"{model.title} chooses a category or fold by the spectator "
                    f"'{spectator.expression}'. Declare it with AddSpectator."
                )
            columns[spectator.label] = np.asarray(items[:1])
        return columns

    def scorer(self, model: Model, out: Float64s, given: Float32s | None) -> Callable[[], float]:
        """Return a function that fills `out` and returns its first item, for the values that the
        buffers have at each call, or else `given` has. It serves one thread at a time.
        """
        if given is not None:
            places = _places([given[j : j + 1] for j in range(len(given))])
        elif len(self) == len(model.variables):
            places = _places(self._cells)
        else:
            raise DataError(
                "This call needs a buffer for each variable: call AddVariable before BookMVA, and "
                "again on a copy of a Reader. Or pass the values, as in EvaluateMVA(values, tag)."
            )
        first: list[Callable[[], object]] = (
            [self._refresh] if self._copied and given is None else []
        )
        x = np.empty(len(places) + bool(model.switch), np.float32)
        if model.switch:
            shape = 1, len(model.spectators)
            reals, wholes = np.empty(shape), np.empty(shape, np.int64)
            first.append(self._spectator_reader(model, model.switch.needed, reals, wholes))
            score = _bound(_score_chosen, model.for_numba(), places, x, out, reals[0], wholes[0])
        else:
            score = _bound(_score, model.for_numba(), places, x, out)

        def prepare_and_score() -> float:
            for step in first:
                step()
            return score()

        return prepare_and_score if first else score

    def _spectator_reader(
        self, model: Model, numbers: Sequence[int], reals: Float64s, wholes: Integers
    ) -> Callable[[], object]:
        columns = self.spectator_values(model).values()
        reads = [
            _bound(read_spectator, column, number, reals, wholes)
            for number, column in zip(numbers, columns, strict=True)
            if column.base is not None and column.dtype.isnative and column.dtype != np.float16
        ]

        def read_anew() -> None:  # such as a list, whose item may even change its type
            for number, column in zip(numbers, self.spectator_values(model).values(), strict=True):
                read_spectator(compilable(column), number, reals, wholes)

        if len(reads) < len(numbers):
            return read_anew
        return reads[0] if len(reads) == 1 else lambda: [read() for read in reads]

    def _refresh(self) -> None:
        for cell, items, index in self._copied:
            cell[0] = items[index]


def _places(cells: Sequence[Array]) -> Array:
    return np.array([(cell.ctypes.data, cell.itemsize) for cell in cells], np.uintp).reshape(-1, 2)


def _bound(function: Any, *arguments: Any) -> Callable[[], Any]:
    return partial(compiled_for(function, *arguments), *arguments)


def as_items(expression: str, buffer: Any) -> Any:
    """Return a live, flat view of a numeric buffer. A list serves as it is."""
    if isinstance(buffer, list) and buffer and all(isinstance(x, numbers.Real) for x in buffer):
        return buffer
    try:
        view = memoryview(buffer)
    except (TypeError, ValueError):
        view = memoryview(b"")
    items = np.asarray(view)
    flattens_in_place = items.ndim <= 1 or items.flags.c_contiguous
    immutable = isinstance(buffer, np.generic | bytes)
    if immutable or not (items.size and items.dtype.kind in "biuf" and flattens_in_place):
        raise DataError(
            f"'{expression}' needs a buffer of numbers that your loop can refill, such as "
            f"array('f', [0]) or numpy.zeros(1), not {buffer!r}."
        )
    return items.reshape(-1)


@kernel
def _gather(places: Array, x: Float32s) -> None:
    for j in range(len(places)):
        if places[j, 1] == 4:
            x[j] = pointer_to(places[j, 0], np.float32)[0]
        else:
            x[j] = pointer_to(places[j, 0], np.float64)[0]


@kernel
def _score(model: PackedModel, places: Array, x: Float32s, out: Float64s) -> float:
    _gather(places, x)
    evaluate_into(model, x, out)
    return out[0]


@kernel
def _score_chosen(
    model: PackedModel, places: Array, x: Float32s, out: Float64s, reals: Float64s, wholes: Integers
) -> float:
    _gather(places, x)
    part = choose_part(model.switch, x, reals, wholes)
    x[-1] = part if part >= 0 else np.nan
    evaluate_into(model, x, out)
    return out[0]
