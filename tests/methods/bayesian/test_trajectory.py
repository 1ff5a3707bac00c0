import numpy as np
import pytest

from pytmva.methods.bayesian.prior import Prior
from pytmva.methods.bayesian.trajectory import Likelihood, Particle, follow
from pytmva.methods.networks.architecture import Architecture, Layer, event_table
from tests.training import gaussians

ARCHITECTURE = Architecture.of(3, [Layer(5, "silu"), Layer(4, "tanh"), Layer(1)], "cross-entropy")
PRIOR = Prior.of(ARCHITECTURE, 1.0, 4)
LIKELIHOOD = Likelihood(event_table(*gaussians(50), np.ones(50)), np.arange(50)[None], 0.7)
START = np.random.default_rng(0).normal(size=(2, len(PRIOR.groups) + len(PRIOR.sizes))) / 2


def travel(start, step, steps):
    position, momentum = start.copy()
    room = np.empty((2, len(PRIOR.groups)), np.float32)
    particle = Particle(position, momentum, np.full_like(position, step), position.copy(), *room)
    gain = follow(PRIOR, LIKELIHOOD, particle, ARCHITECTURE.workspace(), steps, 1000.0)[2]
    return np.array([position, momentum]), gain


def test_weights_are_grouped_by_variable_and_then_by_layer():
    first, second, last = ARCHITECTURE.matrices(PRIOR.groups)
    assert first.tolist() == [[0, 1, 2, 3]] * 5
    assert second.tolist() == [[4] * 5 + [5]] * 4
    assert last.tolist() == [[6] * 4 + [7]]
    assert PRIOR.typical_widths**-2 == pytest.approx([3, 3, 3, 1, 5, 1, 4, 1])


def test_a_trajectory_can_be_run_backwards():
    end, gain = travel(START, 0.05, 20)
    back, loss = travel(end * [[1], [-1]], 0.05, 20)
    assert abs(end - START).max() > 0.5
    assert back * [[1], [-1]] == pytest.approx(START, abs=1e-4)
    assert loss == pytest.approx(-gain, abs=1e-4)


def test_the_error_in_energy_falls_as_the_square_of_the_step():
    """It would level off if any slope did not belong to the potential."""
    coarse, fine = travel(START, 0.04, 15)[1], travel(START, 0.01, 60)[1]
    assert coarse / fine == pytest.approx(16, rel=0.1)


@pytest.mark.parametrize("step", [3.0, 1e30])
def test_an_unstable_trajectory_diverges(step):
    assert travel(START, step, 50)[1] == np.inf
