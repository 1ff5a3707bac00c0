"""Functions in float64 that ONNX Runtime lacks, or has only in float32."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.polynomial import chebyshev, polynomial
from scipy import special

from pytmva._arrays import Array, Float64s
from pytmva.onnx.graph import Tensor

_PIECES, _DEGREE = 512, 5  # which leaves errors near 1e-14


def sigmoid(x: Tensor) -> Tensor:
    return 1 / ((x * -1).apply("Exp") + 1)


def tanh(x: Tensor) -> Tensor:
    return sigmoid(x * 2) * 2 - 1


def erf(x: Tensor) -> Tensor:
    return x.apply("Sign") * (1 - _tabulated(special.erfc, abs(x), 6.5))


def inverse_erf(y: Tensor) -> Tensor:
    """For `y` no nearer than 1e-8 to -1 or 1."""

    def ratio(depth: Float64s) -> Float64s:
        """erfinv(y) / y is smooth as a function of sqrt(-log(1 - y**2))."""
        size = np.sqrt(-np.expm1(-(depth**2)))
        return special.erfcinv(np.exp(-(depth**2)) / (1 + size)) / size

    depth = abs(((1 - y) * (y + 1)).apply("Log")).apply("Sqrt")
    return y * _tabulated(ratio, depth, 4.3)


def _tabulated(function: Callable[[Float64s], Float64s], x: Tensor, end: float) -> Tensor:
    """Approximate a smooth function by pieces of polynomials from 0 to `end`, and level beyond."""
    points = (chebyshev.chebpts1(_DEGREE + 1) + 1) / 2
    values = function((points[:, None] + np.arange(_PIECES + 1)) * (end / _PIECES))
    place = (x * (_PIECES / end)).clip(0, _PIECES)
    piece = place.astype(np.int64)
    within = place - piece.astype(np.float64)
    result, *lower = map(piece.look_up, polynomial.polyfit(points, values, _DEGREE)[::-1])
    for coefficient in lower:
        result = result * within + coefficient
    return result


def bisect(tables: Sequence[Array], x: Tensor) -> Tensor:
    """Find each column's last entry in its own table that is not above it, or else the first.

    The result is an index into all the tables, laid end to end.
    """
    sizes = np.array([len(table) for table in tables])
    entries = x.graph.constant(np.concatenate(tables), x.dtype)
    below, above = (x.graph.constant(i, np.int64) for i in (sizes.cumsum() - sizes, sizes.cumsum()))
    for _ in range(int(sizes.max()).bit_length()):
        middle = (below + above) / 2
        is_less = x < entries.apply("Gather", middle)
        below, above = middle.unless(is_less, below), above.unless(is_less, middle)
    return below
