"""Kernels that serve one event and a block of events alike, and so give the same digits for both.

They take `x[variable * lanes + event]` and fill `out[output * lanes + event]`, where `lanes` is 1
or `BLOCK`. Where Python passes the latter in, it is because LLVM would unroll short loops of a
known length into scalar code.
"""
# mypy: disable-error-code="untyped-decorator"

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types, uint64
from numba.core import cgutils
from numba.extending import intrinsic

from pytmva._arrays import Array, Float32s, Float64s
from pytmva._jit import allocating_kernel, inlined, inner
from pytmva.numerics.dense import BLOCK, fill_block
from pytmva.numerics.intrinsics import LANES
from pytmva.numerics.llvm import INDEX, inline, load, offset, spread, store
from pytmva.numerics.panels import HALF

_FEW_EVENTS = 5
_STRIP = 32  # as many doubles as stay in registers


def lanes_for(count: int) -> int:
    """Return the lanes of a kernel whose work on a whole block would be wasted on a few events."""
    return 1 if count < _FEW_EVENTS else BLOCK


@inner
def fill_lanes(values: Float32s, lanes: int, block: Float32s) -> None:
    if lanes > 1:
        fill_block(values, block)
    for j in range(values.shape[1] if lanes == 1 else 0):
        block[j] = values[0, j]


@allocating_kernel
def new_block(rows: int) -> Float32s:
    """Return room that `fill_block` can fill, and that starts on a cache line."""
    room = np.zeros((rows + HALF) * BLOCK + LANES, np.float32)
    return room[-np.int64(room.ctypes.data) % (4 * LANES) // 4 :]


@inner
def store_block(block: Float64s, out: Float64s) -> None:
    """Give the first events of `out` (events, outputs) their values from a block."""
    count, outputs = min(len(out), BLOCK), out.shape[1]
    if outputs == 1:
        column = out.reshape(-1)
        for i in range(count):
            column[i] = block[i]
        return
    for k in range(outputs):
        for i in range(count):
            out[i, k] = block[k * BLOCK + i]


@inlined
def weighted_sums(start: float, weights: Float64s, x: Array, lanes: int, out: Float64s) -> None:
    """Add each event's first variables, weighted and in order, to `start`."""
    if lanes == 1:
        for j in range(len(weights)):
            start += weights[j] * x[j]
        out[0] = start
    else:
        _block_sums(start, weights, len(weights), x, out)


@intrinsic
def _block_sums(_: Any, start: Any, weights: Any, count: Any, x: Any, out: Any) -> Any:
    def emit(builder: Any, start: Any, weights: Any, count: Any, x: Any, out: Any) -> None:
        vector = ir.VectorType(x.type.pointee, _STRIP)
        for first in range(0, BLOCK, _STRIP):
            sums = cgutils.alloca_once_value(builder, spread(builder, start, _STRIP))
            with cgutils.for_range(builder, count) as loop:
                weight = spread(builder, builder.load(offset(builder, weights, loop.index)), _STRIP)
                row = offset(builder, x, builder.mul(loop.index, INDEX(BLOCK)))
                values = builder.fpext(load(builder, vector, row, first), weight.type)
                builder.store(builder.fadd(builder.load(sums), builder.fmul(weight, values)), sums)
            store(builder, builder.load(sums), out, first)

    return inline(types.void, (types.float64, weights, types.int64, x, out), emit)


@inlined
def centre(x: Array, mean: Float64s, lanes: int, deviations: Float64s) -> None:
    for j, middle in enumerate(mean):
        for i in range(uint64(j * lanes), uint64(j * lanes + lanes)):
            deviations[i] = x[i] - middle
