"""Formulas that parse, but do not mean what they seem to."""

from pytmva.data.formula.syntax import Call, Node, Problem, marked
from pytmva.errors import warn

_ORDER = ("<", "<=", ">", ">=")
_C_LEVELS = (("|",), ("&",), ("==", "!="), _ORDER, ("<<", ">>"), ("+", "-"), ("*", "/", "%"))
_C_BINDING = {name: level for level, names in enumerate(_C_LEVELS) for name in names}


def check_grouping(text: str, root: Node) -> None:
    """Refuse `a<b<c`, and warn of the first place where ROOT's grouping is not C's."""
    surprises = []
    for node in filter(_is_c_operator, root.walk()):
        for on_right, operand in enumerate(node.operands):
            if operand.parenthesised or not _is_c_operator(operand):
                continue
            if node.name in _ORDER and operand.name in _ORDER:
                raise _chained_comparison(text, node)
            if _C_BINDING[operand.name] < _C_BINDING[node.name] + on_right:
                surprises.append((node, operand))
    if surprises:
        node, operand = surprises[0]
        left, right = (
            f"({_excerpt(text, side)})" if side is operand else _excerpt(text, side)
            for side in node.operands
        )
        message = f"As in ROOT, and unlike in C, this means {left}{node.name}{right}."
        warn(marked(text, node.span, f"{message} Add parentheses to say what you mean."))


def _is_c_operator(node: Node) -> bool:
    return isinstance(node, Call) and len(node.operands) == 2 and node.name in _C_BINDING


def _chained_comparison(text: str, node: Node) -> Problem:
    first, rest = node.operands
    meant = f"{_excerpt(text, first)}{node.name}{_excerpt(text, rest.operands[0])}"
    message = f"Comparisons cannot be chained. Did you mean {meant}&&{_excerpt(text, rest)}?"
    return Problem(node.span, message)


def _excerpt(text: str, node: Node) -> str:
    whole = " ".join(text[slice(*node.span)].split())
    return whole if len(whole) <= 80 else f"{whole[:35]}...{whole[-35:]}"
