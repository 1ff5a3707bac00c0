import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from pytmva.numerics.broken_line import fit_broken_lines


@pytest.mark.parametrize("stiffness", [0.1, 30.0])
def test_the_fit_is_that_of_dense_algebra(stiffness):
    places = np.linspace(0, 7, 30)
    counts = np.random.default_rng(0).poisson([1 + places**2, 20 - 2 * places]).astype(float)
    basis = (1 - abs(places[:, None] - np.arange(8))).clip(min=0)
    bends = np.diff(np.eye(8), 2, axis=0)
    penalty = stiffness * bends.T @ bends

    def loss(h):
        return -(counts[0] @ log_expit(basis @ h) + counts[1] @ log_expit(-basis @ h))

    best = minimize(lambda h: loss(h) + h @ penalty @ h / 2, np.zeros(8)).x
    p = expit(basis @ best)
    information = basis.T * (counts.sum(axis=0) * p * (1 - p)) @ basis
    freedom = np.linalg.solve(information + penalty, information).trace()
    lines = fit_broken_lines(counts, places, 7, np.array([1e4, stiffness]), 0.0)
    assert (lines.losses[1], lines.freedoms[1]) == pytest.approx((loss(best), freedom), rel=1e-3)
    assert lines.heights[1] == pytest.approx(best, abs=0.01)
