"""What each rule of the grammar makes. Names and numbers of arguments are checked here."""

import re
from typing import Any

import numpy as np
from lark import Token, Transformer, v_args

from pytmva.data.formula import checks, custom, functions, operators
from pytmva.data.formula.syntax import (
    Branch,
    Call,
    Counter,
    CustomCall,
    Every,
    Follower,
    Guard,
    Node,
    Number,
    Problem,
    Reduction,
    Size,
    Span,
)
from pytmva.errors import suggest

_COUNTERS = ("Entry$", "Entries$", "Iteration$", "Length$")
_LOOP_FUNCTIONS = {
    "Alt$": 2,
    "Length$": 1,
    "Max$": 1,
    "MaxIf$": 2,
    "Min$": 1,
    "MinIf$": 2,
    "Sum$": 1,
}
_SPELLINGS = {"and": "&&", "or": "||", "not": "!", "**": "^"}
_INTEGER = re.compile(r"(0x[0-9a-f]{1,16}|0b[01]{1,64}|[0-9]{1,20})(?:u?l{0,2}|l{1,2}u)")
_DECIMAL = re.compile(r"((?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]+)?)([fl]?)")


@v_args(inline=True)
class Builder(Transformer[Token, Node]):
    """The parser calls these as it reduces, so that no depth of nesting needs recursion."""

    def choice(self, *operands: Node) -> Node:
        return checks.bounded(Guard(operands[0].span.to(operands[-1].span), "?", operands))

    def logic(self, left: Node, token: Token, right: Node) -> Node:
        return checks.bounded(Guard(left.span.to(right.span), _spelling(token), (left, right)))

    def binary(self, left: Node, token: Token, right: Node) -> Node:
        name, span = _spelling(token), left.span.to(right.span)
        return checks.bounded(Call(span, name, (left, right), function=operators.BINARY[name]))

    def unary(self, token: Token, operand: Node) -> Node:
        name, span = _spelling(token), span_of(token).to(operand.span)
        if name == "-" and isinstance(operand, Number) and operand.value.dtype == np.int64:
            return Number(span, name, value=-operand.value)  # an integer stays one
        return checks.bounded(Call(span, name, (operand,), function=operators.UNARY[name]))

    def cast(self, token: Token, *rest: Any) -> Node:
        operand = self.group(*rest) if token.type == "STATIC_CAST" else rest[0]
        typed = "".join(token.removeprefix("static_cast").split())[1:-1]
        name = next(name for name in operators.CASTS if name.replace(" ", "") == typed)
        span = span_of(token).to(operand.span)
        return checks.bounded(Call(span, name, (operand,), function=operators.CASTS[name]))

    def group(self, opening: Token, inner: Node, closing: Token) -> Node:
        inner.parenthesised = True
        inner.span = span_of(opening).to(span_of(closing))
        return inner

    def number(self, token: Token) -> Node:
        return Number(span_of(token), str(token), value=_number(token))

    def name(self, token: Token) -> Node:
        return Branch(span_of(token), "".join(token.split()))

    def member(self, path: Node, token: Token) -> Node:
        _require_branch(path, f"has no member '{token}'")
        span = path.span.to(span_of(token))
        return checks.bounded(Branch(span, f"{path.name}.{token}", path.operands))

    def index(self, path: Node, index: Node | None, closing: Token) -> Node:
        _require_branch(path, "takes no index")
        if isinstance(index, Number) and index.value < 0:
            last = f"{path.name}[Length$({path.name})-1]"
            raise Problem(index.span, f"An index cannot be negative. The last element is {last}.")
        indices = (*path.operands, index or Every(span_of(closing), ""))
        return checks.bounded(Branch(path.span.to(span_of(closing)), path.name, indices))

    def call(self, path: Node, _: Token, *rest: Any) -> Node:
        _require_branch(path, "cannot be called")
        arguments, closing = rest[:-1], rest[-1]
        if "." in path.name or path.operands:
            return self._method(path, arguments, closing)
        build = _loop_function if path.name in _LOOP_FUNCTIONS else _function
        return checks.bounded(build(path, path.span.to(span_of(closing)), arguments))

    def resolve(self, path: Node) -> Node:
        """Tell a finished name of the language from a branch."""
        if type(path) is not Branch:
            return path
        if not path.operands and path.name in functions.CONSTANTS:
            return Number(path.span, path.name, value=functions.CONSTANTS[path.name])
        if not path.operands and path.name in _COUNTERS:
            return Counter(path.span, path.name)
        if path.name in _LOOP_FUNCTIONS or ("::" in path.name and functions.find(path.name)):
            raise Problem(path.span, f"'{path.name}' is a function, so it needs parentheses.")
        if "$" in path.name:
            raise Problem(path.span, f"Unknown name '{path.name}'.{suggest(path.name, _COUNTERS)}")
        return path

    def _method(self, path: Node, arguments: tuple[Node, ...], closing: Token) -> Node:
        name, _, method = path.name.rpartition(".")
        span = path.span.to(span_of(closing))
        if not name or method not in ("at", "empty", "size"):
            hint = "A branch has only the methods size(), empty() and at(i)."
            if functions.find(method):
                hint = f"Write the function as {method}(...)."
            raise Problem(span, f"'{path.name}' cannot be called. {hint}")
        checks.check_arguments(span, method, len(arguments), *[int(method == "at")] * 2)
        if method == "at":
            return self.index(Branch(path.span, name, path.operands), arguments[0], closing)
        size = Size(span, name, path.operands)
        return size if method == "size" else Call(span, "!", (size,), function=operators.UNARY["!"])


def _function(path: Node, span: Span, arguments: tuple[Node, ...]) -> Node:
    name = path.name
    built_in = functions.find(name)
    function = built_in or custom.REGISTERED.get(name)
    if function is None:
        known = [*functions.FUNCTIONS, *_LOOP_FUNCTIONS, *custom.REGISTERED]
        hint = suggest(name, known) or " Add your own with register_function."
        raise Problem(path.span, f"Unknown function '{name}'.{hint}")
    checks.check_arguments(span, name, len(arguments), *functions.arity(function))
    return (Call if built_in else CustomCall)(span, name, arguments, function=function)


def _loop_function(path: Node, span: Span, arguments: tuple[Node, ...]) -> Node:
    name = path.name
    checks.check_arguments(span, name, len(arguments), *[_LOOP_FUNCTIONS[name]] * 2)
    if name == "Alt$":
        return Guard(span, name, tuple(Follower(a.span, name, (a,)) for a in arguments))
    if name.endswith("If$"):
        return Reduction(span, name.replace("If", ""), (Guard(span, "If$", arguments[::-1]),))
    return Reduction(span, name, arguments)


def _number(token: Token) -> Any:
    text = token.lower()
    if match := _INTEGER.fullmatch(text):
        whole = int(match[1], 10 if match[1].isdigit() else 0)
        if whole < 2**64:
            return np.int64(whole) if whole < 2**63 else np.uint64(whole)
    if match := _DECIMAL.fullmatch(text):
        with np.errstate(over="ignore"):
            return np.float64(np.float32(match[1]) if match[2] == "f" else match[1])
    raise Problem(span_of(token), f"Malformed number '{token[:40]}'.")


def _require_branch(path: Node, complaint: str) -> None:
    if type(path) is not Branch:
        raise Problem(path.span, f"The result of a function {complaint}.")


def _spelling(token: Token) -> str:
    return _SPELLINGS.get(token, "".join(token.split()))


def span_of(token: Any) -> Span:
    return Span(token.start_pos, token.end_pos)
