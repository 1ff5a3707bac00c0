"""FDA's formulas, in which `(0)` is the first parameter and `x0` the first variable."""

import re

from pytmva.data.formula.compiling import steps_of
from pytmva.data.formula.formula import Formula
from pytmva.data.formula.syntax import Branch, Node, Number, marked
from pytmva.data.formula_steps import Op, Step
from pytmva.errors import FormulaError

PARAMETER = re.compile(r"\((0|[1-9][0-9]{0,8})\)")

_TRUTHS = {"<", "<=", ">", ">=", "==", "!=", "&&", "||", "!", "int"}
_KEEP_WHOLE = {"+", "-", "*", "abs"}


def parametric_steps(text: str, n_variables: int, n_parameters: int) -> tuple[Step, ...]:
    """Return steps that read the parameters as spectators."""
    names = {f"x{j}": (Op.VARIABLE.name, j) for j in range(n_variables)}
    names |= {f"p{k}": (Op.SPECTATOR.name, k) for k in range(n_parameters)}
    named = PARAMETER.sub(r"(p\1)", text)
    wholes: set[Node] = set()
    for node in reversed(list(Formula(named).root.walk())):  # operands come first
        if isinstance(node, Branch) and node.name not in names:
            message = (
                f"'{node.name}' is unknown: the variables are x0 to x{n_variables - 1}, and there "
                f"are {n_parameters} parameters, numbered from (0)."
            )
            raise FormulaError(marked(named, node.span, message))
        if doubt := _doubt(node, wholes):
            raise FormulaError(marked(named, node.span, doubt))
        if _is_whole(node, wholes):
            wholes.add(node)
    return steps_of(named, names)


def _is_whole(node: Node, wholes: set[Node]) -> bool:
    """Tell whether C++ would give the node an integer type."""
    if isinstance(node, Number):
        return node.value.dtype.kind != "f"
    if node.name == "?":
        return wholes.issuperset(node.operands[1:])
    return node.name in _TRUTHS or (node.name in _KEEP_WHOLE and wholes.issuperset(node.operands))


def _doubt(node: Node, wholes: set[Node]) -> str | None:
    """TMVA hands this formula to C++, which reads a few things unlike every other formula."""
    if node.name == "/" and wholes.issuperset(node.operands):
        return "TMVA's FDA would drop the remainder here. Write one side with a point, as in 1./2."
    if node.name == "^" and node.operands[0].name == "^" and not node.operands[0].parenthesised:
        return "A power of a power can be read in two ways. Add parentheses."
    if isinstance(node, Number) and re.fullmatch(r"0\d+", node.name):
        return "TMVA's FDA would read this number as octal. Leave out the leading 0."
    return None
