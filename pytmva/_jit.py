"""The numba decorators."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numba
from numba._dispatcher import compute_fingerprint
from numba.core.types import unliteral
from numba.extending import register_jitable

from pytmva._compile_cache import Cache

P = ParamSpec("P")
R = TypeVar("R")

_entries: dict[tuple[Any, bytes], Callable[..., Any]] = {}


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that Python calls. It runs without the GIL, and cannot allocate."""
    return _compiled(function, _nrt=False)


def inner(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that only kernels call, which spares building its Python wrapper."""
    return _compiled(function, _nrt=False, no_cpython_wrapper=True)


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """Like `inner`, but copied into each caller, where constant arguments simplify it."""
    return _compiled(function, _nrt=False, no_cpython_wrapper=True, forceinline=True)


def reentrant(function: Callable[P, R]) -> Callable[P, R]:
    """Like `inner`, for a function that can reach itself with arguments of other types.

    numba would take that for recursion, and cache code with a call that it cannot resolve later.
    """
    return register_jitable(_nrt=False, fastmath=False, error_model="numpy")(function)


def allocating_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a kernel that may create arrays, at the price of counting references to them."""
    return _compiled(function, _nrt=True)


def compiled_for(function: Any, *arguments: Any) -> Callable[..., Any]:
    """Return a kernel's entry point, which must be given arguments of exactly these types.

    It skips finding their types at every call, which for named tuples can outweigh the work.
    """
    key = function, compute_fingerprint(arguments)  # numba's own, and far quicker than `typeof`
    if key not in _entries:
        _entries[key] = function.compile(tuple(map(numba.typeof, arguments)))
    return _entries[key]


def _compiled(function: Callable[P, R], **options: bool) -> Callable[P, R]:
    # fastmath is explicit because a callee would inherit its caller's, and then miss NaN.
    dispatcher = numba.njit(
        nogil=True, fastmath=False, error_model="numpy", no_cfunc_wrapper=True, **options
    )(function)
    # Left alone, numba compiles a callee again for each constant that it is called with.
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: resolve(tuple(map(unliteral, args)), kws)
    dispatcher._cache = Cache(function)
    # This hook imports every numba extension, awkward among them. Compiling does that anyway.
    dispatcher._compilation_chain_init_hook = lambda: None
    return dispatcher
