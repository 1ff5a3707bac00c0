"""Reading a table of events, float32 or float64 and of any layout, as float32."""
# mypy: disable-error-code="untyped-decorator"

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types, uint64
from numba.extending import intrinsic

from pytmva._arrays import Array, Float32s, Float64s
from pytmva._jit import compiled_for, inlined, inner, kernel
from pytmva.numerics.dense import BLOCK
from pytmva.numerics.intrinsics import pointer_to, prefetch
from pytmva.numerics.llvm import CACHE_LINE, INDEX, inline, load_floats, offset, shuffle, store
from pytmva.numerics.panels import HALF, transposed

READABLE = np.dtype(np.float32), np.dtype(np.float64)
SCORES = np.empty((0, 0))
"""An example of a kernel's output."""

_STRIP = 512  # events: memory is slow to serve shorter runs of a column
_STREAMS, _STREAM_BYTES = 4, 8192
_ANY_TABLE = {dtype: np.broadcast_to(dtype.type(0), (2, 2)) for dtype in READABLE}
"""numba types these as read-only and of any layout, so code for them takes every table."""


class ForTables(dict[Any, Callable[..., Any]]):
    """The entry points of a kernel `(packed, values, ...)` by the dtype of `values`, any table.

    All layouts share one compilation, and a call skips numba's search for it, which can outweigh
    the work. So the other arguments must have exactly the types of the examples that are given.
    """

    def __init__(self, function: Any, packed: Any, *others: Any) -> None:
        self._function, self._packed, self._others = function, packed, others

    def __missing__(self, dtype: Any) -> Callable[..., Any]:
        if dtype not in READABLE:
            entry = self[READABLE[0]]
            return lambda packed, values, *others: entry(packed, narrowed(values), *others)
        self[dtype] = compiled_for(self._function, self._packed, _ANY_TABLE[dtype], *self._others)
        return self[dtype]


def as_rows(values: Array) -> tuple[Float32s, bool]:
    """Return the values as C-ordered float32, and whether any is NaN."""
    if values.dtype == np.float32 and values.flags.carray:
        return values, _has_nan(values.reshape(-1))
    rows = np.empty(values.shape, np.float32)
    return rows, _READ_ROWS[values.dtype](None, values, rows)


@np.errstate(over="ignore")  # too large for float32 is infinite, as in TMVA
def narrowed(values: Array) -> Float32s:
    return values.astype(np.float32)


def blank_missing(values: Array, out: Float64s) -> None:
    """Give NaN to the events that have a NaN."""
    _blank_rows(as_rows(values)[0], out)


@kernel
def _blank_rows(values: Float32s, out: Float64s) -> None:
    for i in range(len(values)):
        if _has_nan(values[i]):
            out[i] = math.nan


@kernel
def _has_nan(values: Array) -> bool:
    found = False
    for j in range(len(values)):
        found |= values[j] != values[j]
    return found


@kernel
def nan_in_columns(_: None, values: Array) -> bool:
    """The items of a column must lie side by side. Memory serves several at the same time."""
    (count, width), across, found = values.shape, values.strides[1], False
    for j in range(0, width, _STREAMS):
        first = _address(values) + j * across
        for i in range(count):
            for stream in range(_STREAMS):
                value = _items_at(values, first + min(stream, width - 1 - j) * across)[i]
                found |= value != value
    return found


@inner
def read_block(values: Array, block: Float32s) -> bool:
    """Like `fill_block`, but also quick for a table that lies column by column, or is narrow."""
    (count, width), (down, across), size = values.shape, values.strides, values.itemsize
    start, missing = _address(values), False
    if count >= BLOCK and down == size:
        for j in range(width):
            _prefetch(start + j * across + BLOCK * size, BLOCK * size)
            missing |= _deal(values, start + j * across, block[j * BLOCK :], 1)
        return missing
    if count >= BLOCK and across == size and down == width * size and width <= 3:
        _prefetch_beyond(start, BLOCK * down)
        return _deal(values, start, block, 2) if width == 2 else _deal(values, start, block, 3)
    return fill_block(values, block)


@inlined
def fill_block(values: Array, block: Float32s) -> bool:
    """Transpose the first events into a block, whose rows must number a multiple of `HALF`.

    Return whether they may have a NaN.
    """
    (count, width), (down, across), size = values.shape, values.strides, values.itemsize
    start, done, missing = _address(values), 0, False
    if across == size and down >= width * size:
        spare = (-width % HALF + width - 1) // width  # rows that a tile may read into
        done = min(max(count - spare, 0) // HALF * HALF, BLOCK)
    for line in range(0, done, 2 * HALF):  # each cache line of the block is filled at one go
        ahead = start + (line + 2 * HALF) * down
        for j in range(0, width, HALF):
            for event in range(line, min(line + 2 * HALF, done), HALF):
                _prefetch_beyond(ahead, HALF * HALF * size)
                first, ahead = start + event * down + j * size, ahead + HALF * HALF * size
                missing |= _transpose(values, first, down, block, j * BLOCK + event, BLOCK)
    for event in range(done, min(count, BLOCK)):
        for j in range(width):
            value = block[uint64(j * BLOCK + event)] = values[uint64(event), uint64(j)]
            missing |= value != value
    return missing


@kernel
def _read_rows(_: None, values: Array, rows: Float32s) -> bool:
    (count, width), (down, across), size = values.shape, values.strides, values.itemsize
    start, missing = _address(values), False
    if across == size and down == width * size:
        return _copy(values, start, rows.size, rows.reshape(-1))
    if down == size and min(count, width) >= HALF:
        for strip in range(0, count, _STRIP):
            for left in range(0, width, HALF):
                j = min(left, width - HALF)  # the last tiles overlap their neighbours
                later, column = divmod(left + 2 * HALF, width)
                ahead = start + column * across + later * _STRIP * size
                for top in range(strip, min(strip + _STRIP, count), HALF):
                    i, lane = min(top, count - HALF), top // HALF % HALF
                    _prefetch(ahead + lane * across + (top - lane * HALF) * size, BLOCK * size)
                    first = start + j * across + i * size
                    missing |= _transpose(values, first, across, rows, i * width + j, width)
    elif across == size and width >= HALF:
        for i in range(count):
            missing |= _copy(values, start + i * down, width, rows[i])
    else:
        for j in range(width):
            for i in range(count):
                rows[uint64(i), uint64(j)] = values[uint64(i), uint64(j)]
        missing = _has_nan(rows.reshape(-1))
    return missing


_READ_ROWS = ForTables(_read_rows, None, np.empty((0, 0), np.float32))


@inlined
def _address(values: Array) -> Any:
    return np.int64(values.ctypes.data)  # signed, as strides are


@inner
def _copy(table: Array, address: int, count: int, target: Float32s) -> bool:
    """Copy items of `table` that lie side by side. Return whether any is NaN."""
    source, missing = _items_at(table, address), False
    for i in range(count):
        value = target[i] = np.float32(source[i])
        missing |= value != value
    return missing


@inlined
def _prefetch(address: int, size: int) -> None:
    for line in range(0, size, CACHE_LINE):
        prefetch(pointer_to(address, np.uint8), line)


@inlined
def _prefetch_beyond(address: int, size: int) -> None:
    """Called for each part of a stretch of memory in turn, this fetches all of the next stretch.

    It does so at several places at once, which memory serves faster than a single stream.
    """
    stretch = _STREAMS * _STREAM_BYTES
    within = address & (stretch - 1)
    first = address - within + stretch + within // _STREAMS
    for stream in range(_STREAMS):
        _prefetch(first + stream * _STREAM_BYTES, size // _STREAMS)


@intrinsic
def _items_at(_: Any, table: Any, address: Any) -> Any:
    def emit(builder: Any, table: Any, address: Any) -> Any:
        return builder.inttoptr(address, table.type)

    return inline(types.CPointer(table.dtype), (table, types.int64), emit)


@intrinsic(prefer_literal=True)
def _deal(_: Any, table: Any, at: Any, block: Any, width: Any) -> Any:
    """Fill a block from rows at an address that are too short for tiles. Tell if one is NaN."""
    count = width.literal_value

    def emit(builder: Any, table: Any, at: Any, block: Any, _: Any) -> Any:
        columns, start = [], builder.inttoptr(at, table.type)
        for event in range(0, BLOCK, HALF):
            items = load_floats(builder, HALF * count, start, event * count)
            for j in range(count):
                columns.append(shuffle(builder, items, items, range(j, HALF * count, count)))
                store(builder, columns[-1], block, j * BLOCK + event)
        return _any_nan(builder, columns)

    return inline(types.boolean, (table, types.int64, block, width), emit)


@intrinsic
def _transpose(_: Any, table: Any, at: Any, apart: Any, target: Any, place: Any, step: Any) -> Any:
    """Transpose a tile whose runs start at an address, bytes `apart`. Tell if it has a NaN."""

    def emit(builder: Any, table: Any, at: Any, apart: Any, target: Any, *rest: Any) -> Any:
        place, step = rest
        starts = [builder.add(at, builder.mul(INDEX(i), apart)) for i in range(HALF)]
        runs = [load_floats(builder, HALF, builder.inttoptr(start, table.type)) for start in starts]
        for i, column in enumerate(transposed(builder, runs)):
            store(builder, column, offset(builder, target, place), builder.mul(INDEX(i), step))
        return _any_nan(builder, runs)

    index = types.int64
    return inline(types.boolean, (table, index, index, target, index, index), emit)


def _any_nan(builder: Any, vectors: list[Any]) -> Any:
    pairs = zip(vectors[::2], vectors[1::2], strict=True)
    lanes = reduce(builder.or_, [builder.fcmp_unordered("uno", *pair) for pair in pairs])
    bits = builder.bitcast(lanes, ir.IntType(HALF))
    return builder.icmp_unsigned("!=", bits, bits.type(0))
