"""Which of a model's parts scores an event, by formulas of its variables and spectators."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np

from pytmva._arrays import Array, Float32s, Float64s, Integers
from pytmva._jit import allocating_kernel, inlined, inner, kernel
from pytmva.data.formula_steps import Op
from pytmva.data.sample import Sample
from pytmva.errors import DataError
from pytmva.numerics.dense import BLOCK
from pytmva.numerics.stack import stack_array
from pytmva.numerics.tables import ForTables
from pytmva.predictors.program import ROOM, PackedProgram, Program, run_lanes

NOWHERE, NO_FOLD, ROUNDED = -1, -2, -3
"""In place of a part's number: no cut holds, or the event's number is missing, unfit or unsure."""

NO_SPECTATORS = np.empty(0), np.empty(0, np.int64)

_INEXACT = -(2**63)  # as a whole part


class PackedSwitch(NamedTuple):
    steps: PackedProgram
    starts: Integers
    needed: Integers
    n_spectators: int
    n_folds: int


class Switch(msgspec.Struct, frozen=True, eq=False, dict=True):
    """The first of some cuts that holds; or with `n_folds`, the value of one formula."""

    programs: tuple[Program, ...]
    n_spectators: int
    n_folds: int = 0

    def __post_init__(self) -> None:
        if not self.programs or (self.n_folds and len(self.programs) > 1) or self.n_folds < 0:
            raise ValueError("the formulas do not match the parts that they choose")

    @property
    def n_parts(self) -> int:
        return self.n_folds or len(self.programs)

    @cached_property
    def needed(self) -> tuple[int, ...]:
        """The numbers of the spectators that it reads."""
        return tuple(sorted(set().union(*(p.columns(Op.SPECTATOR) for p in self.programs))))

    @cached_property
    def _variables(self) -> Integers:
        return np.array([*set().union(*(p.columns(Op.VARIABLE) for p in self.programs))], np.int64)

    @cached_property
    def packed(self) -> PackedSwitch:
        steps = map(np.concatenate, zip(*(p.packed for p in self.programs), strict=True))
        starts = np.cumsum([0, *(len(program.steps) for program in self.programs)])
        needed = np.array(self.needed, np.int64)
        return PackedSwitch(PackedProgram(*steps), starts, needed, self.n_spectators, self.n_folds)

    @cached_property
    def _entries(self) -> ForTables:
        parts = np.empty(0, np.int64)
        return ForTables(_choose_all, self.packed, self._variables, BLOCK, *NO_SPECTATORS, parts)

    def choose(self, values: Float32s, columns: Sequence[Array]) -> Integers:
        """Return each event's part, or NOWHERE. `columns` are those of the needed spectators."""
        parts, choose = np.empty(len(values), np.int64), self._entries[values.dtype]
        choose(self.packed, values, self._variables, BLOCK, *self.read(columns), parts)
        if len(parts) and parts.min() < NOWHERE:
            self._refuse(parts.min(), [column[parts.argmin()] for column in columns])
        return parts

    def read(self, columns: Sequence[Array]) -> tuple[Float64s, Integers]:
        """Return the events' spectators in both forms, flat. Only the needed ones are filled."""
        if not self.needed:
            return NO_SPECTATORS
        shape = len(columns[0]) + BLOCK, self.n_spectators  # the last block reads past the events
        reals, wholes = np.empty(shape), np.empty(shape, np.int64)
        for number, column in zip(self.needed, columns, strict=True):
            read_spectator(compilable(column), number, reals, wholes)
        return reals.ravel(), wholes.ravel()

    def choose_among(self, sample: Sample) -> Integers:
        return self.choose(sample.values, [sample.spectators[number] for number in self.needed])

    def _refuse(self, fault: int, given: list[Any]) -> None:
        formula, values = self.programs[0].text, ", ".join(map(str, given))
        if fault == ROUNDED:
            raise DataError(
                f"The fold is chosen by {formula!r}, but {values} is a {given[0].dtype} so large "
                "that it may have been rounded, and the event could reach a model that was "
                "trained on it. Keep event numbers in 64-bit integers, such as array('q', [0])."
            )
        raise DataError(
            f"For {values}, {formula!r} is not a whole number from 0 to {self.n_folds - 1}, so it "
            "chooses no fold."
        )


def compilable(column: Array) -> Array:
    """Return the same numbers in one of the four types that `read_spectator` is compiled for."""
    wide = {"f": np.float32 if column.itemsize <= 4 else np.float64, "u": np.uint64}
    return np.require(column, wide.get(column.dtype.kind, np.int64), ["C", "W", "A"])


@kernel
def read_spectator(column: Array, number: int, reals: Float64s, wholes: Integers) -> None:
    for i in range(len(column)):
        reals[i, number], wholes[i, number] = both_forms(column[i])


@inner
def both_forms(value: Any) -> tuple[float, Any]:
    """Return a number as a double, and its whole part if that is beyond doubt."""
    exact = True
    if isinstance(value, np.float32):
        exact = bool(abs(value) < 2.0**24)
    elif isinstance(value, np.float64):
        exact = bool(abs(value) < 2.0**53)
    return np.float64(value), np.int64(value) if exact else _INEXACT


@inner
def choose_part(switch: PackedSwitch, x: Float32s, reals: Float64s, wholes: Integers) -> int:
    stacks = stack_array(ROOM, ROOM, np.float64), stack_array(ROOM, ROOM, np.int64)
    part = stack_array(1, 1, np.int64)
    choose_lanes(switch, x, 1, reals, wholes, stacks, part)
    return part[0]


@inlined
def choose_lanes(
    switch: PackedSwitch,
    x: Float32s,
    lanes: int,
    reals: Float64s,
    wholes: Integers,
    stacks: tuple[Float64s, Integers],
    parts: Integers,
) -> None:
    (codes, numbers), values, folds = switch.steps, stacks[0], switch.n_folds
    for i in range(len(parts)):
        parts[i] = NOWHERE
    for part in range(len(switch.starts) - 2, -1, -1):  # so the first cut that holds decides
        own = slice(switch.starts[part], switch.starts[part + 1])
        program = PackedProgram(codes[own], numbers[own])
        run_lanes(program, x, lanes, (reals, wholes, switch.n_spectators), stacks)
        for i in range(len(parts)):
            holds = np.int64(values[i] >= 0.5)  # as for any of TMVA's cuts
            parts[i] ^= (parts[i] ^ part) & -holds  # a choice would become a slow, masked store
    for i in range(len(parts) if folds else 0):
        value = values[i]
        parts[i] = int(value) if 0 <= value < folds and value == int(value) else NO_FOLD
        for number in switch.needed:
            at = i * switch.n_spectators + number
            if wholes[at] == _INEXACT:
                parts[i] = NOWHERE if math.isnan(reals[at]) else ROUNDED
                break


@allocating_kernel
def _choose_all(
    switch: PackedSwitch,
    values: Float32s,
    variables: Integers,
    lanes: int,
    reals: Float64s,
    wholes: Integers,
    parts: Integers,
) -> None:
    block = np.empty(values.shape[1] * lanes, np.float32)
    stacks = np.empty(ROOM * lanes), np.empty(ROOM * lanes, np.int64)
    for first in range(0, len(parts), lanes):
        own, events = parts[first : first + lanes], values[first:]
        for j in variables:
            row = block[j * lanes :]
            for i in range(len(own)):
                row[i] = events[i, j]
        at = first * switch.n_spectators
        choose_lanes(switch, block, lanes, reals[at:], wholes[at:], stacks, own)
