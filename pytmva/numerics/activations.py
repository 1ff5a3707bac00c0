"""The functions that a network's nodes apply, with their slopes, as loops that vectorise."""

from typing import Literal, get_args

from numba import float32

from pytmva._arrays import Float32s
from pytmva._jit import inner
from pytmva.numerics.intrinsics import multiply_add
from pytmva.numerics.vector_math import exp32

Activation = Literal[
    "linear", "relu", "sigmoid", "tanh", "silu", "softsign", "abs", "radial", "gauss", "step"
]
"""`radial` is exp(-x**2 / 2), and `gauss` exp(-x**2)."""
ACTIVATIONS: tuple[Activation, ...] = get_args(Activation)
"""Kernels take an activation as its index here."""

_LINEAR, _RELU, _SIGMOID, _TANH, _SILU, _SOFTSIGN, _ABS, _RADIAL, _GAUSS, _STEP = range(10)
_ZERO, _HALF, _ONE = float32(0), float32(0.5), float32(1)
_LEVEL = float32(8.625)  # where `_tanh` gives exactly 1, with and without fused arithmetic


@inner
def activate(kind: int, values: Float32s, slopes: Float32s | None) -> None:
    """Apply a function in place, and put its derivative in `slopes`. NaN stays NaN."""
    count = len(values)
    if kind == _LINEAR:
        for i in range(count):
            _put(values, slopes, i, values[i], _ONE)
    elif kind == _RELU:
        for i in range(count):
            x = values[i]
            _put(values, slopes, i, _ZERO if x < _ZERO else x, _ONE if x > _ZERO else _ZERO)
    elif kind == _SIGMOID:
        for i in range(count):
            y = _sigmoid(values[i])
            _put(values, slopes, i, y, y * (_ONE - y))
    elif kind == _TANH:
        for i in range(count):
            y = _tanh(values[i])
            _put(values, slopes, i, y, multiply_add(-y, y, _ONE))
    elif kind == _SILU:
        for i in range(count):
            gate = _sigmoid(values[i])
            y = values[i] * gate
            _put(values, slopes, i, y, multiply_add(y, _ONE - gate, gate))
    elif kind == _SOFTSIGN:
        for i in range(count):
            shrink = _ONE / (_ONE + abs(values[i]))
            _put(values, slopes, i, values[i] * shrink, shrink * shrink)
    elif kind == _ABS:
        for i in range(count):
            _put(values, slopes, i, abs(values[i]), -_ONE if values[i] < _ZERO else _ONE)
    elif kind == _STEP:
        for i in range(count):
            x = values[i]
            _put(values, slopes, i, _ONE if x > _ZERO else _ZERO if x <= _ZERO else x, _ZERO)
    else:
        rate = -_HALF if kind == _RADIAL else -_ONE
        for i in range(count):
            x = values[i]
            exponent = rate * x * x
            # Far out the result is 0, because tiny numbers would slow all later arithmetic.
            y = exp32(exponent) if exponent > float32(-30) else _ZERO if x == x else x
            _put(values, slopes, i, y, (rate + rate) * x * y)


@inner
def _put(values: Float32s, slopes: Float32s | None, i: int, value: float, slope: float) -> None:
    values[i] = value
    if slopes is not None:
        slopes[i] = slope


@inner
def _sigmoid(x: float) -> float:
    return multiply_add(_tanh(_HALF * x), _HALF, _HALF)


@inner
def _tanh(x: float) -> float:
    """A minimax ratio of polynomials, good to a few parts in 1e7, that levels off at exactly 1."""
    x = _LEVEL if x > _LEVEL else x
    x = -_LEVEL if x < -_LEVEL else x
    square = x * x
    above = multiply_add(square, float32(1.396207990e-8), float32(2.104376009e-5))
    above = multiply_add(square, above, float32(3.521938627e-3))
    above = multiply_add(square, above, float32(1.340321507e-1))
    below = multiply_add(square, float32(8.023893789e-7), float32(3.328756798e-4))
    below = multiply_add(square, below, float32(2.597722513e-2))
    below = multiply_add(square, below, float32(4.673653965e-1))
    return x * multiply_add(square, above, _ONE) / multiply_add(square, below, _ONE)
