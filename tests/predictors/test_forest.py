import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy.special import softmax

from pytmva.predictors.forest import Forest, Preselection
from pytmva.predictors.trees import LEAF, Trees
from tests.forests import model_of, random_events, random_forest, responses


@given(
    seed=st.integers(0, 2**32),
    n_trees=st.integers(1, 20),
    depth=st.sampled_from([0, 3, 6, 8, 12]),
    n_outputs=st.integers(1, 3),
    n_planes=st.sampled_from([0, 0, 3]),
    count=st.sampled_from([1, 17, 300]),
)
def test_every_kernel_gives_the_sum_of_a_plain_walk(
    seed, n_trees, depth, n_outputs, n_planes, count
):
    forest = random_forest(seed, n_trees, depth, n_outputs=n_outputs, n_planes=n_planes)
    events, model = random_events(seed, count), model_of(forest)
    weighted = responses(forest.trees, events) * forest.weights
    expected = weighted.reshape(count, n_trees, n_outputs).sum(axis=1) + forest.offsets

    batch = model.predict(events).reshape(count, n_outputs)
    np.testing.assert_allclose(batch, expected, atol=1e-6)
    packed = model.for_numba()
    np.testing.assert_array_equal([packed.evaluate_all(x) for x in events], batch)


def test_one_deep_tree_does_not_pad_many_bare_leaves_to_its_depth():
    deep, count = random_forest(0, 20, 8).trees, 20_000
    nodes = (deep.variable, LEAF), (deep.cut, 0), (deep.left, 0), (deep.value, 0)
    trees = Trees(
        np.append(deep.starts, deep.starts[-1] + np.arange(1, count + 1, dtype=np.int32)),
        *(np.pad(array, (0, count), constant_values=filler) for array, filler in nodes),
        deep.planes,
    )
    events = random_events(0, 10)
    forest = Forest(events.shape[1], trees, np.ones(len(trees)), "sum", np.zeros(1))
    scores = np.empty((10, 1))
    replace(forest).score(events, scores)
    tracemalloc.start()
    forest.score(events, scores)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500 * count
    np.testing.assert_allclose(scores[:, 0], responses(deep, events).sum(axis=1), atol=1e-5)


@pytest.mark.parametrize("depth", [3, 12])
def test_a_score_does_not_depend_on_the_events_around_it(depth):
    model, events = model_of(random_forest(0, 30, depth)), random_events(1, 20_011)
    np.testing.assert_array_equal(model.predict(events)[::-1], model.predict(events[::-1]))


@pytest.mark.parametrize(
    ("link", "n_outputs", "truth"),
    [("tanh", 1, lambda sums: np.tanh(sums[:, 0])), ("softmax", 3, lambda s: softmax(s, axis=1))],
)
def test_links(link, n_outputs, truth):
    forest, events = random_forest(2, 9, 3, link=link, n_outputs=n_outputs), random_events(3, 50)
    sums = model_of(replace(forest, link="sum")).predict(events).reshape(50, -1)
    np.testing.assert_allclose(model_of(forest).predict(events), truth(sums), atol=1e-14)


def test_a_mean_stays_within_its_votes():
    forest, events = random_forest(4, 100, 3, link="mean"), random_events(5, 50)
    expected = np.average(responses(forest.trees, events), axis=1, weights=forest.weights)
    np.testing.assert_allclose(model_of(forest).predict(events), expected, atol=1e-7)
    unanimous = replace(forest, trees=replace(forest.trees, value=np.ones_like(forest.trees.value)))
    assert (model_of(unanimous).predict(events) == 1).all()


def test_median_averages_the_responses_around_the_middle():
    values = np.float32([50, 10, 30, 20, 60, 40])
    lone_leaves = Trees(
        np.arange(7, dtype=np.int32),
        np.full(6, LEAF, np.int32),
        np.zeros(6, np.float32),
        np.zeros(6, np.int32),
        values,
        np.empty((0, 2)),
    )
    forest = Forest(1, lone_leaves, np.float64([1, 1, 5, 1, 1, 1]), "median", np.zeros(1))
    assert model_of(forest).predict([[0]]) == np.mean([20, 30, 40])


def test_preselections_overrule_the_trees():
    cuts = (Preselection(0, -1.0, None, -1.0), Preselection(1, None, 1.0, 1.0))
    forest, events = random_forest(6, 5, 3, link="mean"), random_events(7, 200)
    expected = model_of(forest).predict(events)
    expected[events[:, 0] < -1], expected[events[:, 1] > 1] = -1, 1
    scores = model_of(replace(forest, preselections=cuts)).predict(events)
    np.testing.assert_array_equal(scores, expected)


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("variable", 4, "variable that does not exist"),
        ("variable", -2, "variable that does not exist"),
        ("left", 0, "before it or outside"),
        ("left", 2**31 - 1, "before it or outside"),
        ("left", 2, "no parent, or more than one"),
        ("cut", np.nan, "not a number"),
        ("value", np.inf, "not a number"),
        ("starts", 1, "no trees"),
    ],
)
def test_an_inconsistent_forest_is_refused(field, value, message):
    forest = random_forest(0, 3, 3)
    getattr(forest.trees, field)[0] = value
    with pytest.raises(ValueError, match=message):
        Forest(4, forest.trees, forest.weights, "sum", forest.offsets)
