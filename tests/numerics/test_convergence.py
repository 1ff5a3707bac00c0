import numpy as np
import pytest
from scipy.signal import lfilter

from pytmva.numerics.convergence import LEAST_DRAWS, effective_samples, r_hat


def autoregressive(correlation, length=4000):
    noise = np.random.default_rng(0).normal(size=(4, length + 200, 20))
    return lfilter([1], [1, -correlation], noise, axis=1)[:, 200:]


@pytest.mark.parametrize("correlation", [-0.3, 0, 0.5, 0.9])
def test_autoregressive_chains_are_worth_the_known_number_of_draws(correlation):
    draws = autoregressive(correlation)
    known = 16_000 * (1 - correlation) / (1 + correlation)
    assert effective_samples(draws).mean() == pytest.approx(known, rel=0.07)
    assert r_hat(draws) == pytest.approx(1, abs=0.02)


def test_chains_that_disagree_are_caught():
    offsets = np.array([-1, -1, 1, 1])
    draws = autoregressive(0) + offsets[:, None, None]
    assert r_hat(draws) == pytest.approx(np.sqrt(1 + 8 / 7), rel=0.02)
    assert effective_samples(draws).max() < 10


def test_a_drift_that_all_chains_share_is_caught():
    assert r_hat(autoregressive(0) + np.linspace(0, 4, 4000)[:, None]).min() > 1.2


@pytest.mark.parametrize("chains", [1, 4])
def test_chains_that_never_move_have_not_converged(chains):
    draws = np.ones((chains, LEAST_DRAWS, 1))
    assert r_hat(draws) == np.inf
    assert effective_samples(draws) <= 2 * chains
