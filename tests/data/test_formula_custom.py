"""Functions that users register."""

import math

import awkward as ak
import numpy as np
import pytest

from pytmva.data.formula import Formula, custom, register_function
from pytmva.errors import FormulaError

X = np.linspace(-5, 5, 101)
TABLE = {
    "x": X,
    "n": np.arange(101, dtype=np.uint8) % 4,
    "pt": ak.Array([[1.0, -2.0, 4.0][: i % 4] for i in range(101)]),
}


@pytest.fixture(autouse=True)
def _empty_registry(monkeypatch):
    monkeypatch.setattr(custom, "REGISTERED", {})


def evaluate(text, function):
    register_function("f", function)
    return Formula(text).evaluate(TABLE)


def wrapped(phi):
    while phi > 1:
        phi -= 2
    return phi


def doubled_in_place(x):
    x *= 2
    return x


@pytest.mark.parametrize(
    ("text", "function", "expected"),
    [
        ("f(x, 2)", np.hypot, np.hypot(X, 2)),
        ("f(x)", math.cos, np.cos(X)),
        ("f(x)", np.vectorize(math.cos), np.cos(X)),
        ("f(x)", wrapped, [wrapped(x) for x in X]),
        ("f(x) + x", doubled_in_place, 3 * X),
        ("f(x)", lambda x, scale=3: x * scale, 3 * X),
        ("f(x, 1, 2)", lambda *terms: sum(terms), X + 3),
        ("f(x, 1)", max, np.maximum(X, 1)),
        ("f(x, 1)", lambda a, b: a / np.max([a, b]), X / np.maximum(X, 1)),
        ("f(x)", lambda x: x.astype(int), np.trunc(X)),
        ("f(x)", lambda x: np.ma.masked_less(x, 0), np.where(X < 0, np.nan, X)),
        ("f(n)", lambda n: n - 1, np.arange(101) % 4 - 1),
        ("f(n)", lambda n: [5, 6, 7, 8][n], np.arange(101) % 4 + 5),
        ("f()", lambda: 2.5, np.full(101, 2.5)),
    ],
)
def test_functions_as_users_write_them(text, function, expected):
    np.testing.assert_allclose(evaluate(text, function), expected, atol=1e-12)


def test_a_function_of_arrays_is_called_on_arrays():
    sizes = []
    evaluate("f(pt)", lambda pt: sizes.append(np.size(pt)) or pt)
    assert sizes[0] == 150
    assert len(sizes) < 20


@pytest.mark.parametrize(
    "text",
    [
        "x>0 ? f(x) : 0",
        "x<=0 || n==0 || f(x*n)",
        "f(pt[2])",
        "f(pt[n-1]^2)",
        "MaxIf$(f(pt), pt>0)",
        "x>0 ? Sum$(f(x*abs(pt))) : 0",
        "pt>0 && n>0 ? f(pt)*f(n) : 0",
        "Alt$(pt[0], f(1-n))",
        "0 && f(0)",
    ],
)
def test_a_function_sees_only_values_that_exist_and_are_reached(text):
    expected = Formula(text.replace("f(", "TMath::Log("))
    np.testing.assert_allclose(
        ak.ravel(evaluate(text, math.log)), ak.ravel(expected.evaluate(TABLE))
    )


@pytest.mark.parametrize(
    ("text", "function", "message"),
    [
        ("1 + f(x)", math.sqrt, r"(?s)f\(-5.0\) raised ValueError.*character 5"),
        ("f(x)", lambda x: None, r"f\(-5.0\) returned None, which is not a number"),
        ("f(x)", lambda x: (x, x), "not a number"),
        ("f(x)", lambda x: x * 1j, "not a number"),
        ("f(x)", lambda a, b: a, "'f' takes 2 arguments, not 1"),
        ("ff(x)", abs, "Did you mean 'f'"),
    ],
)
def test_a_failing_function_is_named(text, function, message):
    with pytest.raises(FormulaError, match=message):
        evaluate(text, function)


@pytest.mark.parametrize(
    ("name", "function", "message"),
    [
        ("sqrt", abs, "built into"),
        ("pi", abs, "built into"),
        ("my function", abs, "needs a name"),
        (abs, "f", "needs a name"),
        ("f", "x+1", "needs a Python function"),
    ],
)
def test_a_bad_registration_is_refused(name, function, message):
    with pytest.raises(FormulaError, match=message):
        register_function(name, function)


def test_a_formula_keeps_the_function_that_it_was_made_with():
    register_function("my::f", np.negative)
    before = Formula("my::f(2)")
    register_function("my::f", np.square)
    assert (before.evaluate(TABLE)[0], Formula("my::f(2)").evaluate(TABLE)[0]) == (-2, 4)
