"""A scratch array for kernels, which cannot allocate."""
# mypy: disable-error-code="untyped-decorator"

from typing import Any

from numba import types
from numba.extending import intrinsic

from pytmva.numerics.llvm import on_stack, wrapped


@intrinsic(prefer_literal=True)
def stack_array(_: Any, capacity: Any, length: Any, dtype: Any) -> Any:
    """Return items that live as long as the caller: at most `capacity`, which is a constant."""
    kind = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = on_stack(builder, context.get_data_type(kind.dtype), capacity.literal_value)
        return wrapped(context, builder, kind, data, values[1])

    return kind(capacity, types.intp, dtype), generate
