"""The shortcuts of expectation and maximisation change no result."""

import numpy as np
import pytest

from pytmva.methods.densities import em


@pytest.mark.parametrize("least_weight", [0.5, -0.2])
@pytest.mark.parametrize(("name", "never"), [("_WIDE", 1000), ("_SETTLED", 0)])
def test_a_shortcut_gives_the_same_mixture(monkeypatch, name, never, least_weight):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(900, 70)) + rng.integers(2, size=(900, 1))
    weights = rng.uniform(least_weight, 2, 900)
    quick = em.fit_mixture(values, weights, 3, seed=1)
    monkeypatch.setattr(em, name, never)
    plain = em.fit_mixture(values, weights, 3, seed=1)
    for field in "shares", "means", "covariances":
        np.testing.assert_allclose(getattr(quick, field), getattr(plain, field), atol=1e-5)
