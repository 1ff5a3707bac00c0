import pickle

import numba
import numpy as np
import pytest
import uproot
from msgspec.structs import replace

import pytmva
from pytmva.data.variables import Variable
from pytmva.errors import DataError
from pytmva.predictors.linear import Linear
from tests.forests import model_of, random_events, random_forest

EVENTS = random_events(0, 300)
FOREST = model_of(random_forest(0, 20, 3, link="tanh"))
LINEAR = model_of(Linear(4, np.float64([[1, -2, 0.5, 3]]), np.float64([7])))


def test_linear_is_a_dot_product():
    np.testing.assert_allclose(LINEAR.predict(EVENTS), np.float64(EVENTS) @ [1, -2, 0.5, 3] + 7)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "convert",
    [np.float64, np.asfortranarray, np.ndarray.tolist, list, read_only, lambda x: x.astype(">f4")],
)
def test_any_layout_gives_the_same_scores(convert):
    np.testing.assert_array_equal(FOREST.predict(convert(EVENTS)), FOREST.predict(EVENTS))


@pytest.mark.parametrize("model", [FOREST, LINEAR])
def test_missing_input_gives_nan_for_that_event_only(model):
    events, expected = EVENTS.copy(), model.predict(EVENTS)
    events[5, 2] = expected[5] = np.nan
    np.testing.assert_array_equal(model.predict(events), expected)
    masked = np.ma.masked_array(EVENTS, np.isnan(events))
    np.testing.assert_array_equal(model.predict(masked), expected)
    np.testing.assert_array_equal(model.predict(np.float32(events).view(np.matrix)), expected)
    assert np.isnan(model.for_numba().evaluate(events[5]))


@pytest.mark.parametrize("events", [EVENTS[:, :3], EVENTS[0], [1, 2, 3, 4], EVENTS[None]])
def test_a_wrong_shape_is_refused_with_the_columns(events):
    with pytest.raises(DataError, match=r"\(events, 4\).*x0, x1, x2, x3"):
        FOREST.predict(events)


def test_no_events_give_no_scores():
    assert FOREST.predict(EVENTS[:0]).shape == (0,)
    assert FOREST.predict({f"x{j}": EVENTS[:0, j] for j in range(4)}).shape == (0,)


def test_formulas_are_evaluated_on_a_tree():
    variables = (Variable.parse("twice := 2 * half"), *FOREST.variables[1:])
    with uproot.recreate("events.root") as file:
        file["tree"] = {"half": EVENTS[:, 0] / 2} | {f"x{j}": EVENTS[:, j] for j in (3, 2, 1)}
    scores = replace(FOREST, variables=variables).predict("events.root:tree")
    np.testing.assert_array_equal(scores, FOREST.predict(EVENTS))


def test_threads_change_nothing():
    events = random_events(1, 50_000)
    pytmva.set_threads(1)
    serial = FOREST.predict(events)
    pytmva.set_threads(5)
    np.testing.assert_array_equal(FOREST.predict(events), serial)


@numba.njit
def users_loop(model, rows):
    return [(model.evaluate(x), model.evaluate((x[0], x[1], x[2], x[3]))) for x in rows]


@pytest.mark.parametrize("model", [FOREST, LINEAR])
def test_a_users_compiled_loop_gives_the_same_scores(model):
    for scores in np.transpose(users_loop(model.for_numba(), np.float64(EVENTS))):
        np.testing.assert_array_equal(scores, model.predict(EVENTS))


def test_compiled_evaluation_checks_the_number_of_values_and_outputs():
    with pytest.raises(ValueError, match="number of values"):
        FOREST.for_numba().evaluate([1, 2, 3])
    with pytest.raises(ValueError, match="evaluate_all"):
        model_of(random_forest(0, 2, 2, n_outputs=2)).for_numba().evaluate(EVENTS[0])


def test_a_model_can_be_sent_to_another_process():
    copy = pickle.loads(pickle.dumps(FOREST))  # noqa: S301
    np.testing.assert_array_equal(copy.predict(EVENTS), FOREST.predict(EVENTS))
