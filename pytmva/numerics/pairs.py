"""Two int64 that stay in one vector register. Arrays must be C-ordered, and are indexed flat."""
# mypy: disable-error-code="untyped-decorator"

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.datamodel import models
from numba.extending import intrinsic, register_model

from pytmva.numerics.llvm import INDEX, WORD, inline, load, store

_VECTOR = ir.VectorType(INDEX, 2)


class _Pair(types.Type):  # type: ignore[misc]
    pass


_PAIR = _Pair("Pair")
register_model(_Pair)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


@intrinsic
def no_pair(_: Any) -> Any:
    return inline(_PAIR, (), lambda builder: _VECTOR(None))


@intrinsic
def counted_pair(_: Any, array: Any, index: Any, bits: Any) -> Any:
    """Widen two int32 items. The second is shifted up by `bits`, above a count of 1."""

    def emit(builder: Any, array: Any, index: Any, bits: Any) -> Any:
        pair = builder.sext(load(builder, ir.VectorType(WORD, 2), array, index), _VECTOR)
        shifts = builder.insert_element(_VECTOR(None), bits, WORD(1))
        return builder.add(builder.shl(pair, shifts), _VECTOR([0, 1]))

    return inline(_PAIR, (array, types.uint64, types.int64), emit)


@intrinsic
def add_pair(_: Any, array: Any, index: Any, pair: Any) -> Any:
    """Add to the int64 items at `index` and `index + 1`, and return what they then hold."""

    def emit(builder: Any, array: Any, index: Any, pair: Any) -> Any:
        total = builder.add(load(builder, _VECTOR, array, index), pair)
        store(builder, total, array, index)
        return total

    return inline(_PAIR, (array, types.uint64, _PAIR), emit)
