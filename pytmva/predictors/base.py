"""What every predictor offers."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from numba import types
from numba.extending import overload

from pytmva._arrays import Array, Float32s, Float64s

COSTLY_TASK = 128
"""The `least_task` of a predictor that visits many stored events for each one."""

TableScorer = Callable[[Array, Sequence[Array], Float64s], bool]
"""Takes events of any type and layout, and the needed spectators. Tells if they may have a NaN."""


class Predictor(msgspec.Struct, frozen=True, eq=False, dict=True, tag_field="kind"):
    """A fitted function of the variables.

    Its fields are what a weight file stores. They may come from a damaged file, so
    `__post_init__` raises `ValueError` for anything that a kernel could trip over.
    """

    n_inputs: int

    @property
    def n_outputs(self) -> int:
        raise NotImplementedError

    @property
    def packed(self) -> tuple[Any, ...]:
        """A named tuple of arrays, of a class that is registered with `scores_events`."""
        raise NotImplementedError

    def score(self, values: Float32s, out: Float64s) -> None:
        """Fill `out` (events, outputs) from `values` (events, inputs). Both are C-ordered."""
        raise NotImplementedError

    @property
    def table_scorer(self) -> TableScorer | None:
        """If copying the events would outweigh the work, a way to score them as they are."""
        return None

    @property
    def least_task(self) -> int:
        """How many events are worth a thread's while."""
        return 8192

    @property
    def n_members(self) -> int:
        """How many equally plausible models the one output is the mean of; 0 if it is no mean."""
        return 0

    def score_members(self, values: Float32s) -> Float64s:
        """Return the scores (events, members) of C-ordered `values` (events, inputs)."""
        raise NotImplementedError


_EVENT_KERNELS: dict[type, Callable[..., None]] = {}


def scores_events(packed_class: type, event_kernel: Callable[..., None]) -> None:
    """Register the kernel that `score_event` calls for this kind of packed predictor."""
    _EVENT_KERNELS[packed_class] = event_kernel


def score_event(packed: Any, x: Float32s, out: Float64s) -> None:
    """In compiled code, fill `out` with any packed predictor's outputs for one event."""
    raise NotImplementedError("score_event is for compiled code")


@overload(score_event, jit_options={"_nrt": False})  # type: ignore[untyped-decorator]
def _choose_event_kernel(packed: types.BaseNamedTuple, x: Any, out: Any) -> Any:
    event_kernel = _EVENT_KERNELS[packed.instance_class]

    def call(packed: types.BaseNamedTuple, x: Any, out: Any) -> None:
        event_kernel(packed, x, out)

    return call
