"""A scalar formula as steps for a stack machine, which a weight file holds and a kernel runs.

Every value is a double together with its whole part, so `%` is exact on 64-bit event numbers.
"""

import math
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from pytmva._arrays import Float32s, Float64s, Integers
from pytmva._jit import inlined, inner
from pytmva.data.formula_steps import MAX_STACK, OPERANDS, Op, Step

ROOM = MAX_STACK + 2  # every step looks at two values, whatever it needs


class PackedProgram(NamedTuple):
    codes: Integers
    """Rows of: operation; operands; a column or a whole part; whether any step needs wholes."""
    numbers: Float64s


class Program(msgspec.Struct, frozen=True, eq=False, dict=True):
    """`pytmva.data.formula.compiling.steps_of` gives the steps."""

    text: str
    steps: tuple[Step, ...]

    def __post_init__(self) -> None:
        depth = 0
        for name, argument in self.steps:
            if name not in Op.__members__:
                raise ValueError(f"the formula has the unknown operation {name!r}")
            if not (math.isfinite(argument) and -(2**63) <= _whole_part(argument) < 2**64):
                raise ValueError(f"the formula has the number {argument}")
            depth -= OPERANDS[Op[name]]
            if not 0 <= depth < MAX_STACK:
                raise ValueError("the steps of the formula do not fit together")
            depth += 1
        if depth != 1:
            raise ValueError("the formula does not give one value")

    def columns(self, source: Op) -> set[int]:
        """Return the numbers of the variables, or the spectators, that it reads."""
        return {int(argument) for name, argument in self.steps if name == source.name}

    def check(self, n_variables: int, n_spectators: int = 0) -> None:
        for source, count in (Op.VARIABLE, n_variables), (Op.SPECTATOR, n_spectators):
            if not all(0 <= column < count for column in self.columns(source)):
                raise ValueError(f"a formula reads a {source.name.lower()} that does not exist")

    @cached_property
    def packed(self) -> PackedProgram:
        steps = [(Op[name], _whole_part(argument) % 2**64) for name, argument in self.steps]
        needs_wholes = any(Op.REMAINDER <= op <= Op.SHIFT_RIGHT for op, _ in steps)
        rows = [(op, OPERANDS[op], argument, needs_wholes) for op, argument in steps]
        numbers = np.array([argument for _, argument in self.steps], np.float64)
        return PackedProgram(np.array(rows, np.uint64).view(np.int64), numbers)


def _whole_part(number: float) -> int:
    return int(number) if isinstance(number, int) or abs(number) < 2**63 else 0


@inlined
def run_lanes(
    program: PackedProgram,
    x: Float32s,
    lanes: int,
    spectators: tuple[Float64s, Integers, int],
    stacks: tuple[Float64s, Integers],
) -> None:
    """Leave the events' values at the bottom of the first stack. Each has `ROOM * lanes` items.

    The spectators come in both forms, with the distance between events' own; 0 if all share them.
    """
    (reals, wholes, apart), (real, whole) = spectators, stacks
    needs_wholes, top, step = program.codes[0, 3], 0, 0
    while step < len(program.codes):
        op, argument = program.codes[step, 0], program.codes[step, 2]
        top -= program.codes[step, 1] * lanes
        a, b, first, second = real[top:], real[top + lanes :], whole[top:], whole[top + lanes :]
        if op == Op.NUMBER or (op == Op.SPECTATOR and not apart):
            value = program.numbers[step] if op == Op.NUMBER else reals[argument]
            exact = argument if op == Op.NUMBER else wholes[argument]
            if not needs_wholes and _adds_weighted_variable(program.codes[step:]):
                top, variable = top - lanes, x[program.codes[step + 1, 2] * lanes :]
                total, step = real[top:], step + 3
                for i in range(lanes):
                    total[i] += value * variable[i]
            else:
                for i in range(lanes):
                    a[i] = value
                for i in range(lanes if needs_wholes else 0):
                    first[i] = exact
        elif op == Op.SPECTATOR:
            for i in range(lanes):
                a[i], first[i] = reals[i * apart + argument], wholes[i * apart + argument]
        elif op == Op.CHOOSE:
            for i in range(lanes):
                chosen = i if a[i] != 0 else i + lanes
                a[i], first[i] = b[chosen], second[chosen]
        elif op == Op.INT:
            for i in range(lanes):
                a[i] = np.trunc(a[i])
        elif op == Op.ABS:
            for i in range(lanes):
                a[i], first[i] = abs(a[i]), -first[i] if a[i] < 0 else first[i]
        elif Op.REMAINDER <= op <= Op.SHIFT_RIGHT:
            for i in range(lanes):
                a[i], first[i] = _of_wholes(op, a[i], b[i], first[i], second[i])
        else:
            _on_reals(op, x[argument * lanes :], lanes, a, b)
            for i in range(lanes if needs_wholes else 0):
                first[i] = np.int64(a[i]) if abs(a[i]) < 2.0**63 else 0
        top, step = top + lanes, step + 1


@inlined
def _adds_weighted_variable(codes: Integers) -> bool:
    """Tell the usual term of a fitted formula, whose four steps are worth a loop of their own."""
    usual = Op.VARIABLE, Op.MULTIPLY, Op.ADD
    return len(codes) > 3 and (codes[1, 0], codes[2, 0], codes[3, 0]) == usual


@inlined
def _on_reals(op: int, variable: Float32s, lanes: int, a: Float64s, b: Float64s) -> None:
    """The usual operations have loops of their own, which become vectors."""
    if op == Op.VARIABLE:
        for i in range(lanes):
            a[i] = variable[i]
    elif op == Op.ADD:
        for i in range(lanes):
            a[i] += b[i]
    elif op == Op.SUBTRACT:
        for i in range(lanes):
            a[i] -= b[i]
    elif op == Op.MULTIPLY:
        for i in range(lanes):
            a[i] *= b[i]
    elif op == Op.DIVIDE:
        for i in range(lanes):
            a[i] = a[i] / b[i] if b[i] != 0 else 0.0
    elif Op.LESS <= op <= Op.AT_LEAST:
        below, equal = op <= Op.AT_MOST, (op == Op.AT_MOST) | (op == Op.AT_LEAST)
        for i in range(lanes):
            a[i] = (a[i] < b[i] if below else a[i] > b[i]) | (equal & (a[i] == b[i]))
    else:
        for i in range(lanes):
            a[i] = _of_reals(op, a[i], b[i])


@inner
def _of_wholes(op: int, a: float, b: float, i: int, j: int) -> tuple[float, int]:
    """The doubles give the signs, which tell a large unsigned number from a negative one."""
    negative = a < 0 and i < 0
    if op == Op.REMAINDER:
        size, divisor = np.uint64(-i if negative else i), np.uint64(-j if b < 0 else j)
        bits = np.int64(size % divisor) if divisor else np.int64(0)
        bits = -bits if negative else bits
    elif op == Op.BIT_AND:
        bits, negative = np.int64(i & j), negative and b < 0
    elif op == Op.BIT_OR:
        bits, negative = np.int64(i | j), negative or b < 0
    elif not 0 <= j < 64:
        bits = np.int64(-1 if negative and op == Op.SHIFT_RIGHT else 0)
    elif op == Op.SHIFT_LEFT:
        bits, negative = np.int64(i << j), a < 2.0**63
    else:
        bits = np.int64(i >> j) if negative else np.int64(np.uint64(i) >> np.uint64(j))
    return float(bits) if negative else float(np.uint64(bits)), bits  # type: ignore[return-value]


@inner
def _of_reals(op: int, a: float, b: float) -> float:
    if op == Op.NEGATE:
        return 0.0 - a
    if op <= Op.NOT:
        return 1.0 if _holds(op, a, b) else 0.0
    if op == Op.MIN:
        return b if b < a else a
    if op == Op.MAX:
        return b if a < b else a
    if op == Op.POWER:
        return a**b
    if op == Op.SQUARE:
        return a * a
    if op == Op.SQRT:
        return math.sqrt(abs(a))
    if op == Op.EXP:
        return 0.0 if a < -700 else math.exp(700.0 if a > 700 else a)
    if op == Op.LOG:
        return math.log(a) if a > 0 else 0.0
    if op == Op.LOG10:
        return math.log10(a) if a > 0 else 0.0
    if op == Op.FLOOR:
        return np.floor(a)
    if op == Op.CEIL:
        return np.ceil(a)
    if op == Op.FMOD:
        return np.fmod(a, b)
    if op == Op.HYPOT:
        return math.hypot(a, b)
    if op == Op.ERF:
        return math.erf(a)
    return _of_angles(op, a, b)


@inner
def _holds(op: int, a: float, b: float) -> bool:
    if op == Op.EQUAL:
        return a == b
    if op == Op.UNEQUAL:
        return a != b
    if op == Op.AND:
        return a != 0 and b != 0
    return (a != 0 or b != 0) if op == Op.OR else a == 0


@inner
def _of_angles(op: int, a: float, b: float) -> float:
    if op == Op.SIN:
        return math.sin(a)
    if op == Op.COS:
        return math.cos(a)
    if op == Op.TAN:
        return math.tan(a)
    if op == Op.ASIN:
        return 0.0 if abs(a) > 1 else math.asin(a)
    if op == Op.ACOS:
        return 0.0 if abs(a) > 1 else math.acos(a)
    if op == Op.ATAN:
        return math.atan(a)
    if op == Op.ATAN2:
        return math.atan2(a, b)
    if op == Op.SINH:
        return math.sinh(a)
    return math.cosh(a) if op == Op.COSH else math.tanh(a)
