"""Calling a kernel by its address, so that one compilation of the caller serves all its variants.

A callee that is named is copied into the caller, and both are optimised anew for each variant.
"""
# mypy: disable-error-code="untyped-decorator"

from typing import Any

from numba import types
from numba.extending import intrinsic


def address_of(function: Any, *kinds: types.Type) -> int:
    """Compile a kernel that returns nothing and never raises. The address holds in this process."""
    function.compile(kinds)
    compiled = function.overloads[kinds]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


@intrinsic
def call_at(_: Any, address: Any, arguments: Any) -> Any:
    """Call a kernel with a tuple of arguments. Nothing checks that they have its types."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention, kinds = context.call_conv, tuple(arguments)
        kind = convention.get_function_type(types.void, kinds)
        given = [builder.extract_value(values[1], i) for i in range(len(kinds))]
        callee = builder.inttoptr(values[0], kind.as_pointer())
        convention.call_function(builder, callee, types.void, kinds, given)
        return context.get_dummy_value()

    return types.void(types.int64, arguments), generate
