"""Kernels that serve one event and a block of events alike, and so give the same digits for both.

They take `x[variable * lanes + event]` and fill `out[output * lanes + event]`, where `lanes` is 1
or `BLOCK`. Where Python passes the latter in, it is because LLVM would unroll short loops of a
known length into scalar code.
"""

import numpy as np
from numba import uint64

from pytmva._arrays import Array, Float32s, Float64s
from pytmva._jit import inlined, inner
from pytmva.numerics.dense import BLOCK
from pytmva.numerics.intrinsics import pointer_to
from pytmva.numerics.tables import fill_block

_FEW_EVENTS = 5


def lanes_for(count: int) -> int:
    """Return the lanes of a kernel whose work on a whole block would be wasted on a few events."""
    return 1 if count < _FEW_EVENTS else BLOCK


@inner
def fill_lanes(values: Float32s, lanes: int, block: Float32s) -> None:
    if lanes > 1:
        fill_block(values, block)
    for j in range(values.shape[1] if lanes == 1 else 0):
        block[j] = values[0, j]


@inner
def store_block(block: Float64s, out: Float64s) -> None:
    """Give the first events of `out` (events, outputs) their values from a block."""
    count, outputs = min(len(out), BLOCK), out.shape[1]
    target = pointer_to(out.ctypes.data, np.float64)
    for k in range(outputs):
        for i in range(count):  # LLVM adds a version in vectors, for one output
            target[i * outputs + k] = block[uint64(k * BLOCK + i)]


@inlined
def centre(x: Array, mean: Float64s, lanes: int, deviations: Float64s) -> None:
    for j, middle in enumerate(mean):
        for i in range(uint64(j * lanes), uint64(j * lanes + lanes)):
            deviations[i] = x[i] - middle
