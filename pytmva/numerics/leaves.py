"""Operations on all the float32 values of a search tree's leaf at once, in a fixed order."""
# mypy: disable-error-code="untyped-decorator"

import math
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pytmva._jit import inner

P = ParamSpec("P")
R = TypeVar("R")

LEAF = 64
"""How many points a leaf holds."""

_WORD = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LEAF)
_POWER_OF_TWO = (0.00132669704, 0.00967545975, 0.0555074262, 0.240221218, 0.693146949, 1.00000007)
"""2**r from -1/2 to 1/2, highest power first."""
_ROUNDER = 1.5 * 2**23  # adding it leaves a number's nearest integer in the lowest bits


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """Like `inner`, but never a call, which would copy every word of a tree's arrays."""
    dispatcher: Any = inner(function)
    dispatcher.targetoptions["forceinline"] = True
    return dispatcher


def _lanes(numbers: Any) -> Any:
    return ir.Constant(ir.VectorType(_WORD, len(numbers)), list(numbers))


def _whole(builder: Any, pointer: Any) -> Any:
    return builder.bitcast(pointer, _VECTOR.as_pointer())


def _spread(builder: Any, value: Any) -> Any:
    one = builder.insert_element(_VECTOR(None), value, _WORD(0))
    return builder.shuffle_vector(one, one, _lanes([0] * LEAF))


def _multiply_add(builder: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LEAF}f32")
    return builder.call(function, operands)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _folding(pointer: Any, combine: Callable[[Any, Any, Any], Any]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = builder.load(_whole(builder, values[0]), align=4)
        while half := vector.type.count // 2:
            halves = (_lanes(range(first, first + half)) for first in (0, half))
            vector = combine(builder, *(builder.shuffle_vector(vector, vector, h) for h in halves))
        return builder.extract_element(vector, _WORD(0))

    return types.float32(pointer), generate


@intrinsic
def leaf_space(_: Any) -> Any:
    """Return a pointer to a leaf's worth of values on the stack, aligned for vectors."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        space = cgutils.alloca_once(builder, _VECTOR)
        space.align = 64
        return builder.bitcast(space, _VECTOR.element.as_pointer())

    return types.CPointer(types.float32)(), generate


@intrinsic
def leaf_decay(_: Any, pointer: Any, least: Any) -> Any:
    """Replace each v by exp(least - v), to 1e-7 times the exponent; but by 1e-26 at least."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def every(number: float) -> Any:
            return _VECTOR([number] * LEAF)

        place, words = _whole(builder, values[0]), ir.VectorType(_WORD, LEAF)
        excess = builder.fsub(builder.load(place, align=4), _spread(builder, values[1]))
        excess, base = _smaller(builder, excess, every(60)), every(-math.log2(math.e))
        whole = _multiply_add(builder, excess, base, every(_ROUNDER))
        rest = _multiply_add(builder, excess, base, builder.fsub(every(_ROUNDER), whole))
        series = every(_POWER_OF_TWO[0])
        for coefficient in _POWER_OF_TWO[1:]:
            series = _multiply_add(builder, series, rest, every(coefficient))
        exponent = builder.shl(builder.bitcast(whole, words), words([23] * LEAF))
        bits = builder.add(builder.bitcast(series, words), exponent)
        builder.store(builder.bitcast(bits, _VECTOR), place, align=4)
        return context.get_dummy_value()

    return types.void(pointer, types.float32), generate


@intrinsic
def leaf_sum(_: Any, pointer: Any) -> Any:
    return _folding(pointer, lambda builder, a, b: builder.fadd(a, b))


@intrinsic
def leaf_minimum(_: Any, pointer: Any) -> Any:
    return _folding(pointer, _smaller)


def _elementwise(pointer: Any, row: Any, operation: str) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places = values[0], context.make_array(row)(context, builder, values[1]).data
        operands = (builder.load(_whole(builder, place), align=4) for place in places)
        builder.store(getattr(builder, operation)(*operands), _whole(builder, values[0]), align=4)
        return context.get_dummy_value()

    return types.void(pointer, row), generate


@intrinsic
def leaf_add(_: Any, pointer: Any, row: Any) -> Any:
    """Add an array to the values at `pointer`. LLVM would unroll so short a loop into scalars."""
    return _elementwise(pointer, row, "fadd")


@intrinsic
def leaf_multiply(_: Any, pointer: Any, row: Any) -> Any:
    return _elementwise(pointer, row, "fmul")


@intrinsic
def plain_distances(_: Any, block: Any, x: Any, out: Any) -> Any:
    """Put at `out` the squared distances from the point at `x` to a block (variables, LEAF)."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(block)(context, builder, values[0])
        rows = _whole(builder, array.data)
        total = cgutils.alloca_once_value(builder, _VECTOR(None))
        with cgutils.for_range(builder, builder.extract_value(array.shape, 0)) as loop:
            own = _spread(builder, builder.load(builder.gep(values[1], [loop.index])))
            step = builder.fsub(own, builder.load(builder.gep(rows, [loop.index]), align=4))
            builder.store(_multiply_add(builder, step, step, builder.load(total)), total)
        builder.store(builder.load(total), _whole(builder, values[2]), align=4)
        return context.get_dummy_value()

    return types.void(block, x, out), generate
