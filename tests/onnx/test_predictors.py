"""Each kind of predictor, in ONNX Runtime against pytmva's kernels."""

from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import pytmva
from pytmva.numerics.activations import ACTIVATIONS
from pytmva.predictors.ensemble import Ensemble
from pytmva.predictors.forest import Link, Preselection
from pytmva.predictors.linear import Linear
from pytmva.predictors.network import Output
from pytmva.predictors.precise_network import PreciseNetwork
from tests.forests import model_of, random_events, random_forest
from tests.networks import random_network
from tests.onnx.runtime import assert_same_scores, onnx_scores

EVENTS = random_events(0, 300)
WIDTHS = [4, 7, 5, 1]


@pytest.mark.parametrize("link", get_args(Link))
@settings(max_examples=12)
@given(st.integers(0, 99), st.integers(1, 20), st.integers(0, 8), st.integers(0, 2))
def test_forests_match_with_values_on_their_cuts(link, seed, n_trees, depth, n_planes):
    n_outputs = 1 if link in ("mean", "tanh") else 1 + seed % 3
    forest = random_forest(seed, n_trees, depth, 4, "sum", n_outputs, n_planes)
    if link == "shares":  # of purities, which can all be 0
        purities = forest.trees.value.clip(0)
        forest = replace(forest, trees=replace(forest.trees, value=purities))
    if link in ("mean", "median", "shares"):
        unused = (np.arange(len(forest.weights)) >= n_outputs) & (forest.weights < 0.3)
        forest = replace(forest, offsets=np.zeros(n_outputs), weights=forest.weights * ~unused)
    assert_same_scores(model_of(replace(forest, link=link)), EVENTS)


def test_an_event_on_a_fisher_cut_goes_left():
    forest = random_forest(1, 20, 3, n_planes=4)
    whole = replace(forest.trees, planes=forest.trees.planes.round(), cut=forest.trees.cut.round())
    assert_same_scores(model_of(replace(forest, trees=whole)), EVENTS.round())


@pytest.mark.parametrize("weights", [[1] * 12, [0.1] * 12, [3, -1, 0, 1] * 3])
def test_the_median_treats_tied_and_negative_weights_alike(weights):
    forest = random_forest(2, 12, 3, link="median")
    trees = replace(forest.trees, value=forest.trees.value.round(1))
    assert_same_scores(model_of(replace(forest, trees=trees, weights=np.float64(weights))), EVENTS)


def test_the_last_preselection_decides():
    cuts = Preselection(0, 0.0, None, 5), Preselection(1, -1.1, 0.7, 7), Preselection(2, None, 1, 9)
    model = model_of(random_forest(0, 5, 3, link="mean", preselections=cuts))
    assert_same_scores(model, EVENTS)
    assert {5, 7, 9} < set(onnx_scores(model, EVENTS).ravel())


def test_rounding_does_not_grow_with_the_number_of_trees():
    forest = random_forest(0, 4000, 1)
    trees = replace(forest.trees, value=np.full_like(forest.trees.value, 0.1))
    scores = onnx_scores(model_of(replace(forest, trees=trees, weights=np.ones(4000))), EVENTS)
    np.testing.assert_allclose(scores, 400 + forest.offsets[0], rtol=2e-7)


def test_a_forest_too_large_for_a_file_is_refused(monkeypatch):
    monkeypatch.setattr("pytmva.onnx.forest.MAX_NODES", 10)
    with pytest.raises(pytmva.PytmvaError, match="over 10 nodes"):
        pytmva.to_onnx(model_of(random_forest(0, 5, 3)))


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("output", get_args(Output))
def test_networks_match(activation, output):
    assert_same_scores(model_of(random_network([4, 7, 5, 3], activation, output)), EVENTS)


@pytest.mark.parametrize("activation", ["relu", "sigmoid", "tanh", "radial"])
def test_precise_networks_are_right_to_the_last_bit(activation):
    model = model_of(PreciseNetwork(4, random_network(WIDTHS, activation).layers))
    np.testing.assert_allclose(onnx_scores(model, EVENTS)[:, 0], model.predict(EVENTS), rtol=1e-7)


@pytest.mark.parametrize(("n_outputs", "output"), [(1, "sigmoid"), (2, "identity"), (3, "softmax")])
def test_ensembles_match(n_outputs, output):
    members = tuple(random_network([4, 7, n_outputs], "tanh", output, seed) for seed in range(5))
    assert_same_scores(model_of(Ensemble(4, members)), EVENTS)


@pytest.mark.parametrize(
    "predictor",
    [
        random_forest(0, 9, 3, link="softmax", n_outputs=3, n_planes=1),
        random_forest(0, 9, 3, link="median"),
        random_network(WIDTHS, "relu"),
        random_network(WIDTHS, "step"),
        Ensemble(4, (random_network(WIDTHS, "tanh"), random_network(WIDTHS, "tanh", seed=1))),
        Linear(4, np.arange(8.0).reshape(2, 4), np.ones(2)),
    ],
    ids=lambda predictor: type(predictor).__name__,
)
def test_nan_spoils_only_its_own_event_and_any_count_is_taken(predictor):
    events = EVENTS[:10].copy()
    events[[1, 5], [0, 3]] = np.nan
    spoilt = np.isnan(onnx_scores(model_of(predictor), events))
    assert spoilt[[1, 5]].all()
    assert spoilt.any(axis=1).sum() == 2
    for count in 0, 1, 10:
        assert_same_scores(model_of(predictor), events[:count])
