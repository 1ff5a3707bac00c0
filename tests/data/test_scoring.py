import awkward as ak
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import pytmva
from pytmva.data.scoring import score_entries
from pytmva.errors import DataError

JETS = ak.Array([[1, 2], [], [3]])


def total(values, spectators):
    return values.sum(axis=1, dtype=float)


@given(st.lists(st.tuples(st.lists(st.integers(-9, 9)), st.integers(-9, 9)), min_size=1))
def test_arrays_give_a_list_for_each_entry_and_scalars_are_repeated(entries):
    lists, scalars = zip(*entries, strict=True)
    events = ak.Array({"j": lists, "s": scalars})
    expected = [[element + scalar for element in own] for own, scalar in entries]
    assert score_entries([events, events], total, ["s", "j"]).tolist() == expected * 2


def test_missing_inputs_are_nan():
    events = ak.Array({"j": JETS, "s": [None, 1, 2]})
    assert_array_equal(score_entries(events, total, ["j[0]", "s"]), [np.nan, np.nan, 5])
    assert_array_equal(ak.flatten(score_entries(events, total, ["j", "j[1]"])), [3, 4, np.nan])


def test_lists_of_records_and_several_outputs():
    scores = score_entries(ak.zip({"a": JETS, "b": -JETS}), lambda values, _: values, ["a", "b"])
    assert scores.tolist() == [[[1, -1], [2, -2]], [], [[3, -3]]]


def test_spectators_stay_exact_in_each_row():
    events = {"j": JETS, "event": np.arange(3) + 2**60}
    scores = score_entries(events, lambda _, columns: columns[0] % 10, ["j"], ["event"])
    assert scores.tolist() == [[6, 6], [], [8]]


def test_an_array_without_names_holds_the_values():
    assert_array_equal(score_entries(ak.Array([[1, 2], [3, 4]]), total, ["a", "b"]), [3, 7])
    jagged = ak.Array([[[1, 2], [3, 4]], [], [[5, 6]]])
    assert score_entries(jagged, total, ["a", "b"]).tolist() == [[3, 7], [], [11]]


@pytest.mark.parametrize("formula", ["a-b", "d := a - b"])
def test_a_formula_is_worked_out_as_in_training_even_if_a_column_has_its_text(formula):
    a, b, other = np.random.default_rng(0).normal(size=(3, 100))
    table = {"a": a, "b": b, "a-b": other, "d": other}
    loader = pytmva.DataLoader("data")
    loader.AddVariable(formula)
    loader.AddSignalTree(table)
    loader.AddBackgroundTree(table | {"a": a - 1})
    factory = pytmva.Factory("job", "Silent")
    factory.BookMethod(loader, "Fisher", "Fisher")
    factory.TrainAllMethods()
    model = pytmva.load("data/weights/job_Fisher.weights.npz")
    assert_array_equal(model.predict(table), model.predict((a - b)[:, None]))


def test_no_entries():
    assert score_entries({"a": []}, lambda values, _: values, ["a", "a"]).shape == (0, 2)


@pytest.mark.parametrize(
    ("events", "spectators", "message"),
    [
        ({"a": JETS, "b": JETS[::-1]}, [], "'a' has 2 elements and 'b' has 1 in entry 0"),
        ({"a": [1] * 3, "b": [1] * 3, "j": JETS}, ["j"], "spectator 'j' has several values"),
        ([{"a": [1], "b": [1]}, {"a": JETS, "b": JETS}], [], "arrays in some of the trees"),
        (JETS, [], "2 variables' values along its last axis"),
        (ak.Array([1, 2]), [], "2 variables' values along its last axis"),
    ],
)
def test_shapes_that_do_not_fit_are_refused(events, spectators, message):
    with pytest.raises(DataError, match=message):
        score_entries(events, total, ["a", "b"], spectators)
