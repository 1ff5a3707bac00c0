"""Functions for hot loops. Those of `math` are calls, which stop a loop from vectorising."""

import math
from typing import Any

import numpy as np
from numba import float32, int32

from pytmva._jit import inlined, inner
from pytmva.numerics.intrinsics import multiply_add

_ROUNDER = 1.5 * 2**52  # adding it leaves a number's nearest integer in the lowest bits
_SERIES = tuple(1 / math.factorial(power) for power in range(13, 0, -1))


@inner
def exp32(x: float) -> float:
    """Return e**x for a float32, to a few parts in 1e7. Beyond +-87 it stays level."""
    x = min(max(x, float32(-87)), float32(87))
    whole = np.rint(x * float32(1.442695041))
    r = multiply_add(whole, float32(-0.693359375), x)  # ln 2 in two parts, the first of them exact
    r = multiply_add(whole, float32(2.12194440e-4), r)
    series = multiply_add(r, float32(1 / 720), float32(1 / 120))
    series = multiply_add(r, series, float32(1 / 24))
    series = multiply_add(r, series, float32(1 / 6))
    series = multiply_add(r, series, float32(1 / 2))
    series = multiply_add(r, series, float32(1))
    series = multiply_add(r, series, float32(1))
    return series * np.int32((int32(whole) + 127) << 23).view(np.float32)


@inlined
def exp64(x: float) -> float:
    """Return e**x for a float64, to within its last bit. NaN stays NaN."""
    x = -746.0 if x < -746 else x
    x = 710.0 if x > 710 else x
    shifted = multiply_add(x, 1 / math.log(2), _ROUNDER)
    r = multiply_add(shifted - _ROUNDER, -0.6931471803691238, x)  # ln 2 in two parts, as above
    r = multiply_add(shifted - _ROUNDER, -1.9082149292705877e-10, r)
    series = 0.0
    for power in range(len(_SERIES)):
        series = multiply_add(series, r, _SERIES[power])
    # In two factors, since the whole power of 2 may be out of range.
    whole = np.float64(shifted).view(np.uint64)
    half = whole >> np.uint64(1)
    return multiply_add(series, r, 1.0) * _power_of_two(half) * _power_of_two(whole - half)


@inlined
def _power_of_two(bits: Any) -> Any:
    """Only the lowest 12 bits count."""
    return np.uint64((bits + np.uint64(1023)) << np.uint64(52)).view(np.float64)
