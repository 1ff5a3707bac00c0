"""The numba decorators, and a compile cache that many jobs can share.

numba's own cache misses changes to a callee in another file, fails on a read-only or truncated
cache, and numbers its files from an unlocked index. Ours names each file by a digest of all that
determines its content, and treats any failure as a miss.
"""

import functools
import hashlib
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numba
from numba.core import caching, serialize
from numba.core.runtime import rtsys
from numba.core.types import BaseNamedTuple, BaseTuple, unliteral

from pytmva._files import replacing

P = ParamSpec("P")
R = TypeVar("R")

_ROOT = Path(__file__).parent.parent
_IMPORT = re.compile(r"^from (pytmva[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that Python calls. It runs without the GIL, and cannot allocate."""
    return _compiled(function, _nrt=False)


def inner(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that only kernels call, which spares building its Python wrapper."""
    return _compiled(function, _nrt=False, no_cpython_wrapper=True)


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """Like `inner`, but copied into each caller, where constant arguments simplify it."""
    return _compiled(function, _nrt=False, no_cpython_wrapper=True, forceinline=True)


def allocating_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a kernel that may create arrays, at the price of counting references to them."""
    return _compiled(function, _nrt=True)


def compiled_for(function: Any, *arguments: Any) -> Callable[..., Any]:
    """Return a kernel's entry point, which must be given arguments of exactly these types.

    It skips finding their types at every call, which for named tuples can outweigh the work.
    """
    return function.compile(tuple(map(numba.typeof, arguments)))


def _compiled(function: Callable[P, R], **options: bool) -> Callable[P, R]:
    # fastmath is explicit because a callee would inherit its caller's, and then miss NaN.
    dispatcher = numba.njit(
        nogil=True, fastmath=False, error_model="numpy", no_cfunc_wrapper=True, **options
    )(function)
    # Left alone, numba compiles a callee again for each constant that it is called with.
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: resolve(tuple(map(unliteral, args)), kws)
    with suppress(Exception):  # nowhere to write, or numba's private API changed: run uncached
        dispatcher._cache = _Cache(function)
        # This hook imports every numba extension, awkward among them. Compiling does that anyway.
        dispatcher._compilation_chain_init_hook = lambda: None
    return dispatcher


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):
            rtsys.initialize(context)  # all that finished code needs of the compiler's set-up
            content = self._path(signature, context.codegen()).read_bytes()
            return self._impl.rebuild(context, serialize.cloudpickle.loads(content))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if self._impl.check_cachable(result):
            with suppress(OSError), replacing(self._path(signature, result.codegen)) as temporary:
                temporary.write_bytes(serialize.dumps(self._impl.reduce(result)))

    def _path(self, signature: Any, codegen: Any) -> Path:
        function = self._py_func
        key = (
            [_source_digest(name) for name in (function.__module__, *_homes(signature))],
            function.__module__,
            str(signature),
            codegen.magic_tuple(),
            numba.__version__,
            numba.config.BOUNDSCHECK,
            sys.version,
        )
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:32]
        return Path(self._cache_path, f"{function.__qualname__}-{digest}.nbc")


def _homes(kinds: Any) -> Iterator[str]:
    """Yield the modules of the named tuples among some types, which may bring their own kernels."""
    for kind in kinds:
        if isinstance(kind, BaseNamedTuple):
            yield kind.instance_class.__module__
        if isinstance(kind, BaseTuple):
            yield from _homes(kind)


@functools.cache
def _source_digest(module: str) -> str:
    """Digest a module's source, and that of every module of ours that it imports at any remove."""
    sources: dict[str, str] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        if name not in sources:
            sources[name] = _source(name)
            for parent, members in _IMPORT.findall(sources[name]):
                pending += [parent, *(f"{parent}.{m}" for m in re.findall(r"\w+", members))]
    return hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()


@functools.cache
def _source(name: str) -> str:
    """Return the text of a module, or nothing if `name` is only a member of one."""
    stem = _ROOT.joinpath(*name.split("."))
    files = filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py"))
    return "".join(file.read_text("utf-8") for file in files)
