"""Any number of packed values in a few arrays, from which compiled code takes one by its number.

A tuple of them would be compiled anew for each length, and unpacked whole at every call.
"""
# mypy: disable-error-code="untyped-decorator"

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from pytmva._arrays import Array, Integers, aligned_zeros
from pytmva.numerics.llvm import CACHE_LINE, INDEX, offset


class Shelf(NamedTuple):
    """Values of one numba type: nested tuples of C-ordered arrays, numbers and None."""

    example: Any
    words: Integers
    """For each value, its numbers, and its arrays' places in `room` with their shapes."""
    room: Array


def shelved(values: Sequence[Any]) -> tuple[tuple[Shelf, ...], Integers]:
    """Return a shelf for each type among the values, and each value's shelf and row."""
    groups: dict[Any, list[Any]] = {}
    places = []
    for value in values:
        group = groups.setdefault(kind := numba.typeof(value), [])
        places.append((list(groups).index(kind), len(group)))
        group.append(value)
    return tuple(map(_shelf, groups.values())), np.array(places, np.int64)


def _shelf(values: list[Any]) -> Shelf:
    arrays: dict[int, Array] = {}
    size = 0

    def words_of(value: Any) -> Iterator[int]:
        nonlocal size
        if isinstance(value, tuple):
            for item in value:
                yield from words_of(item)
        elif isinstance(value, np.ndarray):
            arrays[size] = value
            yield from (size, *value.shape)
            size += (value.nbytes // CACHE_LINE + 1) * CACHE_LINE
        elif isinstance(value, float | np.floating):
            yield int(np.float64(value).view(np.int64))
        elif value is not None:
            yield int(value)

    words = np.array([list(words_of(value)) for value in values], np.int64)
    room = aligned_zeros((size,), np.uint8)
    for start, array in arrays.items():
        room[start : start + array.nbytes] = np.frombuffer(array.tobytes(), np.uint8)
    return Shelf(values[0], words, room)


@intrinsic
def taken(_: Any, example: Any, words: Any, room: Any) -> Any:
    """Return the value that a row of a shelf's `words` describes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        row = context.make_array(words)(context, builder, values[1]).data
        start = context.make_array(room)(context, builder, values[2]).data
        places = iter(range(2**31))

        def word() -> Any:
            return builder.load(offset(builder, row, next(places)))

        def build(kind: Any) -> Any:
            if isinstance(kind, types.BaseTuple):
                return context.make_tuple(builder, kind, [build(item) for item in kind])
            if isinstance(kind, types.Array):
                return array_of(kind)
            if isinstance(kind, types.Float):
                double = builder.bitcast(word(), context.get_value_type(types.float64))
                return context.cast(builder, double, types.float64, kind)
            if isinstance(kind, types.NoneType):
                return context.get_dummy_value()
            return context.cast(builder, word(), types.int64, kind)

        def array_of(kind: Any) -> Any:
            array = context.make_array(kind)(context, builder)
            data = builder.bitcast(offset(builder, start, word()), array.data.type)
            shape = [word() for _ in range(kind.ndim)]
            strides = [INDEX(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
            for length in reversed(shape[1:]):
                strides.insert(0, builder.mul(strides[0], length))
            populate_array(array, data, shape, strides, strides[-1], meminfo=None)
            return array._getvalue()

        return build(example)

    return example(example, words, room), generate
