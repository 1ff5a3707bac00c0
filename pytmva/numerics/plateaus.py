"""A memory for a function that never falls: between two places of one value, it has that value.

`plateaus` is a `leaf_space` each for their starts, ends and values, with `count` items in use.
"""

from typing import Any

import numpy as np

from pytmva._jit import inlined
from pytmva.numerics.intrinsics import trailing_zeros
from pytmva.numerics.leaves import LEAF, leaf_below, leaf_up_to

_ONE = np.uint64(1)


@inlined
def recall(plateaus: Any, count: int, place: float) -> Any:
    """Return the value at a place, or NaN if that is unknown."""
    starts, ends, values = plateaus
    found = _first(count)
    if found:
        found &= leaf_up_to(starts, place) & ~leaf_below(ends, place)
    return values[trailing_zeros(found)] if found else np.float32(np.nan)


@inlined
def remember(plateaus: Any, count: int, place: float, value: float) -> int:
    """Widen a plateau or add one, if there is room. Return the new count."""
    starts, ends, values = plateaus
    found = leaf_up_to(values, value) & ~leaf_below(values, value) & _first(count)
    if found:
        i = trailing_zeros(found)
        starts[i], ends[i] = min(starts[i], place), max(ends[i], place)
        return count
    starts[count], ends[count], values[count] = place, place, value
    return min(count + 1, LEAF - 1)


@inlined
def _first(count: int) -> np.uint64:
    return (_ONE << np.uint64(count)) - _ONE
