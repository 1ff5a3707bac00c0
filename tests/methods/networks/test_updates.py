"""The optimisers, step by step against their textbook forms."""

from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pytmva
from pytmva.methods.networks.architecture import Architecture, Layer, Loss, event_table
from pytmva.methods.networks.batches import batch_gradient, batches_of
from pytmva.methods.networks.passes import loss_and_gradient
from pytmva.methods.networks.updates import OPTIMISERS, Rule, State, take_steps
from pytmva.numerics.activations import ACTIVATIONS

RATE, MOMENTUM, L1, L2, SHRINKAGE = 0.05, 0.6, 0.01, 0.03, 0.2


def change(name, gradient, memory, step):
    first, second = memory
    if name == "SGD":
        first[:] = MOMENTUM * first + gradient
        return first
    if name == "ADAM":
        first[:], second[:] = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
        return first / (1 - 0.9**step) / np.sqrt(second / (1 - 0.999**step))
    if name == "RMSPROP":
        second[:] = 0.9 * second + 0.1 * gradient**2
        first[:] = MOMENTUM * first + gradient / np.sqrt(second + 1e-7)
        return first
    if name == "ADAGRAD":
        second += gradient**2
        return gradient / np.sqrt(second + 1e-8)
    second[:] = 0.95 * second + 0.05 * gradient**2
    delta = gradient * np.sqrt((first + 1e-8) / (second + 1e-8))
    first[:] = 0.95 * first + 0.05 * delta**2
    return delta


@pytest.mark.parametrize("name", OPTIMISERS)
def test_steps_on_least_squares(name):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(100, 2)), random.integers(2, size=100)
    start, is_weight = np.float32([1.5, -2, 0.3]), np.float32([1, 1, 0])
    architecture, state = Architecture.of(2, [Layer(1)], "squared error"), State.at(start)
    rule = Rule(OPTIMISERS.index(name), 10, MOMENTUM, L1, SHRINKAGE, is_weight, L2 * is_weight)
    with batches_of(10, architecture, event_table(x, y, np.ones(100))) as batches:
        take_steps(batches, rule, state, np.arange(100), np.full(10, RATE, np.float32), 0, 0)

    w, memory = start.astype(np.float64), np.zeros((2, 3))
    for step, rows in enumerate(np.split(np.arange(100), 10), 1):
        inputs = np.column_stack([x[rows], np.ones(10)])
        gradient = (inputs @ w - y[rows]) @ inputs / 10 + is_weight * (L2 * w + L1 * np.sign(w))
        w = w * (1 - RATE * SHRINKAGE * is_weight) - RATE * change(name, gradient, memory, step)
    np.testing.assert_allclose(state.parameters, w, atol=2e-5)


def test_pieces_of_a_batch_sum_to_its_gradient_on_any_number_of_threads():
    random = np.random.default_rng(0)
    architecture = Architecture.of(20, [Layer(100, "tanh"), Layer(1)], "cross-entropy")
    events = event_table(random.normal(size=(1999, 20)), np.arange(1999) % 2, np.ones(1999))
    parameters, rows = random.normal(0, 0.1, 2201).astype(np.float32), np.arange(1999)
    whole, results = np.empty_like(parameters), []
    work = architecture.workspace()
    loss = loss_and_gradient(architecture, parameters, events, rows, work, whole, 0)
    for threads in 1, 3:
        pytmva.set_threads(threads)
        with batches_of(len(rows), architecture, events) as batches:
            assert len(batches.losses) > len(batches.team) == threads
            assert batch_gradient(batches, parameters, rows, 0) == pytest.approx(loss)
            results.append(batches.gradients[0])
    np.testing.assert_array_equal(*results)
    np.testing.assert_allclose(results[0], whole, atol=1e-4)


@given(
    st.integers(1, 20),
    st.lists(st.tuples(st.integers(1, 35), st.sampled_from(ACTIVATIONS)), max_size=2),
    st.integers(1, 3),
    st.sampled_from(get_args(Loss)),
)
def test_single_events_get_the_gradient_that_a_panel_gives(n_inputs, hidden, outputs, loss):
    random, rows = np.random.default_rng(n_inputs), np.arange(4)
    architecture = Architecture.of(n_inputs, [Layer(*each) for each in [*hidden, (outputs,)]], loss)
    targets = np.eye(outputs + 1)[random.integers(outputs + 1, size=4), :outputs]
    events = event_table(random.normal(size=(4, n_inputs)), targets, np.array([1, 2, -0.5, 1]))
    zeros = np.zeros(architecture.n_parameters, np.float32)
    w = random.normal(0, 0.2, len(zeros)).astype(np.float32)
    rule, state, expected = Rule(0, 1, 0.0, 0.0, 0.0, zeros, zeros), State.at(w), 0
    with batches_of(1, architecture, events) as batches:
        for row in rows:
            expected += batch_gradient(batches, w, rows[row:][:1], 0)
            w -= 0.01 * batches.gradients[0]
        found = take_steps(batches, rule, state, rows, np.full(4, 0.01, np.float32), 0, 0)
    assert found == pytest.approx(expected, rel=1e-4, abs=1e-5)
    np.testing.assert_allclose(state.parameters, w, atol=1e-6)
