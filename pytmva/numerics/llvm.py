"""What intrinsics are written with. All of it is generic LLVM, so any CPU runs it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

WORD, INDEX = ir.IntType(32), ir.IntType(64)
CACHE_LINE = 64


def inline(result: Any, arguments: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """Make an intrinsic from `emit(builder, *values)`, which gets each array as a bare pointer."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bare = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(signature.args, values, strict=True)
        ]
        emitted = emit(builder, *bare)
        return context.get_dummy_value() if result == types.void else emitted

    return result(*arguments), generate


def floats(count: int) -> Any:
    """Return the type of a vector of float32."""
    return ir.VectorType(ir.FloatType(), count)


def on_stack(builder: Any, item: Any, count: int) -> Any:
    """Return a pointer to room that starts on a cache line."""
    space = cgutils.alloca_once(builder, item, size=count)
    space.align = CACHE_LINE
    return space


def wrapped(context: Any, builder: Any, kind: Any, data: Any, length: Any) -> Any:
    """Return an array of one dimension that does not own its items."""
    array, size = context.make_array(kind)(context, builder), INDEX(kind.dtype.bitwidth // 8)
    populate_array(array, builder.bitcast(data, array.data.type), [length], [size], size, None)
    return array._getvalue()


def offset(builder: Any, pointer: Any, index: Any) -> Any:
    return builder.gep(pointer, [INDEX(index) if isinstance(index, int) else index])


def row_of(builder: Any, pointer: Any, step: Any, row: Any) -> Any:
    return offset(
        builder, pointer, builder.mul(row, INDEX(step) if isinstance(step, int) else step)
    )


def load(builder: Any, vector: Any, pointer: Any, index: Any = 0) -> Any:
    """Read a vector from `pointer[index]` on, which need not be aligned."""
    place = builder.bitcast(offset(builder, pointer, index), vector.as_pointer())
    return builder.load(place, align=4)


def load_floats(builder: Any, count: int, pointer: Any, index: Any = 0) -> Any:
    """Read a vector of float32 or float64 items as float32."""
    items = load(builder, ir.VectorType(pointer.type.pointee, count), pointer, index)
    return builder.fptrunc(items, floats(count))


def store(builder: Any, value: Any, pointer: Any, index: Any = 0) -> None:
    place = builder.bitcast(offset(builder, pointer, index), value.type.as_pointer())
    builder.store(value, place, align=4)


@contextmanager
def rolled(builder: Any, start: Any, stop: Any, step: int) -> Iterator[Any]:
    """Emit a loop that LLVM does not unroll, which takes long and gains nothing for wide bodies."""
    with cgutils.for_range_slice(builder, start, stop, INDEX(step)) as (index, _):
        yield index
        last = builder.block
    module = builder.module
    hint = module.add_metadata(["llvm.loop.unroll.disable"])
    loop = ir.values.MDValue(module, [], str(len(module.metadata)))
    loop.operands = loop, hint  # a loop's own node begins with itself
    last.terminator.set_metadata("llvm.loop", loop)


def shuffle(builder: Any, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    """Pick lanes, which are numbered through both vectors."""
    return builder.shuffle_vector(first, second, ir.VectorType(WORD, len(lanes))(list(lanes)))


def spread(builder: Any, value: Any, count: int) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, count)(None), value, WORD(0))
    return shuffle(builder, one, one, [0] * count)


def fused(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c for floats or vectors of them, rounded once if the CPU can."""
    kind = a.type
    is_vector = isinstance(kind, ir.VectorType)
    suffix = f"v{kind.count}{kind.element.intrinsic_name}" if is_vector else kind.intrinsic_name
    signature = ir.FunctionType(kind, [kind] * 3)
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.fmuladd.{suffix}")
    return builder.call(function, [a, b, c])


def accumulate(builder: Any, total: Any, a: Any, b: Any) -> None:
    """Add a * b to the variable `total`."""
    builder.store(fused(builder, a, b, builder.load(total)), total)


def tile(
    builder: Any,
    starts: Sequence[Any],
    depth: Any,
    items: tuple[Any, Any],
    lanes: tuple[Any, Any],
    add: Callable[[Any, Any, Any, Any], None] = accumulate,
) -> list[Any]:
    """Return each vector `starts[i]` plus the sum, in the order of k, of `items[k, i] * lanes[k]`.

    Both are a pointer and the step between rows. The sums stay in registers, and share each load.
    """
    sums, vector = [cgutils.alloca_once_value(builder, start) for start in starts], starts[0].type
    with cgutils.for_range(builder, depth) as loop:
        values = load(builder, vector, row_of(builder, *lanes, loop.index))
        numbers = row_of(builder, *items, loop.index)
        for i, total in enumerate(sums):
            number = builder.load(offset(builder, numbers, i))
            add(builder, total, spread(builder, number, vector.count), values)
    return [builder.load(total) for total in sums]
