"""A scratch array for kernels, which cannot allocate."""
# mypy: disable-error-code="untyped-decorator"

from typing import Any

from numba import types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from pytmva.numerics.llvm import on_stack


@intrinsic(prefer_literal=True)
def stack_array(_: Any, capacity: Any, length: Any, dtype: Any) -> Any:
    """Return items that live as long as the caller: at most `capacity`, which is a constant."""
    kind = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        item = context.get_data_type(kind.dtype)
        size = context.get_constant(types.intp, context.get_abi_sizeof(item))
        data = on_stack(builder, item, capacity.literal_value)
        array = context.make_array(kind)(context, builder)
        populate_array(array, data, [values[1]], [size], size, meminfo=None)
        return array._getvalue()

    return kind(capacity, types.intp, dtype), generate
