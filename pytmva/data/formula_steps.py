"""The operations of a formula that is kept in a model. Weight files hold their names."""

from enum import IntEnum, auto

MAX_STACK = 64

Step = tuple[str, int | float]
"""An operation's name, and the column or the number if it reads one."""


class Op(IntEnum):
    """Kernels test for ranges, so each group stays together."""

    NUMBER, VARIABLE, SPECTATOR, CHOOSE = auto(), auto(), auto(), auto()
    INT, ABS = auto(), auto()
    REMAINDER, BIT_AND, BIT_OR, SHIFT_LEFT, SHIFT_RIGHT = auto(), auto(), auto(), auto(), auto()
    ADD, SUBTRACT, MULTIPLY, DIVIDE, NEGATE = auto(), auto(), auto(), auto(), auto()
    LESS, AT_MOST, GREATER, AT_LEAST = auto(), auto(), auto(), auto()
    EQUAL, UNEQUAL, AND, OR, NOT = auto(), auto(), auto(), auto(), auto()
    MIN, MAX, POWER, FMOD, HYPOT, ATAN2 = auto(), auto(), auto(), auto(), auto(), auto()
    SQUARE, SQRT, EXP, LOG, LOG10, ERF = auto(), auto(), auto(), auto(), auto(), auto()
    FLOOR, CEIL, SIN, COS, TAN, ASIN = auto(), auto(), auto(), auto(), auto(), auto()
    ACOS, ATAN, SINH, COSH, TANH = auto(), auto(), auto(), auto(), auto()


OPERANDS = (
    {op: 2 if Op.REMAINDER <= op <= Op.ATAN2 else 1 for op in Op}
    | {Op.NUMBER: 0, Op.VARIABLE: 0, Op.SPECTATOR: 0}
    | {Op.NEGATE: 1, Op.NOT: 1, Op.CHOOSE: 3}
)
