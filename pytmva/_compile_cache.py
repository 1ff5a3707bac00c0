"""A cache of compiled code that many jobs, versions and CPUs can share.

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
from typing import Any

import numba
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys
from numba.core.types import BaseNamedTuple, BaseTuple
from numba.misc.appdirs import user_cache_dir

from pytmva._files import replacing

_ROOT = Path(__file__).parent.parent
_IMPORT = re.compile(r"^from (pytmva[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)

_said: set[str] = set()


class Cache(caching.NullCache):  # type: ignore[misc]
    """It reads from any of its folders, so an install that is read-only can come compiled."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        for path in self._paths(signature, context.codegen()):
            with suppress(Exception):
                payload = serialize.cloudpickle.loads(path.read_bytes())
                rtsys.initialize(context)  # all that finished code needs of the compiler's set-up
                return compiler.CompileResult._rebuild(context, *payload)
        _say_once("pytmva is compiling the code that this job uses. Later runs start faster.")
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # addresses in this process
            return
        for path in self._paths(signature, result.codegen):
            with suppress(OSError):
                with replacing(path) as temporary:
                    temporary.write_bytes(serialize.dumps(result._reduce()))
                return
        _say_once(
            "pytmva cannot keep its compiled code, so later runs will compile it again. "
            "Set NUMBA_CACHE_DIR to a folder that can be written."
        )

    def _paths(self, signature: Any, codegen: Any) -> list[Path]:
        function = self._function
        key = (
            [_source_digest(name) for name in (function.__module__, *_homes(signature))],
            function.__module__,
            str(signature),
            codegen.magic_tuple(),
            numba.__version__,
            numba.config.BOUNDSCHECK,
            sys.version,
        )
        name = f"{function.__qualname__}-{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.nbc"
        return [folder / name for folder in _folders()]


def _folders() -> list[Path]:
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, "pytmva")]
    home = Path(user_cache_dir("pytmva", False))  # it keeps its ~ if the user has no home
    return [_ROOT / "pytmva" / "__pycache__", *[home] * home.is_absolute()]


def _say_once(text: str) -> None:
    from pytmva import log  # not at the top, where each change to it would recompile every kernel

    if text not in _said and not log.style().silent:
        _said.add(text)
        print(text, file=sys.stderr)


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
