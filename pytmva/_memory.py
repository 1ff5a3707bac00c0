"""Refusing what cannot fit, since a batch system would kill the job without a word."""

import functools
import math
import os
from contextlib import suppress

import msgspec
import numpy as np

from pytmva._threads import cgroup_folders
from pytmva.errors import PytmvaError


def require_memory(size: float, what: str, way_out: str) -> None:
    """`size` is in bytes. It should err on the low side, so that nothing is refused that fits."""
    if size > (limit := memory_limit()):
        raise PytmvaError(
            f"{what} would need at least {size / 2**30:.3g} GiB of memory, and this job has "
            f"{limit / 2**30:.3g} GiB. {way_out}"
        )


def bytes_in(value: object) -> int:
    """Return the size of the arrays in a model, or in any nest of structs and tuples."""
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.astuple(value)
    if isinstance(value, tuple | list):
        return sum(map(bytes_in, value))
    return value.nbytes if isinstance(value, np.ndarray) else 0


@functools.cache
def memory_limit() -> float:
    """Return the smallest of the machine's memory, the cgroup's limit and `ulimit -v`."""
    limits = [math.inf]
    with suppress(ImportError):  # Windows has neither
        import resource

        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for controller, name in ("", "memory.max"), ("memory", "memory.limit_in_bytes"):
        for folder in cgroup_folders(controller):
            with suppress(OSError, ValueError):
                limits.append(int((folder / name).read_text()))
    return min(limit for limit in limits if limit > 0)
