"""The grammar, and the messages for text that does not follow it."""

import functools
import unicodedata

from lark import Lark, UnexpectedCharacters, UnexpectedToken

from pytmva.data.formula import checks
from pytmva.data.formula.builder import Builder, span_of
from pytmva.data.formula.operators import CASTS
from pytmva.data.formula.syntax import Node, Problem, Span

_MOST_TOKENS_PER_LEVEL = 5  # as in `a ? b : (`
_TYPE = "|".join(name.replace(" ", r"\s*") for name in CASTS)

# The rules run from the loosest binding to the tightest. ROOT groups to the right wherever a
# rule here recurses on its right. It also drops all spaces, so scripts get away with `a > = b`.
_GRAMMAR = rf"""
?choice: either | either "?" choice ":" choice
?either: both | either OR both -> logic
?both: bit_or | both AND bit_or -> logic
?bit_or: bit_and | bit_or BAR bit_and -> binary
?bit_and: order | bit_and AMPERSAND order -> binary
?order: equal | equal ORDER order -> binary
?equal: unequal | unequal EQUAL equal -> binary
?unequal: sum | sum UNEQUAL unequal -> binary
?sum: remainder | sum SIGN remainder -> binary
?remainder: right | right PERCENT remainder -> binary
?right: left | left RIGHT right -> binary
?left: product | product LEFT left -> binary
?product: signed | product TIMES signed -> binary
?signed: power | SIGN signed -> unary
?power: prefixed | power POWER tight -> binary
?tight: prefixed | SIGN tight -> unary
?prefixed: atom | NOT tight -> unary | CAST tight -> cast
?atom: NUMBER -> number
     | OPEN choice CLOSE -> group
     | STATIC_CAST OPEN choice CLOSE -> cast
     | "@"? path -> resolve
path: NAME -> name
    | path _DOT NAME -> member
    | path "[" [choice] END_INDEX -> index
    | path OPEN (choice ("," choice)*)? CLOSE -> call

OR.2: /\|\s*\||or\b/
AND.2: /&\s*&|and\b/
BAR: "|"
AMPERSAND: "&"
ORDER: /[<>](\s*=)?/
EQUAL: /=\s*=/
UNEQUAL: /!\s*=/
SIGN: /[-+]/
PERCENT: "%"
RIGHT.2: ">>"
LEFT.2: "<<"
TIMES: /[*\/]/
POWER.2: /\^|\*\*/
NOT.2: /!(?!=)|~|not\b/
CAST.2: /\(\s*(?:{_TYPE})\s*\)/
STATIC_CAST.2: /static_cast\s*<\s*(?:{_TYPE})\s*>/
OPEN: "("
CLOSE: ")"
END_INDEX: "]"
_DOT.2: /\.(?![0-9])|->/
NUMBER: /0[xX]\w*|\.?[0-9](?:[eE][-+]|[\w.])*/
NAME: /[^\W\d]\w*(?:\s*::\s*[^\W\d]\w*)*\$?/
%ignore /\s+/
"""

# Typos, and what word processors make of operators.
_MEANT = {
    "=>": ">=",
    "=<": "<=",
    "=!": "!=",
    "=": "==",
    "\N{MINUS SIGN}": "-",
    "\N{EN DASH}": "-",
    "\N{EM DASH}": "-",
    "\N{MULTIPLICATION SIGN}": "*",
    "\N{GREATER-THAN OR EQUAL TO}": ">=",
    "\N{LESS-THAN OR EQUAL TO}": "<=",
    "\N{NOT EQUAL TO}": "!=",
}


def parse(text: str) -> Node:
    checks.check_brackets(text)
    try:
        parser = _parser().parse_interactive(text)
        for token in parser.iter_parse():
            # A chain that groups to the right builds no node until its end, which may be far off.
            depth = len(parser.parser_state.value_stack) // _MOST_TOKENS_PER_LEVEL
            checks.check_depth(span_of(token), depth)
        return parser.feed_eof()  # type: ignore[no-untyped-call]
    except UnexpectedCharacters as error:
        raise _bad_character(text, error.pos_in_stream or 0) from None
    except UnexpectedToken as error:
        raise _bad_token(text, error) from None


@functools.cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="choice", parser="lalr", transformer=Builder())


def _bad_character(text: str, position: int) -> Problem:
    character = text[position]
    typed = pair if (pair := text[position : position + 2]) in _MEANT else character
    name = unicodedata.name(character, "")
    message = f"Unexpected {typed!r}."
    if not character.isascii() or not character.isprintable():
        message = f"Unexpected character {typed!r} ({f'U+{ord(character):04X} {name}'.strip()})."
    if typed in _MEANT:
        message += f" Did you mean '{_MEANT[typed]}'?"
    elif "QUOTATION" in name or character == "'":
        message += " A formula holds no quotes or strings."
    return Problem(Span(position, position + len(typed)), message)


def _bad_token(text: str, error: UnexpectedToken) -> Problem:
    token = error.token
    if token.type == "$END":
        end = len(text.rstrip())
        span, found = Span(end, end), "the formula ends"
    else:
        span, found = span_of(token), f"found '{token[:40]}'"
    if "NUMBER" in error.expected:
        wanted = "a value"
    elif "NAME" in error.expected:
        wanted = "a name"
    elif token.type in ("$END", "CLOSE", "END_INDEX") and "COLON" in error.expected:
        wanted = "the ':' that goes with '?'"
    else:
        wanted = "an operator"
    return Problem(span, f"Expected {wanted}, but {found}.")
