"""A formula that a model keeps, against the same formula on a tree."""

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytmva import Formula
from pytmva._jit import kernel
from pytmva.data.formula.compiling import names_of, steps_of
from pytmva.data.formula_steps import Op
from pytmva.data.variables import Variable
from pytmva.errors import FormulaError
from pytmva.predictors.program import ROOM, Program, run_lanes

NAMES = names_of([*map(Variable.parse, ["a", "b", "j := abs(Jet_eta[0])"])], [Variable.parse("n")])
RANDOM = np.random.default_rng(0)
X = np.float32(RANDOM.normal(size=(40, 3)) * 3)
X[:10] = X[:10].round()
UNARY = "sq sqrt exp log log10 erf floor ceil sin cos tan asin acos atan sinh cosh tanh abs int - !"
BINARY = "min max pow fmod hypot atan2"
INFIX = "+ - * / % & | < <= > >= == != && ||"


@kernel
def run_all(program, x, reals, wholes, stacks, out):
    for i in range(len(x)):
        run_lanes(program, x[i], 1, (reals[i:], wholes[i:], 0), stacks)
        out[i] = stacks[0][0]


def values(text, n=np.arange(-20, 20)):  # noqa: B008
    out, program = np.empty(len(n)), Program(text, steps_of(text, NAMES))
    program = msgspec.json.decode(msgspec.json.encode(program), type=Program)
    stacks = np.empty(ROOM), np.empty(ROOM, np.int64)
    run_all(program.packed, X[: len(n)], n.astype(float), n.astype(np.int64), stacks, out)
    return out


def assert_as_on_a_tree(text):
    expected = Formula(text).evaluate({"a": X[:, 0], "b": X[:, 1], "n": np.arange(-20, 20)})
    np.testing.assert_allclose(values(text), expected.astype(float), 1e-12, err_msg=text)


@pytest.mark.parametrize(
    "text",
    [
        *(f"{name}(a)" for name in UNARY.split()),
        *(f"{name}(a, b)" for name in BINARY.split()),
        *(f"a {name} b" for name in INFIX.split()),
        *(
            "n << 3",
            "n >> 2",
            "n >> 70",
            "+a",
            "a^2",
            "a > 0 ? b : n",
            "TMath::Pi() * TMath::Abs(a)",
        ),
    ],
)
def test_each_operation_is_that_of_a_tree_formula(text):
    assert_as_on_a_tree(text)


FORMULAS = st.recursive(
    st.sampled_from(["a", "b", "n", "2", "0.5", "true"]),
    lambda part: (
        st.builds("({}{}{})".format, part, st.sampled_from(INFIX.split()), part)
        | st.builds("({}?{}:{})".format, part, part, part)
        | st.builds("{}({})".format, st.sampled_from(["abs", "int", "sqrt", "!"]), part)
    ),
    max_leaves=8,
)


@settings(max_examples=150)
@given(FORMULAS)
def test_any_formula_is_that_of_a_tree(text):
    assert_as_on_a_tree(text)


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
@pytest.mark.parametrize("text", ["n % 7", "int(fabs(n)) % int(7)", "(ULong64_t)n % 7"])
def test_a_remainder_is_exact_on_64_bits(text, dtype):
    numbers = [np.iinfo(dtype).max - i for i in range(20)]
    assert values(text, np.array(numbers, dtype)).tolist() == [n % 7 for n in numbers]


@pytest.mark.parametrize("text", ["j", "abs( Jet_eta[0] )", "((abs(Jet_eta[0])))"])
def test_a_declared_expression_is_read_and_not_worked_out(text):
    assert values(f"{text} + 0").tolist() == X[:, 2].tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("eta > 1", "'eta' is not among the variables and spectators.*AddSpectator"),
        ("TMath::Gaus(a)", "cannot keep 'TMath::Gaus'"),
        ("Entry$ % 2", r"cannot keep 'Entry\$'"),
        ("a+(" * 70 + "a" + ")" * 70, "nested more than 64"),
    ],
)
def test_what_a_reader_could_not_work_out_is_refused(text, message):
    with pytest.raises(FormulaError, match=message):
        steps_of(text, NAMES)


@pytest.mark.parametrize(
    "steps", [[], [("ADD", 0)], [("NUMBER", 1)] * 2, [("JUMP", 0)], [("NUMBER", 2**70)]]
)
def test_damaged_steps_are_refused(steps):
    with pytest.raises(ValueError, match="formula"):
        Program("", tuple(steps))


def test_a_column_outside_the_event_is_refused():
    with pytest.raises(ValueError, match="variable that does not exist"):
        Program("", ((Op.VARIABLE.name, 3),)).check(3)
