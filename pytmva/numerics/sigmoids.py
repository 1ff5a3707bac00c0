"""tanh and its relatives on float32 vectors, to 3e-7.

LLVM would vectorise a scalar loop, but one register at a time, and then wait on each long chain.
"""
# mypy: disable-error-code="untyped-decorator"

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pytmva._arrays import Float32s
from pytmva._jit import inlined
from pytmva.numerics.intrinsics import LANES
from pytmva.numerics.llvm import WORD, floats, fused, inline, load, store

TANH, SIGMOID, SILU = range(3)

_WIDE = 2 * LANES
_LEVEL = 10.0  # from here on, tanh rounds to 1
_ROUNDER = 1.5 * 2**23 + 127  # adding it leaves a float32's exponent field in the lowest bits
_EVEN, _ODD = 25.03891853, 8.677774116
"""From -1/2 to 1/2, 2**r is (r**2 + _EVEN + _ODD * r) / (r**2 + _EVEN - _ODD * r)."""


@inlined
def squash(kind: int, values: Float32s, slopes: Float32s | None) -> None:
    """Apply a function in place to a multiple of `LANES` values, and give its derivatives."""
    for first in range(0, len(values) - LANES, _WIDE):
        _squash_lanes(kind, values, slopes, first, _WIDE)
    if len(values) % _WIDE:
        _squash_lanes(kind, values, slopes, len(values) - LANES, LANES)


@intrinsic(prefer_literal=True)
def _squash_lanes(_: Any, kind: Any, values: Any, slopes: Any, first: Any, lanes: Any) -> Any:
    vector, has_slopes = floats(lanes.literal_value), slopes != types.none
    half, one = (vector([number] * vector.count) for number in (0.5, 1.0))

    def emit(builder: Any, kind: Any, values: Any, slopes: Any, first: Any, _: Any) -> None:
        def put(y: Any, slope: Any) -> None:
            store(builder, y, values, first)
            if has_slopes:
                store(builder, slope, slopes, first)

        def where(wanted: int) -> Any:
            return builder.if_else(builder.icmp_signed("==", kind, kind.type(wanted)))

        x = load(builder, vector, values, first)
        with where(TANH) as (tanh, gated):
            with tanh:
                y = _tanh(builder, x, 1.0)
                put(y, fused(builder, builder.fneg(y), y, one))
            with gated:
                gate = fused(builder, _tanh(builder, x, 0.5), half, half)
                rest = builder.fsub(one, gate)
                with where(SIGMOID) as (sigmoid, silu):
                    with sigmoid:
                        put(gate, builder.fmul(gate, rest))
                    with silu:
                        y = builder.fmul(x, gate)
                        put(y, fused(builder, y, rest, gate))

    return inline(types.void, (types.int64, values, slopes, types.int64, lanes), emit)


def _tanh(builder: Any, x: Any, rate: float) -> Any:
    """Emit tanh(rate * x) as (E - 1) / (E + 1). E is a ratio too, so one division serves both."""
    words = ir.VectorType(WORD, x.type.count)

    def every(number: float) -> Any:
        return x.type([number] * words.count)

    for beyond, level in (">", every(_LEVEL / rate)), ("<", every(-_LEVEL / rate)):
        x = builder.select(builder.fcmp_ordered(beyond, x, level), level, x)
    base = every(2 * rate / math.log(2))
    whole = fused(builder, x, base, every(_ROUNDER))
    r = fused(builder, x, base, builder.fsub(every(_ROUNDER), whole))
    exponent = builder.shl(builder.bitcast(whole, words), words([23] * words.count))
    power = builder.bitcast(exponent, x.type)
    even, odd = fused(builder, r, r, every(_EVEN)), builder.fmul(r, every(_ODD))
    above, below = builder.fadd(even, odd), builder.fsub(even, odd)
    return builder.fdiv(
        fused(builder, power, above, builder.fneg(below)), fused(builder, power, above, below)
    )
