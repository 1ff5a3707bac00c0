"""`&&`, `||`, `?:`, `Alt$` and the condition of `MinIf$`: what is not reached does not count."""

import numpy as np

from pytmva._arrays import Bools
from pytmva.data.formula.operators import select, truth
from pytmva.data.formula.values import (
    ABSENT,
    OUTSIDE,
    SKIPPED,
    UNUSABLE,
    Value,
    flag_where,
    merged,
)


def reaches(name: str, first: Value, position: int) -> Bools:
    """Return where the operand at `position` is needed, given the first operand."""
    if name == "Alt$":
        return ~first.lacks(ABSENT)
    if name == "If$":
        return truth(first.settled().data) & first.lacks(ABSENT)
    taken = truth(first.data)
    if name == "||" or position == 2:
        taken = ~taken
    return taken if first.flags is None else taken & first.lacks(UNUSABLE)


def combine(name: str, operands: list[Value], depth: int) -> Value:
    first, second = operands[:2]
    flags = [
        operand.flags * reaches(name, first, position)
        for position, operand in enumerate(operands)
        if position and operand.flags is not None
    ]
    kept = first.flags
    if name == "&&":
        data = truth(first.data) & truth(second.data)
    elif name == "||":
        data = truth(first.data) | truth(second.data)
    elif name == "?":
        data = select(truth(first.data), second.data, operands[2].data)
    elif name == "Alt$":
        present = first.lacks(ABSENT)
        data = select(present, first.data, second.data)
        kept = None if kept is None else kept * present
    else:
        data = second.data
        failed = flag_where(np.logical_not(reaches(name, first, 1)), SKIPPED)
        kept = merged([None if kept is None else kept & ~OUTSIDE, failed])
    return Value(data, depth, merged([kept, *flags]))
