"""Decimal text as the float32 that C++ makes of it."""

import math
from decimal import Decimal

import numpy as np
from numpy.typing import ArrayLike

from pytmva._arrays import LARGEST, Float32s

_BITS_LOST = 2**29  # from float64 to float32


def float32s(texts: ArrayLike) -> Float32s:
    """Round each text once. None and infinity give NaN, and overflow the largest float32.

    Converters store cuts that lie halfway between two float32. Only the digits that a float64
    drops say which way those round.
    """
    words = np.asarray(texts, object)
    wide = words.astype(np.float64)
    wide = np.where(np.isfinite(wide), wide.clip(-LARGEST, LARGEST), np.nan)
    for i in np.flatnonzero(wide.view(np.uint64) % _BITS_LOST == _BITS_LOST // 2):
        if side := Decimal(words[i]).compare(Decimal.from_float(wide[i])):
            wide[i] = math.nextafter(wide[i], math.copysign(math.inf, side))
    return wide.astype(np.float32)
