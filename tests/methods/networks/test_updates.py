"""The optimisers, step by step against their textbook forms."""

import numpy as np
import pytest

import pytmva
from pytmva.methods.networks.architecture import Architecture, Layer, event_table
from pytmva.methods.networks.batches import batch_gradient, batches_of
from pytmva.methods.networks.passes import loss_and_gradient
from pytmva.methods.networks.updates import OPTIMISERS, Rule, State, take_steps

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
