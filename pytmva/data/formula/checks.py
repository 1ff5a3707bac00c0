"""Checks of a formula's size, its brackets and its numbers of arguments."""

import re

from pytmva.data.formula.syntax import Branch, Node, Problem, Span

MAX_LENGTH = 250_000
MAX_DEPTH = 8_000  # combining TCuts adds a pair of parentheses for each term
MAX_NESTING = 32  # these alone are evaluated by recursion

_CLOSING = {"(": ")", "[": "]"}


def check_length(text: str) -> None:
    if not text.strip():
        raise Problem(Span(0, 0), "The formula is empty.")
    if len(text) > MAX_LENGTH:
        message = f"The formula has {len(text):,} characters, and the limit is {MAX_LENGTH:,}."
        raise Problem(Span(MAX_LENGTH, MAX_LENGTH), message)


def check_brackets(text: str) -> None:
    """Find the bracket without a partner, where a parser only notices the end of the text."""
    unclosed: list[re.Match[str]] = []
    for bracket in re.finditer(r"[][()]", text):
        if bracket[0] in _CLOSING:
            unclosed.append(bracket)
            if len(unclosed) > MAX_DEPTH:
                message = f"Brackets are nested deeper than the limit of {MAX_DEPTH:,}."
                raise Problem(Span(*bracket.span()), message)
        elif not unclosed:
            raise Problem(Span(*bracket.span()), f"This '{bracket[0]}' was never opened.")
        elif _CLOSING[unclosed[-1][0]] == bracket[0]:
            unclosed.pop()
        else:
            break
    if unclosed:
        raise Problem(Span(*unclosed[-1].span()), f"This '{unclosed[-1][0]}' is never closed.")


def check_depth(span: Span, depth: int) -> None:
    if depth > MAX_DEPTH:
        message = f"Operations are chained or nested deeper than the limit of {MAX_DEPTH:,}."
        raise Problem(span, message)


def bounded(node: Node) -> Node:
    check_depth((node.operands or [node])[-1].span, node.height)
    if isinstance(node, Branch) and len(node.operands) + node.name.count(".") > MAX_NESTING:
        message = f"This name has more indices and members than the limit of {MAX_NESTING}."
        raise Problem(node.span, message)
    if node.nesting > MAX_NESTING:
        message = f"Indices and $ functions are nested deeper than the limit of {MAX_NESTING}."
        raise Problem(node.span, message)
    return node


def check_arguments(span: Span, name: str, given: int, least: int, most: int | None) -> None:
    if given < least or (most is not None and given > most):
        wanted = f"at least {least}" if most is None else f"{least} to {most}"
        wanted = str(least) if least == most else wanted
        noun = "argument" if (most or least) == 1 else "arguments"
        raise Problem(span, f"'{name}' takes {wanted} {noun}, not {given}.")
