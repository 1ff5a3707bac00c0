"""`Sum$`, `Min$`, `Max$` and `Length$`: one number from each list, and 0 from an empty one."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pytmva._arrays import Array
from pytmva.data.formula.operators import double
from pytmva.data.formula.values import Lists


def _sum(data: Array, lists: Lists) -> Array:
    if data.dtype == np.bool_:
        return lists.keeping(data).counts
    # Adds in order, as ROOT does. With no elements at all, bincount returns integers.
    return double(np.bincount(lists.parents, double(data), len(lists.counts)))


def _extreme(ufunc: np.ufunc, data: Array, lists: Lists) -> Array:
    if not len(data):
        return np.zeros(len(lists.counts), data.dtype)
    result = data.take(lists.offsets[:-1], mode="clip")
    spoilt = np.isnan(result)  # ROOT passes over a NaN unless it comes first
    ufunc.at(result, lists.parents, data)
    if spoilt.any():
        result[spoilt] = np.nan
    return np.where(lists.counts > 0, result, data.dtype.type(0))


REDUCTIONS: dict[str, Callable[[Array, Lists], Array]] = {
    "Sum$": _sum,
    "Min$": partial(_extreme, np.fmin),
    "Max$": partial(_extreme, np.fmax),
    "Length$": lambda _, lists: lists.counts,
}
