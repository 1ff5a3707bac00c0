"""The softmax, of one event's outputs or of a block's, with the same digits for both."""

import numpy as np

from pytmva._arrays import Float64s
from pytmva._jit import inner
from pytmva.numerics.dense import BLOCK
from pytmva.numerics.intrinsics import stack_space
from pytmva.numerics.vector_math import exp64


@inner
def softmax_of_lanes(out: Float64s, lanes: int) -> None:
    """Work in place on `out[output * lanes + event]`."""
    largest = stack_space(BLOCK, np.float64)
    for i in range(lanes):
        largest[i] = -np.inf
    for first in range(0, len(out), lanes):
        row = out[first:]
        for i in range(lanes):
            largest[i] = max(largest[i], row[i]) + 0.0  # or LLVM stores under a mask, which is slow
    for first in range(0, len(out), lanes):
        row = out[first:]
        for i in range(lanes):
            row[i] = exp64(row[i] - largest[i])
    shares_of_lanes(out, lanes)


@inner
def shares_of_lanes(out: Float64s, lanes: int) -> None:
    """Divide each event's outputs by their total. If that is 0, they share alike."""
    totals, even = stack_space(BLOCK, np.float64), lanes / len(out)
    for i in range(lanes):
        totals[i] = 0
    for first in range(0, len(out), lanes):
        row = out[first:]
        for i in range(lanes):
            totals[i] += row[i]
    for first in range(0, len(out), lanes):
        row = out[first:]
        for i in range(lanes):
            share = row[i] / totals[i]
            row[i] = share if totals[i] != 0 else even
