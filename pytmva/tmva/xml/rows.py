"""Tables of float32 as text, made four characters at a time."""

import functools
from collections.abc import Iterable, Iterator

import numpy as np

from pytmva._arrays import Array, Float32s
from pytmva._threads import slices

_VALUES_AT_ONCE = 2**14
_EXPONENTS = np.arange(-45, 39)
_SCALES = 10.0 ** (8 - _EXPONENTS)
_ENDS = 10.0 ** (_EXPONENTS + 1 - 1e-9)  # the margin keeps the digits from rounding up to ten
_LEAST_PLACES = _ENDS.searchsorted(2.0 ** (np.r_[0:129, -148:0] - 1))
_WIDTH = len(" -1.23456789e+00")


def text_rows(table: Float32s) -> Iterator[str]:
    """Yield each row of finite numbers, with the nine digits that read back to the same bits."""
    step = _WIDTH * table.shape[1]
    for rows in slices(len(table), max(1, _VALUES_AT_ONCE // table.shape[1])):
        text = _text(table[rows].ravel())
        yield from (text[start : start + step] for start in range(0, len(text), step))


def _text(numbers: Float32s) -> str:
    heads, quads, tails = _tables()
    sizes = np.abs(numbers, dtype=np.float64)
    # A power of two spans at most two powers of ten, which is far quicker than a logarithm.
    places = _LEAST_PLACES.take(np.frexp(numbers)[1])
    places += (sizes >= _ENDS.take(places)) | (sizes == 0)
    digits = np.rint(sizes * _SCALES.take(places)).astype(np.intp)
    first, five = digits // 10**8, digits // 10**4
    words = (
        heads[first + 10 * np.signbit(numbers)],
        quads[five - first * 10**4],
        quads[digits - five * 10**4],
        tails[places],
    )
    return str(np.column_stack(words).data, "ascii")


@functools.cache
def _tables() -> tuple[Array, Array, Array]:
    def words(texts: Iterable[str]) -> Array:
        return np.frombuffer("".join(texts).encode(), np.uint32)

    return (
        words(f" {sign}{digit}." for sign in " -" for digit in range(10)),
        words(f"{number:04}" for number in range(10**4)),
        words(f"e{exponent:+03}" for exponent in _EXPONENTS),
    )
