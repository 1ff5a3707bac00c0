"""Transformations must agree to the last bit, as a tree may cut on it."""

import numpy as np
import pytest
from scipy import special

from pytmva.data.sample import Sample, TrainingData
from pytmva.data.variables import Variable
from pytmva.predictors.linear import Linear
from pytmva.transforms.chain import Chain
from pytmva.transforms.fitting import fit_chain
from pytmva.transforms.steps import Cumulative, Flatten, Mix, Normalize
from tests.forests import model_of, random_forest
from tests.onnx.runtime import assert_same_scores, onnx_scores

RNG = np.random.default_rng(0)
EVENTS = np.float32(RNG.normal(size=(3000, 3)) @ RNG.normal(size=(3, 3)) * [1, 30, 2] + 1)
EVENTS[:, 2] = EVENTS[:, 2].round()
IDENTITY = Linear(3, np.eye(3), np.zeros(3))


def cumulative(bins, interpolated):
    """It steps back here and there, as it can with negative weights."""
    edges = np.linspace(-4, 4, bins + 1) ** 3 / 8
    heights = special.ndtr(edges[1:]) + 0.02 * (np.arange(bins) % 7 == 3)
    return Cumulative(edges, np.float32(heights), interpolated)


def flatten(gaussian):
    parts = cumulative(50, True), cumulative(37, False), cumulative(1, False)
    return Flatten((2, 0, 1), parts, gaussian)


STEPS = {
    "normalize": Normalize((2, 0), np.float32([-3.3, 0.1]), np.float32([7.1, 0.9])),
    "divide": Normalize((1,), np.float32([-30.3]), np.float32([7.1]), shifts=False),
    "mix": Mix((1, 0), np.array([0.3, 1.0]), np.array([[2.1, 0.3], [-0.7, 1.1]])),
    "uniform": flatten(gaussian=False),
    "gauss": flatten(gaussian=True),
}


def assert_same_bits(chain, events):
    scores = onnx_scores(model_of(IDENTITY, transforms=chain), events)
    np.testing.assert_array_equal(scores, chain.apply(events))


@pytest.mark.parametrize("name", STEPS)
def test_each_step_gives_the_same_bits(name):
    on_edges = np.float32(cumulative(37, False).edges)[:, None].repeat(3, axis=1)
    far = np.float32([[1e30] * 3, [-3e38] * 3, [3e38] * 3])
    assert_same_bits(Chain(3, (STEPS[name],)), np.concatenate([EVENTS, on_edges, far]))


@pytest.mark.parametrize("text", ["N", "D", "P", "U", "G", "G,D,G,D", "N(x2,x0),P(x0,x1),U(x1)"])
def test_fitted_chains_give_the_same_bits(text):
    sample = Sample.of(EVENTS[:2000], np.arange(2000) % 2)
    variables = tuple(Variable.parse(f"x{j}") for j in range(3))
    data = TrainingData(variables, ("Signal", "Background"), sample, sample[:0])
    assert_same_bits(fit_chain(text, data, None), EVENTS)


@pytest.mark.parametrize("names", [*([name] for name in STEPS), ["mix", "gauss", "normalize"]])
def test_targets_are_restored(names):
    chain = Chain(3, tuple(STEPS[name] for name in names))
    outputs = np.concatenate([chain.apply(EVENTS), EVENTS, np.full((1, 3), np.nan, np.float32)])
    assert_same_scores(model_of(IDENTITY, target_transforms=chain), outputs)


@pytest.mark.parametrize("first", ["normalize", "mix", "gauss", "constant"])
def test_infinities_and_empty_ranges_reach_the_same_leaves(first):
    constant = Normalize((2,), np.float32([1]), np.float32([1]))
    chain = Chain(3, (STEPS.get(first, constant), STEPS["gauss"]))
    events = RNG.choice(np.float32([-np.inf, np.inf, np.nan, 0, 1, 3e38]), (300, 3))
    assert_same_scores(model_of(random_forest(0, 20, 3, n_inputs=3), transforms=chain), events)
