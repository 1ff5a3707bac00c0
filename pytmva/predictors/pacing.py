"""Scoring in calls that are short enough for Ctrl-C, where one event can take a millisecond."""

import functools
import time
from collections.abc import Callable
from typing import TypeVar

from pytmva._arrays import Float32s, Float64s
from pytmva._stopping import stop_if_asked

P = TypeVar("P")

_FIRST_EVENTS = 256
_SECONDS = 0.2


def paced(score: Callable[[P, Float32s, Float64s], None]) -> Callable[..., None]:
    """Decorate a predictor's `score`. No score depends on the events that share its call."""

    @functools.wraps(score)
    def in_calls(predictor: P, values: Float32s, out: Float64s) -> None:
        start, size = 0, _FIRST_EVENTS
        while start < len(values):
            stop_if_asked()
            rows, began = slice(start, start + size), time.perf_counter()
            score(predictor, values[rows], out[rows])
            seconds = max(time.perf_counter() - began, 1e-6)
            start, size = rows.stop, max(int(size * _SECONDS / seconds), _FIRST_EVENTS)

    return in_calls
