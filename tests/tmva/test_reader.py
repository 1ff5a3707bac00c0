import ctypes
import pickle
from array import array

import numpy as np
import pytest
from msgspec.structs import replace

from pytmva import PytmvaError, PytmvaWarning, Reader, load, weights
from pytmva.data.variables import Variable
from tests.forests import model_of, random_events, random_forest

DEFINITIONS = ["s := x + y", "a", "b", "c"]
MODEL = replace(
    model_of(random_forest(0, 20, 3, link="tanh")),
    variables=tuple(map(Variable.parse, DEFINITIONS)),
    spectators=(Variable.parse("event"),),
)
EVENTS = random_events(0, 50)


def booked(buffers, definitions=DEFINITIONS, model=MODEL):
    weights.save(model, "model.npz")
    reader = Reader("!Color:Silent")
    for definition, buffer in zip(definitions, buffers, strict=False):
        reader.AddVariable(definition, buffer)
    reader.BookMVA("BDT", "model.npz")
    return reader


def floats():
    return [array("f", [0]) for _ in range(5)]


@pytest.mark.parametrize(
    "make",
    [
        *(lambda code=code: array(code, [0]) for code in "fdiqb"),
        *(lambda kind=kind: np.zeros(1, kind) for kind in ["f4", "f8", "f2", ">f4", "i2", "?"]),
        lambda: (ctypes.c_float * 1)(),
        lambda: np.zeros((3, 3))[:, 1],
        lambda: [0.0],
    ],
)
def test_any_numeric_buffer_is_read_at_each_evaluation(make):
    buffers = [make() for _ in range(4)]
    reader = booked(buffers)
    for event in np.random.default_rng(0).integers(-2, 3, (20, 4)).tolist():
        for buffer, value in zip(buffers, event, strict=True):
            buffer[0] = value
        assert reader.EvaluateMVA("BDT") == MODEL.predict([[float(b[0]) for b in buffers]])[0]


@pytest.mark.parametrize(
    "form", [np.ndarray.tolist, tuple, np.float64, np.copy, lambda event: array("f", event)]
)
def test_given_values_score_as_in_a_batch(form):
    reader = booked([])
    scores = [reader.EvaluateMVA(form(event), "BDT") for event in EVENTS]
    np.testing.assert_array_equal(scores, MODEL.predict(EVENTS))
    with pytest.raises(PytmvaError, match="needs a buffer for each variable"):
        reader.EvaluateMVA("BDT")


def test_an_array_of_variables_shares_one_buffer():
    model = replace(MODEL, variables=tuple(Variable.parse(f"v[{j}]") for j in range(4)))
    weights.save(model, "model.npz")
    reader, buffer = Reader(), np.zeros(4, np.float32)
    reader.AddVariablesArray("v", buffer)
    reader.BookMVA("BDT", "model.npz")
    buffer[:] = EVENTS[3]
    assert reader.EvaluateMVA("BDT") == model.predict(EVENTS)[3]


@pytest.mark.parametrize("first", ["x+y", "t:=x +y"])
def test_spaces_and_labels_do_not_matter(first):
    reader = booked(floats(), [first, "a", "b", "c"])
    assert reader.EvaluateMVA("BDT") == MODEL.predict([[0, 0, 0, 0]])[0]


@pytest.mark.parametrize(
    "given", [["s", "a", "b", "c"], ["x+y", "b", "a", "c"], ["x+y", "a"], [*DEFINITIONS, "d"]]
)
def test_other_variables_are_refused_with_both_lists(given):
    with pytest.raises(PytmvaError, match=r"\['x\+y', 'a', 'b', 'c'\].*was given \['"):
        booked(floats(), given)


@pytest.mark.parametrize("form", [list, np.array])
@pytest.mark.parametrize("count", [1, 3, 5])
def test_a_wrong_number_of_values_is_refused(count, form):
    with pytest.raises(PytmvaError, match=f"4 variables, but got {count} values"):
        booked([]).EvaluateMVA(form([0.0] * count), "BDT")


def test_nan_gives_minus_999_and_one_warning():
    buffers = floats()
    reader = booked(buffers)
    buffers[2][0] = np.nan
    with pytest.warns(PytmvaWarning, match="'b' is nan") as caught:
        scores = [reader.EvaluateMVA("BDT"), reader.EvaluateMVA([0, 0, np.nan, 0], "BDT")]
    assert scores == [-999, -999]
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("arguments", [("BDTG",), ([0, 0, 0, 0], "BDTG")])
def test_an_unknown_tag_lists_the_booked_ones(arguments):
    with pytest.raises(PytmvaError, match=r"'BDTG'.*\['BDT'\]"):
        booked(floats()).EvaluateMVA(*arguments)


@pytest.mark.parametrize("buffer", [0.0, np.float32(0), "x", array("f"), np.zeros((3, 3)).T, None])
def test_what_a_loop_cannot_refill_is_refused(buffer):
    with pytest.raises(PytmvaError, match="'a' needs a buffer"):
        Reader().AddVariable("a", buffer)


def test_booking_twice_or_declaring_late_is_refused():
    reader = booked(floats())
    with pytest.raises(PytmvaError, match="already booked"):
        reader.BookMVA("BDT", "model.npz")
    with pytest.raises(PytmvaError, match="before calling BookMVA"):
        reader.AddVariable("d", [0.0])


def test_a_reader_without_buffers_can_be_sent_to_another_process():
    reader = booked([])
    score = reader.EvaluateMVA(EVENTS[0], "BDT")
    assert pickle.loads(pickle.dumps(reader)).EvaluateMVA(EVENTS[0], "BDT") == score  # noqa: S301


def test_verbose_prints_the_model(capsys):
    weights.save(MODEL, "model.npz")
    Reader(DEFINITIONS, "V").BookMVA("BDT", "model.npz")
    assert "BDT of s, a, b, c" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("case", "call"),
    [("trained-mlp-regression", "Regression"), ("trained-bdt-multiclass", "Multiclass")],
)
def test_several_outputs_are_those_of_tmva(case, call, reference):
    folder = reference / "tmva-weights" / case
    given, reader = dict(np.load(folder / "expected.npz")), Reader()
    x = np.zeros(given["inputs"].shape[1], np.float32)
    for j, variable in enumerate(load(folder / "weights.xml.gz").variables):
        reader.AddVariable(variable.expression, x[j:])
    reader.BookMVA("m", folder / "weights.xml.gz")
    evaluate = getattr(reader, f"Evaluate{call}")
    for x[:], expected in zip(given["inputs"], given["outputs"], strict=True):
        assert evaluate("m") == evaluate(list(x), "m") == pytest.approx(expected, 1e-5, 1e-5)
        assert evaluate(len(expected) - 1, "m") == evaluate("m")[-1]
    with pytest.raises(PytmvaError, match="has the outputs 0 to"):
        evaluate(len(expected), "m")
    x[0] = np.nan
    with pytest.warns(PytmvaWarning, match="is nan"):
        assert evaluate("m") == [-999] * len(expected)


def test_a_call_for_another_task_names_the_right_one():
    with pytest.raises(PytmvaError, match="does Classification: call EvaluateMVA"):
        booked(floats()).EvaluateRegression("BDT")


def test_the_cuts_that_are_found_are_those_that_are_applied(reference):
    folder = reference / "tmva-weights" / "cuts-root624"
    given, reader, lower, upper = dict(np.load(folder / "expected.npz")), Reader(), [9], []
    model = reader.BookMVA("Cuts", folder / "weights.xml.gz")
    cuts, x = reader.FindCutsMVA("Cuts"), given["inputs"].astype(float)
    efficiency = cuts.GetCuts(float(given["signal_efficiency"]), lower, upper)
    assert np.array_equal(((x > lower) & (x <= upper)).all(axis=1), given["outputs"][:, 0])
    assert efficiency == pytest.approx(given["signal_efficiency"], abs=0.03)
    assert cuts.GetInputVar(1) == model.variables[1].expression
