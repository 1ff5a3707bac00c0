"""From a formula of declared variables and spectators to the steps that a model keeps."""

import math
from collections.abc import Mapping, Sequence

from pytmva.data.formula import operators
from pytmva.data.formula.formula import Formula
from pytmva.data.formula.syntax import Branch, Call, Guard, Node, Number, Problem
from pytmva.data.formula_steps import MAX_STACK, OPERANDS, Op, Step
from pytmva.data.variables import Variable
from pytmva.errors import suggest

_OPERATORS = {
    "+": Op.ADD, "-": Op.SUBTRACT, "*": Op.MULTIPLY, "/": Op.DIVIDE, "^": Op.POWER,
    "%": Op.REMAINDER, "&": Op.BIT_AND, "|": Op.BIT_OR,
    "<<": Op.SHIFT_LEFT, ">>": Op.SHIFT_RIGHT,
    "<": Op.LESS, "<=": Op.AT_MOST, ">": Op.GREATER, ">=": Op.AT_LEAST,
    "==": Op.EQUAL, "!=": Op.UNEQUAL, "&&": Op.AND, "||": Op.OR, "!": Op.NOT, "?": Op.CHOOSE,
}  # fmt: skip
_FUNCTIONS = (
    {op.name.lower(): op for op in Op if op >= Op.MIN and op not in (Op.POWER, Op.SQUARE)}
    | {"pow": Op.POWER, "sq": Op.SQUARE, "abs": Op.ABS, "fabs": Op.ABS}
    | {name: Op.INT for name, cast in operators.CASTS.items() if cast is operators.CASTS["int"]}
)
_ALIASES = {"power": Op.POWER, **dict.fromkeys(("ulong64_t", "ulong_t", "uint64_t"), Op.INT)}
_KNOWN = {name.lower(): op for name, op in (_OPERATORS | _FUNCTIONS | _ALIASES).items()}


def names_of(variables: Sequence[Variable], spectators: Sequence[Variable]) -> dict[str, Step]:
    """Return what reads each of them, by label and by expression.

    A spectator goes before a variable of the same name, since it keeps an integer exact.
    """
    return {
        getattr(variable, name): (source.name, column)
        for name in ("label", "expression")
        for source, declared in ((Op.VARIABLE, variables), (Op.SPECTATOR, spectators))
        for column, variable in enumerate(declared)
    }


def steps_of(text: str, names: Mapping[str, Step]) -> tuple[Step, ...]:
    """Return the steps for a `Program`. Any part of the text that is among `names` is read."""
    steps: list[Step] = []
    pending = [(Formula(text).root, 1)]
    longest = max(map(len, names), default=0)
    try:
        while pending:  # a node, then its operands from the last: the reverse of the steps
            node, depth = pending.pop()
            if depth > MAX_STACK:
                raise Problem(node.span, f"This is nested more than {MAX_STACK} deep.")
            step = _named(text, node, names, longest) or _step(node, names)
            if step:
                steps.append(step)
            if not step or OPERANDS[Op[step[0]]]:
                pending += [(operand, depth + i) for i, operand in enumerate(node.operands)]
    except Problem as problem:
        raise problem.within(text) from None
    return tuple(reversed(steps))


def _named(text: str, node: Node, names: Mapping[str, Step], longest: int) -> Step | None:
    if isinstance(node, Number) or node.span.end - node.span.start > 4 * longest + 100:
        return None
    own = Variable.parse(text[node.span.start : node.span.end]).expression
    while own not in names and node.parenthesised and own.startswith("(") and own.endswith(")"):
        own = own[1:-1]
    return names.get(own)


def _step(node: Node, names: Mapping[str, Step]) -> Step | None:
    """Return None for a node that passes its operand on."""
    if isinstance(node, Number) and math.isfinite(node.value):
        return Op.NUMBER.name, node.value.item() + 0  # which makes a bool a number
    if isinstance(node, Branch):
        raise Problem(
            node.span,
            f"'{node.name}' is not among the variables and spectators, which are all that a "
            f"Reader has.{suggest(node.name, names) or ' Declare it with AddSpectator.'}",
        )
    if isinstance(node, Call) and not node.operands and not node.calls_custom:
        return _step(Number(node.span, node.name, value=node.function()), names)
    if len(node.operands) == 1 and node.name in ("+", "double", "Double_t", "-"):
        return (Op.NEGATE.name, 0) if node.name == "-" else None
    name = node.name.removeprefix("std::").removeprefix("TMath::").lower()
    op = _KNOWN.get(name)
    if op and isinstance(node, Call | Guard) and not node.calls_custom:
        return op.name, 0
    raise Problem(
        node.span,
        f"A model cannot keep '{node.name}' in a formula of its own. Declare this part as a "
        "variable or spectator.",
    )
