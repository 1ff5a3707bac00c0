"""Functions for hot loops. Those of `math` are calls, which stop a loop from vectorising."""

import numpy as np
from numba import float32, int32

from pytmva._jit import inner
from pytmva.numerics.intrinsics import multiply_add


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
