"""Weighted quantiles of residuals, with no sorting.

An item is one int64: a float32's bits, arranged to compare as it does, above an int32 weight.
"""

import numpy as np
from numba import float32, int32, int64, uint64

from pytmva._arrays import Integers
from pytmva._jit import inner

_WEIGHT_MASK = 2**32 - 1
_FURTHEST = 2**63 - 1


@inner
def item_of(value: float, weight: int) -> int:
    return (int64(_reordered(np.float32(value).view(np.int32))) << 32) | (weight & _WEIGHT_MASK)


@inner
def _value_of(item: int) -> np.float32:
    return np.int32(_reordered(int32(item >> 32))).view(np.float32)


@inner
def _reordered(bits: np.int32) -> np.int32:
    """The bits of a negative float count the wrong way."""
    return int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@inner
def total_weight(items: Integers) -> int:
    total = 0
    for i in range(len(items)):
        total += int32(items[i])
    return total


@inner
def value_at(
    items: Integers, wanted: float, low: float, high: float, scratch: Integers
) -> np.float32:
    """Return the value at which the weight summed from below reaches `wanted`. Items must exist.

    With negative weights there may be several such values, and this is one of them. The guess that
    it lies from `low` up to `high` only saves time.
    """
    first, last, is_guess = item_of(low, 0), item_of(high, _WEIGHT_MASK), True
    while True:
        below = through = 0
        for i in range(len(items)):
            weight = int64(int32(items[i]))
            below += weight if items[i] < first else 0
            through += weight if items[i] <= last else 0
        if below >= wanted:
            least, most, passed = -_FURTHEST, first - 1, 0
        elif through < wanted:
            least, most, passed = last + 1, _FURTHEST, through
        elif is_guess:
            least, most, passed = first, last, below
        else:
            return _value_of(first)
        count = uint64(0)
        for i in range(len(items)):
            scratch[count] = item = items[i]
            count += uint64(uint64(item) - uint64(least) <= uint64(most) - uint64(least))
        if count:
            items, wanted = scratch[: int64(count)], wanted - passed
        elif not is_guess:
            return _value_of(first)
        a, b, c = items[len(items) // 4], items[len(items) // 2], items[3 * len(items) // 4]
        last = max(min(a, b), min(max(a, b), c)) | _WEIGHT_MASK
        first, is_guess = last - _WEIGHT_MASK, False


@inner
def summed_pulls(items: Integers, centre: np.float32, inverse_limit: float) -> int:
    """Add up the weights, each times the `pull` of its value's distance from `centre`."""
    total = 0
    for i in range(len(items)):
        distance = _value_of(items[i]) - centre
        total += int32(np.rint(float32(int32(items[i])) * pull(distance, inverse_limit)))
    return total


@inner
def pull(residual: np.float32, inverse_limit: float) -> float:
    """The slope of Huber's loss, as a share of its slope in the tails."""
    return min(max(residual * float32(inverse_limit), float32(-1)), float32(1))
