"""The sums that a tree is grown on, in fixed point.

Each event brings a gradient and a hessian, rounded to int32. For a classification tree these are
its weight times +1 or -1, and its weight. A sum is two int64: the gradient, and the hessian shifted
up to leave room for the number of events. Integers add up exactly and in any order, so a tree is
the same for any number of threads, and a histogram can be had by subtracting two others.
"""

from typing import NamedTuple

import numpy as np
from numba import float32, int32, uint32

from pytmva._arrays import Float32s
from pytmva._jit import inner

_MAGIC = 1.5 * 2.0**52
_MAGIC_BITS = int(np.float64(_MAGIC).view(np.int64))


class Sizes(NamedTuple):
    """Of the absolute values of some weights."""

    total: float
    squares: float
    largest: float

    @classmethod
    def of(cls, weights: Float32s) -> "Sizes":
        sizes = np.abs(weights)
        total, largest = float(sizes.sum(dtype=np.float64)), float(sizes.max())
        return cls(total, float(np.square(sizes, out=sizes).sum(dtype=np.float64)), largest)

    @property
    def noise(self) -> float:
        """The weight at which equal events would fluctuate as much as these."""
        return self.squares / self.total


def count_bits(n_events: int) -> int:
    return n_events.bit_length()


def fixed_point_scale(n_events: int, sizes: Sizes) -> float:
    """Return the largest factor at which no event overflows an int32, and no sum its room."""
    room = 2.0 ** min(50, 62 - count_bits(n_events))
    return min(2.0**30 / sizes.largest, room / sizes.total)


@inner
def rounded(x: float, row: int) -> int:
    """Round up or down as the row decides, so that even tiny weights are right on average."""
    dither = float32(int32(uint32(uint32(row) * uint32(0x9E3779B9)) >> uint32(9))) * float32(2**-23)
    return int32(np.floor(x + dither))


@inner
def count_of(second_sum: int, bits: int) -> int:
    return second_sum & ((1 << bits) - 1)


@inner
def as_float(x: int) -> float:
    """Convert an integer within 2**51 of zero. Unlike a cast, this vectorises without AVX-512."""
    return np.int64(x + _MAGIC_BITS).view(np.float64) - _MAGIC
