"""The one thread pool. Kernels release the GIL, so threads are enough."""

import functools
import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from pathlib import Path
from typing import Any, TypeVar

from pytmva._stopping import stop_if_asked, stopping_helpers
from pytmva.errors import OptionError

T = TypeVar("T")
R = TypeVar("R")

_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")

_chosen: int | None = None
_blas_lock, _blas_limit, _blas_holders = threading.RLock(), ExitStack(), set[object]()


def set_threads(count: int | None) -> None:
    """Use `count` threads; with None, as many as this job may use. Results do not depend on it."""
    global _chosen
    if count is not None and not (isinstance(count, int) and count >= 1):
        raise OptionError(f"The number of threads must be a whole number from 1 up, not {count!r}.")
    _chosen = count
    _pool.cache_clear()


def thread_count() -> int:
    return _chosen or _allowed_threads()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep numpy's linear algebra on the calling thread for a while.

    Its own threads would ignore our limit, compete with ours, and change the order of sums. The
    setting is the whole process's, so it lasts until the last thread has left. It can decorate too.
    """
    holder, blas = object(), _blas()
    try:
        with _blas_lock:
            _blas_holders.add(holder)
            if len(_blas_holders) == 1:
                for library in blas:
                    if (count := library.num_threads) != 1:
                        _blas_limit.callback(library.set_num_threads, count)
                        library.set_num_threads(1)
        yield
    finally:
        with _blas_lock:
            _blas_holders.discard(holder)
            if not _blas_holders:
                _blas_limit.close()


def submit(function: Callable[..., R], *arguments: Any) -> Future[R]:
    """Run a function on the pool. Never wait for one that has not started: the pool may be full."""
    return _pool().submit(copy_context().run, function, *arguments)


def parallel_map(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Return `function(item)` for each item, in order. The caller works too, so calls can nest."""
    pending = deque(enumerate(items))
    results: list[Any] = [None] * len(pending)

    def work() -> None:
        try:
            while True:
                try:
                    index, item = pending.popleft()
                except IndexError:
                    return
                stop_if_asked()
                results[index] = function(item)
        finally:
            pending.clear()  # after an error or Ctrl-C, nobody starts another item

    if (count := min(thread_count(), len(pending))) <= 1:
        work()
        return results
    helpers: list[Future[None]] = []
    try:
        with stopping_helpers():
            helpers += (submit(work) for _ in range(count - 1))
            work()
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
    except BaseException:
        wait([helper for helper in helpers if not helper.cancel()])
        raise
    return results


def slices(length: int, size: int) -> list[slice]:
    """Cut a range into even pieces of at most `size`, the same for any number of threads."""
    count = math.ceil(length / size)
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(1, thread_count() - 1), thread_name_prefix="pytmva")


@functools.cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (it brings a BLAS of its own, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


@functools.cache
def _allowed_threads() -> int:
    """Return the smallest of the CPU affinity, the usual variables and the cgroup quota."""
    limits = [os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    for variable in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"):
        with suppress(KeyError, ValueError):
            limits.append(int(os.environ[variable].partition(",")[0]))
    for controller, files in ("", ["cpu.max"]), ("cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        for folder in cgroup_folders(controller):
            with suppress(OSError, ValueError):
                quota, period = " ".join((folder / f).read_text() for f in files).split()
                limits.append(math.ceil(int(quota) / int(period)))
    return min(limit for limit in limits if limit > 0)


def cgroup_folders(controller: str) -> list[Path]:
    """A batch slot is a cgroup below the root, and the limits of any group above it hold too.

    Only in version 1 of cgroups has each `controller` a folder of its own.
    """
    groups = {Path()}
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            own = Path(line.split(":", 2)[-1].lstrip("/"))
            groups |= {own, *own.parents}
    return [_CGROUPS / controller / group for group in groups]


def _after_fork() -> None:
    """A child inherits the pool and the lock, but not the threads."""
    global _blas_lock
    _blas_lock = threading.RLock()
    _pool.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
