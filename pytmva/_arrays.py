"""Array types for annotations, the checks of an array from a file, and aligned room."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[np.bool_]
Integers: TypeAlias = NDArray[np.integer[Any]]
Float32s: TypeAlias = NDArray[np.float32]
Float64s: TypeAlias = NDArray[np.float64]

LARGEST = float(np.finfo(np.float32).max)


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Return zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + 64, np.uint8)
    start = -room.ctypes.data % 64
    return room[start : start + size].view(dtype).reshape(shape)


def require(name: str, array: Array, dtype: DTypeLike, *shape: int | None) -> None:
    """Raise unless `array` is C-ordered with this dtype and shape; None allows any length.

    Kernels check no bounds, so whatever may come from a file passes through here first.
    """
    fits = array.ndim == len(shape)
    for wanted, found in zip(shape, array.shape, strict=False):
        fits &= wanted is None or wanted == found
    if not (fits and array.dtype == dtype and array.flags.c_contiguous):
        raise ValueError(
            f"'{name}' is {array.dtype} of shape {array.shape}, "
            f"not {np.dtype(dtype)} of shape {shape}"
        )


def require_finite(name: str, array: Array, dtype: DTypeLike, *shape: int | None) -> None:
    require(name, array, dtype, *shape)
    if not np.isfinite(array).all():
        raise ValueError(f"'{name}' is not finite")
