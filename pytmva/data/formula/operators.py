"""Operators and casts, on numpy arrays or scalars of any numeric type."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pytmva._arrays import Array, Bools, Float64s


class Patched(NamedTuple):
    """A result in which ROOT's rules have hidden some domain errors."""

    data: Array
    hidden: Bools


def zero_where(invalid: Bools, result: Array) -> Array | Patched:
    return Patched(np.where(invalid, 0, result), invalid) if invalid.any() else result


def double(x: Array) -> Float64s:
    return x.astype(np.float64, copy=False)


def truth(x: Array) -> Bools:
    return x if x.dtype == np.bool_ else x != 0


def whole(x: Array) -> Array:
    """Cut to 64-bit integers, towards zero. Only uint64 stays unsigned."""
    return x if x.dtype == np.uint64 else x.astype(np.int64, copy=False)


def select(condition: Bools, a: Array, b: Array) -> Array:
    """Choose between two operands, in a type that rounds neither if there is one."""
    if np.uint64 in (a.dtype, b.dtype):
        a, b = (x.astype(np.uint64) if _is_natural_constant(x) else x for x in (a, b))
    return np.where(condition, a, b)


def _is_natural_constant(x: Array) -> bool:
    return x.ndim == 0 and x.dtype.kind == "i" and bool(x >= 0)


def _compare(ufunc: np.ufunc, a: Array, b: Array) -> Bools:
    # Widening a column costs more than comparing it, and changes nothing if the constant fits.
    if b.ndim == 0 and a.itemsize <= 4 and (narrow := b.astype(a.dtype)) == b:
        return ufunc(a, narrow)
    return ufunc(a, b, signature="dd->?")


def _divide(a: Array, b: Array) -> Array | Patched:
    return zero_where(b == 0, np.divide(a, b, dtype=np.float64))


def _remainder(a: Array, b: Array) -> Array | Patched:
    a, b = whole(a), whole(b)
    if a.dtype == b.dtype:
        return zero_where(b == 0, np.fmod(a, b))
    size = np.fmod(np.abs(a).astype(np.uint64), np.abs(b).astype(np.uint64)).astype(a.dtype)
    return zero_where(b == 0, size if a.dtype == np.uint64 else np.where(a < 0, -size, size))


def _bitwise(ufunc: np.ufunc, a: Array, b: Array) -> Array:
    a, b = whole(a), whole(b)
    return ufunc(a, b, dtype=a.dtype if a.dtype == b.dtype else np.uint64, casting="unsafe")


def _shift(ufunc: np.ufunc, a: Array, b: Array) -> Array:
    a = whole(a)
    return ufunc(a, whole(b).astype(a.dtype, copy=False))


def _truncate(x: Array) -> Array:
    return np.trunc(x) if x.dtype.kind == "f" else whole(x)  # NaN stays NaN


def _wrapping(dtype: type) -> Callable[[Array], Array]:
    return lambda x: whole(x).astype(dtype)


BINARY: dict[str, Callable[..., Any]] = {
    "+": partial(np.add, dtype=np.float64),
    "-": partial(np.subtract, dtype=np.float64),
    "*": partial(np.multiply, dtype=np.float64),
    "/": _divide,
    "^": lambda a, b: np.power(double(a), double(b)),
    "%": _remainder,
    "&": partial(_bitwise, np.bitwise_and),
    "|": partial(_bitwise, np.bitwise_or),
    "<<": partial(_shift, np.left_shift),
    ">>": partial(_shift, np.right_shift),
    "<": partial(_compare, np.less),
    "<=": partial(_compare, np.less_equal),
    ">": partial(_compare, np.greater),
    ">=": partial(_compare, np.greater_equal),
    "==": partial(_compare, np.equal),
    "!=": partial(_compare, np.not_equal),
}

UNARY: dict[str, Callable[..., Any]] = {
    "+": lambda x: x,
    "-": partial(np.subtract, 0, dtype=np.float64),  # as in ROOT, this never makes -0.0
    "!": np.logical_not,
    "~": lambda x: ~whole(x),
}

_TYPES: dict[str, Callable[[Array], Array]] = {
    "double, Double_t": double,
    "float, Float_t": lambda x: x.astype(np.float32, copy=False),
    "bool, Bool_t": truth,
    "int, Int_t, int32_t, long, long int, long long, Long_t, Long64_t, int64_t": _truncate,
    "short, Short_t, int16_t": _wrapping(np.int16),
    "char, Char_t, int8_t": _wrapping(np.int8),
    "unsigned char, UChar_t, uint8_t": _wrapping(np.uint8),
    "unsigned short, UShort_t, uint16_t": _wrapping(np.uint16),
    "unsigned, unsigned int, UInt_t, uint32_t": _wrapping(np.uint32),
    "unsigned long, unsigned long long, ULong_t, ULong64_t, uint64_t, size_t": _wrapping(np.uint64),
}
CASTS = {name: cast for names, cast in _TYPES.items() for name in names.split(", ")}
