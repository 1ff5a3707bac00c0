"""The tree that a formula is parsed into, and the marking of a place in its text."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pytmva.errors import FormulaError

_CONTEXT = 40  # characters shown on each side of a mark


class Span(NamedTuple):
    start: int
    end: int

    def to(self, other: "Span") -> "Span":
        return Span(self.start, other.end)


class Problem(Exception):
    """What is wrong and where, raised by code that does not have the text."""

    def __init__(self, span: Span, message: str) -> None:
        self.span, self.message = span, message

    def within(self, text: str) -> FormulaError:
        return FormulaError(marked(text, self.span, self.message))


def marked(text: str, span: Span, message: str) -> str:
    """Follow a message with the part of the text that it is about, underlined."""
    start, end = span.start, min(span.end, span.start + 2 * _CONTEXT)
    before = "..." * (start > _CONTEXT) + text[max(start - _CONTEXT, 0) : start]
    after = text[start : end + _CONTEXT] + "..." * (len(text) > end + _CONTEXT)
    line = "".join(c if c.isprintable() else " " for c in before + after)
    return (
        f"{message}\nAt character {start + 1} of the formula:\n"
        f"    {line}\n    {' ' * len(before)}{'^' * max(end - start, 1)}"
    )


# Trees can be thousands of levels deep, so nothing here may compare, print or walk by recursion.
@dataclass(eq=False, repr=False)
class Node:
    span: Span
    name: str
    operands: tuple["Node", ...] = ()
    parenthesised: bool = field(init=False, default=False)
    height: int = field(init=False)
    nesting: int = field(init=False)
    """How many indices and `$` functions lie inside one another, from here down."""
    calls_custom: bool = field(init=False)

    def __post_init__(self) -> None:
        self.height, self.nesting, self.calls_custom = 0, 0, isinstance(self, CustomCall)
        nests = isinstance(self, Branch | Scoped)
        for operand in self.operands:
            self.height = max(self.height, operand.height + 1)
            self.nesting = max(self.nesting, operand.nesting + nests)
            self.calls_custom |= operand.calls_custom

    def walk(self, stop_at: type | tuple[type, ...] = ()) -> Iterator["Node"]:
        """Yield this node and those below it, without looking inside the given kinds."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            if not isinstance(node, stop_at):
                pending += reversed(node.operands)


@dataclass(eq=False, repr=False, kw_only=True)
class Number(Node):
    value: Any
    """A numpy scalar."""


class Counter(Node):
    """`Entry$` and its like."""


class Branch(Node):
    """A column, whose operands are its indices."""


class Size(Branch):
    """The length of the list that the indices lead to."""


class Every(Node):
    """The empty index of `a[]`."""


@dataclass(eq=False, repr=False, kw_only=True)
class Call(Node):
    """An operator or function that needs all of its operands."""

    function: Callable[..., Any]


class CustomCall(Call):
    """A call of a function that the user registered."""


class Guard(Node):
    """An operator whose first operand decides which of the others is reached."""


class Scoped(Node):
    """A node whose operand runs a loop of its own."""


class Reduction(Scoped):
    """`Sum$` and its like."""


class Follower(Scoped):
    """An operand of `Alt$`, which keeps step with the enclosing loop but does not drive it."""
