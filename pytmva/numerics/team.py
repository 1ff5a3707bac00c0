"""Sharing work among threads from inside a kernel, at under a microsecond a time.

A tree needs a dozen such steps in well under a millisecond, which the pool's 30 µs per task would
swamp. So while a team exists, its helpers wait by polling, each on a mailbox of its own. The leader
does any part that nobody has claimed, so a helper that is late or never starts does no harm.
"""
# mypy: disable-error-code="untyped-decorator"

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from pytmva._arrays import Integers
from pytmva._jit import inner, kernel
from pytmva._threads import submit
from pytmva.numerics.intrinsics import atomic_load, atomic_replace, atomic_store, yield_processor

WORTH_SHARING = 2000
"""So many simple steps take long enough to repay sharing them."""

_STATE, _TASK, _ARGUMENTS = range(3)
_IDLE, _POSTED, _CLAIMED, _DISMISSED = range(4)
_MAILBOX = 16  # words, so that no two mailboxes share a cache line
_POLLS_PER_YIELD = 2000

_WORD = ir.IntType(64)
_ENTRY = ir.FunctionType(ir.VoidType(), [_WORD, _WORD])


@contextmanager
def assemble(size: int) -> Iterator[Integers]:
    """Yield a team of `size` threads, the caller included, for `share`. `len(team)` is its size."""
    team = np.zeros((size, _MAILBOX), np.int64)
    helpers = []
    try:
        for part in range(1, size):
            helpers.append(submit(_help, team[part], part))
        yield team
    finally:
        team[:, _STATE] = _DISMISSED
        for helper in helpers:
            if not helper.cancel():
                helper.result()


def alone() -> Integers:
    """Return a team of the caller only."""
    return np.zeros((1, _MAILBOX), np.int64)


@intrinsic
def share(typing: Any, team: Any, worthwhile: Any, task: Any, arguments: Any) -> Any:
    """Call the kernel `task(part, *arguments)` for each part in `range(len(team))`, and wait.

    Unless it is `worthwhile`, the caller does all the parts itself. The task must not raise.
    """
    task_signature = task.get_call_type(typing, (types.int64, *arguments), {})
    lead = types.Dispatcher(_lead)
    lead_signature = lead.get_call_type(typing, (team, types.boolean, types.int64, types.int64), {})

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        # Helpers get two addresses: of the arguments, and of a function that unpacks them.
        place = cgutils.alloca_once_value(builder, values[3])
        entry = ir.Function(builder.module, _ENTRY, builder.module.get_unique_name("task"))
        entry.linkage = "internal"
        body = ir.IRBuilder(entry.append_basic_block())
        given = cgutils.unpack_tuple(body, body.load(body.inttoptr(entry.args[1], place.type)))
        converted = [
            context.cast(body, value, kind, wanted)
            for value, kind, wanted in zip(given, arguments, task_signature.args[1:], strict=True)
        ]
        compiled = task.dispatcher.overloads[task_signature.args]
        context.add_linking_libs([compiled.library])
        context.call_internal_no_propagate(
            body, compiled.fndesc, task_signature, [entry.args[0], *converted]
        )
        body.ret_void()
        addresses = [builder.ptrtoint(pointer, _WORD) for pointer in (entry, place)]
        return context.get_function(lead, lead_signature)(builder, [*values[:2], *addresses])

    return types.void(team, types.boolean, task, arguments), generate


@inner
def portion(length: int, part: int, parts: int) -> tuple[int, int]:
    """Return the start and stop of one part's even share of a range."""
    return length * part // parts, length * (part + 1) // parts


@intrinsic
def _call(_: Any, task: Any, part: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.call(builder.inttoptr(values[0], _ENTRY.as_pointer()), values[1:])
        return context.get_dummy_value()

    return types.void(types.int64, types.int64, types.int64), generate


@inner
def _lead(team: Integers, worthwhile: bool, task: int, arguments: int) -> None:
    if not worthwhile:
        for part in range(len(team)):
            _call(task, part, arguments)
        return
    for part in range(1, len(team)):
        team[part, _TASK], team[part, _ARGUMENTS] = task, arguments
        atomic_store(team[part], _STATE, _POSTED)
    _call(task, 0, arguments)
    for part in range(1, len(team)):
        _claim(team[part], part)
    for part in range(1, len(team)):
        _wait_while(team[part], _CLAIMED)


@kernel
def _help(mailbox: Integers, part: int) -> None:
    while True:
        state = atomic_load(mailbox, _STATE)
        if state == _DISMISSED:
            return
        if state == _POSTED:
            _claim(mailbox, part)
        else:
            _wait_while(mailbox, state)


@inner
def _claim(mailbox: Integers, part: int) -> None:
    if atomic_replace(mailbox, _STATE, _POSTED, _CLAIMED):
        _call(mailbox[_TASK], part, mailbox[_ARGUMENTS])
        atomic_store(mailbox, _STATE, _IDLE)


@inner
def _wait_while(mailbox: Integers, state: int) -> None:
    polls = 0
    while atomic_load(mailbox, _STATE) == state:
        polls += 1
        if polls % _POLLS_PER_YIELD == 0:
            yield_processor()
