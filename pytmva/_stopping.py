"""Ctrl-C reaches only the main thread. This passes it on to the threads that work for it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_flags: ContextVar[tuple[threading.Event, ...]] = ContextVar("flags", default=())


class Stopped(BaseException):
    """Nobody waits for this thread's work any more."""


def stop_if_asked() -> None:
    """Progress bars and `parallel_map` call it. A long loop that has neither must do so itself."""
    for flag in _flags.get():
        if flag.is_set():
            raise Stopped


@contextmanager
def stopping_helpers() -> Iterator[None]:
    """If the block raises, ask the threads that have a copy of its context to stop."""
    flag = threading.Event()
    token = _flags.set((*_flags.get(), flag))
    try:
        yield
    except BaseException:
        flag.set()
        raise
    finally:
        _flags.reset(token)
