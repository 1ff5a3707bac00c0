"""The text of a formula: mistakes, pasted characters, surprising groupings and size."""

import contextlib
import functools
import re

import awkward as ak
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytmva.data.formula import Formula
from pytmva.data.formula.checks import MAX_DEPTH, MAX_LENGTH, MAX_NESTING
from pytmva.errors import FormulaError, PytmvaWarning

TABLE = {"x": np.array([0, 7, 5000]), "v": ak.Array([[0], [0, 1], [0]])}


def values(text):
    return Formula(text).evaluate(TABLE).tolist()


def refusal(text):
    """Return the message, and the piece of the formula that it underlines."""
    with pytest.raises(FormulaError) as caught:
        Formula(text)
    message, _, line, marks = str(caught.value).split("\n")
    return message, line[marks.index("^") : len(marks)]


@pytest.mark.parametrize(
    ("text", "words", "underlined"),
    [
        (" \n", "empty", " "),
        ("x +", "Expected a value", ""),
        ("x + * 2", "Expected a value", "*"),
        ("x android", "Expected an operator", "android"),
        ("(x ? 1) + 2", "':'", ")"),
        ("x.", "Expected a name", ""),
        ("sqrt(v[0)", "never closed", "["),
        ("x)", "never opened", ")"),
        ("x =< 2", "'<='", "=<"),
        ("x = 2", "'=='", "="),
        ("2x", "Malformed number", "2x"),
        ("0x1g", "Malformed number", "0x1g"),
        ("1e+", "Malformed number", "1e+"),
        ("1 + TMath::abs(x)", "'TMath::Abs'", "TMath::abs"),
        ("Sum(v)", "'Sum$'", "Sum"),
        ("deltaR(x)", "register_function", "deltaR"),
        ("entry$", "'Entry$'", "entry$"),
        ("x*TMath::Pi", "parentheses", "TMath::Pi"),
        ("Sum$()", "takes 1 argument, not 0", "Sum$()"),
        ("TMath::Gaus()", "takes 1 to 4 arguments", "TMath::Gaus()"),
        ("v.at()", "takes 1 argument", "v.at()"),
        ("v[-1]", "v[Length$(v)-1]", "-1"),
        ("abs(v)[0]", "takes no index", "abs(v)"),
        ("p4.Pt()", "only the methods", "p4.Pt()"),
        ("np.log(x)", "log(...)", "np.log(x)"),
        ("1 && 0 <= x+1 < 5", "0<=x+1&&x+1 < 5", "0 <= x+1 < 5"),
        ("x > \N{MINUS SIGN}1", "U+2212 MINUS SIGN). Did you mean '-'", "\N{MINUS SIGN}"),
        ("\u201cx>1\u201d", "LEFT DOUBLE QUOTATION MARK", "\u201c"),
        ('x == "a"', "no quotes or strings", '"'),
        ("x\N{ZERO WIDTH SPACE}+1", "ZERO WIDTH SPACE", " "),
        ("x\0", "U+0000", " "),
        ("x > 1 &&\n\tx $ 2", "Unexpected '$'", "$"),
        ("x+" * 200 + "#" + "+x" * 200, "Unexpected '#'", "#"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_mistake_is_named_and_underlined(text, words, underlined):
    message, marked = refusal(text)
    assert words in message
    assert marked == underlined


def test_any_kind_of_space_may_separate_tokens():
    assert values("\tx\N{NO-BREAK SPACE}>\N{THIN SPACE}1 &&\r\n Sum$ ( v [ ] )\n") == [0, 1, 0]
    assert values("x > = 7 & & x ! = 5000") == [0, 1, 0]


@pytest.mark.parametrize(
    ("text", "grouping", "value"),
    [
        ("17%5*2", "17%(5*2)", 7),
        ("17%10%4", "17%(10%4)", 1),
        ("1<<2+1", "(1<<2)+1", 5),
        ("256>>2>>1", "256>>(2>>1)", 128),
        ("1<2==1", "1<(2==1)", 0),
        ("2==2==1", "2==(2==1)", 0),
    ],
)
def test_a_grouping_that_is_not_that_of_c_is_shown(text, grouping, value):
    with pytest.warns(PytmvaWarning, match=re.escape(f"means {grouping}.")):
        assert values(text)[0] == value
    assert values(grouping)[0] == value


@pytest.mark.parametrize("terms", [500, 5000])
def test_long_cuts(terms):
    cuts = [f"x!={i}" for i in range(1, terms)]
    assert values("&&".join(cuts)) == [1, 0, 1]
    assert values(functools.reduce(lambda a, b: f"({a})&&({b})", cuts)) == [1, 0, 1]
    assert values("".join(f"x=={i}?{-i}:" for i in range(terms)) + "1") == [0, -7, 1]


def test_nesting_up_to_the_limits_works():
    assert values("abs(" * MAX_DEPTH + "x" + ")" * MAX_DEPTH) == [0, 7, 5000]
    assert values("v[" * MAX_NESTING + "0" + "]" * MAX_NESTING) == [0, 0, 0]
    assert values("Sum$(" * MAX_NESTING + "v" + ")" * MAX_NESTING) == [0, 1, 0]


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("x" * (MAX_LENGTH + 1), MAX_LENGTH),
        ("(" * 100_000 + "x" + ")" * 100_000, MAX_DEPTH),
        ("x+" * 100_000 + "x", MAX_DEPTH),
        ("!" * (MAX_DEPTH + 1) + "x", MAX_DEPTH),
        ("x?1:" * 60_000 + "0", MAX_DEPTH),
        ("v" + "[0]" * 80_000, MAX_NESTING),
        ("v[" * 100 + "0" + "]" * 100, MAX_NESTING),
        ("Alt$(v," * 100 + "0" + ")" * 100, MAX_NESTING),
    ],
    ids=lambda value: str(value)[:8],
)
def test_absurd_sizes_are_refused_in_a_short_message(text, limit):
    with pytest.raises(FormulaError, match=f"limit (is|of) {limit:,}") as caught:
        Formula(text)
    assert len(str(caught.value)) < 500


PIECES = [*"xv012.()[],?:+-*/%^<>=!&|~@$ e", "Sum$(", "Alt$(", "(int)", "log(", ".size()", "true"]


@pytest.mark.filterwarnings("ignore::pytmva.errors.PytmvaWarning")
@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join) | st.text(max_size=4))
def test_any_text_gives_a_value_per_entry_or_a_formula_error(text):
    with contextlib.suppress(FormulaError):
        assert len(values(text)) == 3
