"""The one-value buffers through which an event loop passes variables to a Reader."""

import numbers
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pytmva._arrays import Array, Float32s, Float64s
from pytmva._jit import compiled_for, kernel
from pytmva.errors import DataError, PytmvaError
from pytmva.numerics.intrinsics import pointer_to
from pytmva.packed import PackedModel, evaluate_into


class Buffers:
    """The user's buffers, read by address so that a call costs the same for any number of them."""

    def __init__(self) -> None:
        self._cells: list[Array] = []  # holding a view keeps its memory from moving
        self._copied: list[tuple[Array, Any, int]] = []

    def __len__(self) -> int:
        return len(self._cells)

    def __getstate__(self) -> dict[str, Any]:
        if self._cells:
            raise PytmvaError(
                "A Reader with buffers cannot be copied or pickled, since the copy would not see "
                "what your loop fills in. Make a Reader in each process, or pass on the model."
            )
        return vars(self)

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
        _gather(self._places(), x)
        return x

    def scorer(self, model: PackedModel) -> Callable[[], float]:
        """Return a function that scores the buffers' values at the time of each call.

        Like the buffers themselves, it serves one thread at a time.
        """
        arguments = model, self._places(), np.empty(len(self), np.float32), np.empty(1)
        score = partial(compiled_for(_score, *arguments), *arguments)

        def refresh_and_score() -> float:
            self._refresh()
            return score()

        return refresh_and_score if self._copied else score

    def _refresh(self) -> None:
        for cell, items, index in self._copied:
            cell[0] = items[index]

    def _places(self) -> Array:
        places = [(cell.ctypes.data, cell.itemsize) for cell in self._cells]
        return np.array(places, np.uintp).reshape(-1, 2)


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
    for j in range(len(x)):
        if places[j, 1] == 4:
            x[j] = pointer_to(places[j, 0], np.float32)[0]
        else:
            x[j] = pointer_to(places[j, 0], np.float64)[0]


@kernel
def _score(model: PackedModel, places: Array, x: Float32s, out: Float64s) -> float:
    _gather(places, x)
    evaluate_into(model, x, out)
    return out[0]
