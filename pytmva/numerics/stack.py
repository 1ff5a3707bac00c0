"""A scratch array for kernels, which cannot allocate."""
# mypy: disable-error-code="untyped-decorator"

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array


@intrinsic(prefer_literal=True)
def stack_array(_: Any, capacity: Any, length: Any) -> Any:
    """Return float32s that live as long as the caller: at most `capacity`, which is a constant."""
    kind = types.Array(types.float32, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        item = context.get_data_type(kind.dtype)
        size = context.get_constant(types.intp, context.get_abi_sizeof(item))
        data = cgutils.alloca_once(builder, item, size=capacity.literal_value)
        array = context.make_array(kind)(context, builder)
        populate_array(array, data, [values[1]], [size], size, meminfo=None)
        return array._getvalue()

    return kind(capacity, types.intp), generate
