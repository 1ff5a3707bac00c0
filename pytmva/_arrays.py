"""Array types for annotations, and the one check of an array's type and shape."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[np.bool_]
Integers: TypeAlias = NDArray[np.integer[Any]]
Float32s: TypeAlias = NDArray[np.float32]
Float64s: TypeAlias = NDArray[np.float64]


def require(name: str, array: Array, dtype: DTypeLike, *shape: int | None) -> None:
    """Raise unless `array` is C-ordered with this dtype and shape; None allows any length.

    Kernels check no bounds, so whatever may come from a file passes through here first.
    """
    fits = array.ndim == len(shape) and all(
        wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
    )
    if not (fits and array.dtype == dtype and array.flags.c_contiguous):
        raise ValueError(
            f"'{name}' is {array.dtype} of shape {array.shape}, "
            f"not {np.dtype(dtype)} of shape {shape}"
        )
