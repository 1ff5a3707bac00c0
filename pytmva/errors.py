"""What pytmva raises and warns about."""

import difflib
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_NOT_USERS = {"pytmva", "functools", "contextlib"}
_noted: ContextVar[list[str]] = ContextVar("noted")
_held: ContextVar[list[str] | None] = ContextVar("held", default=None)


class PytmvaError(ValueError):
    """Input that pytmva cannot use. The message names the cause."""


class DataError(PytmvaError):
    """A problem with a tree, a branch, or the events in them."""


class FormulaError(PytmvaError):
    """A formula that cannot be parsed or evaluated."""


class OptionError(PytmvaError):
    """An unknown option, or a value that the option does not take."""


class WeightFileError(PytmvaError):
    """A weight file that is damaged, foreign or inconsistent."""


class MissingFileError(PytmvaError, FileNotFoundError):
    """An input file that does not exist."""


class PytmvaWarning(UserWarning):
    """Input that can be used, but probably is not what was meant."""


@contextmanager
def noting_warnings(messages: list[str]) -> Iterator[None]:
    """Also append our warnings to a list, whether or not the user's filters show them."""
    token = _noted.set(messages)
    try:
        yield
    finally:
        _noted.reset(token)


@contextmanager
def holding_warnings() -> Iterator[list[str]]:
    """Yield a list that takes this thread's warnings, which are then not issued."""
    messages: list[str] = []
    token = _held.set(messages)
    try:
        with noting_warnings([]):
            yield messages
    finally:
        _held.reset(token)


def warn(message: str) -> None:
    """Issue a `PytmvaWarning` that points at the user's line rather than ours."""
    _noted.get([]).append(message)
    if (held := _held.get()) is not None:
        held.append(message)
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _NOT_USERS:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, PytmvaWarning, stacklevel=level)


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence, with a leading space, that offers the nearest choices; or nothing."""
    spellings = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.casefold(), spellings, n=3)
    if not nearest:
        return ""
    return f" Did you mean {' or '.join(repr(spellings[match]) for match in nearest)}?"
