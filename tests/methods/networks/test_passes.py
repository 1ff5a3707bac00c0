from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax, softmax

from pytmva.methods.networks.architecture import Architecture, Layer, Loss, event_table
from pytmva.methods.networks.passes import loss_and_gradient, total_loss
from tests.networks import FUNCTIONS

SMOOTH = ["linear", "sigmoid", "tanh", "silu", "softsign", "radial", "gauss"]


class Case:
    def __init__(self, n_inputs, layers, loss, count, block=128):
        random = np.random.default_rng(count)
        self.layers, self.loss = layers, loss
        self.architecture = Architecture.of(n_inputs, layers, loss)
        self.values = random.normal(size=(count, n_inputs)).astype(np.float32)
        self.targets = random.integers(2, size=(count, layers[-1].nodes))
        if loss.startswith("softmax"):
            self.targets = np.eye(layers[-1].nodes)[random.integers(layers[-1].nodes, size=count)]
        self.weights = random.uniform(0.5, 2, count).astype(np.float32)
        self.parameters = random.normal(0, 0.3, self.architecture.n_parameters).astype(np.float32)
        self.rows = random.permutation(count)
        self.work = self.architecture.workspace(block)

    def arguments(self, parameters):
        events = event_table(self.values, self.targets, self.weights)
        return self.architecture, parameters.astype(np.float32), events, self.rows, self.work

    def ours(self, parameters, seed=0):
        gradient = np.full_like(self.parameters, np.nan)
        return loss_and_gradient(*self.arguments(parameters), gradient, seed), gradient

    def plain(self, parameters):
        x = self.values.astype(np.float64)
        for layer, matrix in zip(self.layers, self.architecture.matrices(parameters), strict=True):
            if layer.epsilon:
                x = (x - x.mean(0)) / np.sqrt(x.var(0) + layer.epsilon) * matrix[:, 0]
            else:
                x = x @ matrix[:, :-1].T
            x = FUNCTIONS[layer.activation](x + matrix[:, -1])
        if self.loss == "cross-entropy":
            return self.weights @ (np.logaddexp(0, x) - self.targets * x).sum(axis=1)
        if self.loss == "softmax cross-entropy":
            return -self.weights @ (self.targets * log_softmax(x, axis=1)).sum(axis=1)
        x = softmax(x, axis=1) if self.loss == "softmax squared error" else x
        return self.weights @ np.square(x - self.targets) @ self.architecture.precisions / 2

    def differences(self, function, step):
        shifts = step * np.eye(len(self.parameters))
        rises = [function(self.parameters + s) - function(self.parameters - s) for s in shifts]
        return np.array(rises) / (2 * step)

    def check(self):
        loss, gradient = self.ours(self.parameters)
        assert loss == pytest.approx(self.plain(self.parameters), rel=1e-5, abs=1e-6)
        assert total_loss(*self.arguments(self.parameters)) == loss
        expected = self.differences(self.plain, 1e-7)
        np.testing.assert_allclose(gradient, expected, atol=1e-4 * abs(expected).max() + 1e-5)


@given(
    st.integers(1, 17),
    st.lists(st.tuples(st.integers(1, 13), st.sampled_from(SMOOTH)), max_size=2),
    st.integers(1, 3),
    st.sampled_from(get_args(Loss)),
    st.integers(1, 300),
)
def test_gradient_of_any_shape_is_that_of_finite_differences(
    n_inputs, hidden, outputs, loss, count
):
    Case(n_inputs, [Layer(*layer) for layer in [*hidden, (outputs,)]], loss, count).check()


def test_each_output_has_its_own_precision():
    case = Case(3, [Layer(5, "tanh"), Layer(3)], "squared error", 50)
    case.architecture.precisions[:] = 0.5, 0, 30
    case.check()


@pytest.mark.parametrize("activation", ["relu", "abs"])
def test_gradient_with_kinks(activation):
    Case(3, [Layer(8, activation), Layer(5, activation), Layer(1)], "cross-entropy", 50).check()


@pytest.mark.parametrize("count", [7, 32, 150])
def test_gradient_through_batch_normalisation(count):
    normalising = [Layer(3, epsilon=1e-3), Layer(5, "tanh"), Layer(5, epsilon=1e-3)]
    Case(3, [*normalising, Layer(4, "silu"), Layer(1)], "cross-entropy", count, count).check()


def test_gradient_with_dropout_is_that_of_the_same_masks():
    layers = [Layer(6, "tanh", 0.2), Layer(5, "tanh", 0.5), Layer(1, dropout=0.3)]
    case = Case(4, layers, "cross-entropy", 200)
    loss, gradient = case.ours(case.parameters, seed=3)
    expected = case.differences(lambda parameters: case.ours(parameters, seed=3)[0], 1e-2)
    np.testing.assert_allclose(gradient, expected, atol=2e-3 * abs(expected).max())
    assert loss != case.ours(case.parameters, seed=4)[0]
    assert total_loss(*case.arguments(case.parameters)) == pytest.approx(
        case.plain(case.parameters)
    )


def test_dropout_drops_its_share_independently_and_keeps_the_mean():
    case = Case(10, [Layer(1, dropout=0.3)], "squared error", 50_000)
    case.values[:], case.targets[:], case.weights[:] = 1, 0, 1 / 50_000
    loss, gradient = case.ours(np.append(np.ones(10), 0))
    assert gradient[-1] == pytest.approx(10, rel=0.005)
    assert 2 * loss - gradient[-1] ** 2 == pytest.approx(10 * 0.3 / 0.7, rel=0.03)


@pytest.mark.parametrize("loss", ["cross-entropy", "squared error"])
def test_an_event_of_negative_weight_cannot_gain_without_end(loss):
    case = Case(1, [Layer(1)], loss, 1)
    case.targets[:], case.weights[:] = 0, -1
    near, far, farther = (case.ours(np.array([0, bias])) for bias in (1.0, 50, 500))
    assert near[0] == pytest.approx(case.plain(np.array([0, 1.0])))
    assert far[0] == farther[0] < near[0]
    assert not far[1].any()
