"""The starts of expectation and maximisation find the clusters; its shortcuts change no result."""

import numpy as np
import pytest

from pytmva.methods.densities import em


@pytest.mark.parametrize("least_weight", [0.5, -0.2])
@pytest.mark.parametrize(("name", "never"), [("_WIDE", 1000), ("_SETTLED", 0)])
def test_a_shortcut_gives_the_same_mixture(monkeypatch, name, never, least_weight):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(900, 70)) + rng.integers(2, size=(900, 1))
    weights = rng.uniform(least_weight, 2, 900)
    start = em.fit_mixture(values[:300], weights[:300], 3, seed=1)
    quick = em.fit_mixture(values, weights, start, seed=1)
    monkeypatch.setattr(em, name, never)
    plain = em.fit_mixture(values, weights, start, seed=1)
    for field in "shares", "means", "covariances":
        np.testing.assert_allclose(getattr(quick, field), getattr(plain, field), atol=1e-5)


@pytest.mark.parametrize(("events", "variables"), [(1500, 70), (60_000, 2)])
def test_a_wide_or_long_sample_gives_the_means_of_all_its_clusters_events(events, variables):
    rng = np.random.default_rng(0)
    clusters = rng.random(events) < 0.3
    values = rng.normal(size=(events, variables)) + 12 * clusters[:, None]
    weights = rng.uniform(0.5, 2, events)
    mixture = em.fit_mixture(values, weights, 2, seed=1)
    means = [np.average(values[rows], 0, weights[rows]) for rows in (clusters, ~clusters)]
    np.testing.assert_allclose(mixture.means[mixture.shares.argsort()], means, atol=1e-3)


@pytest.mark.parametrize("scale", [1, 3])
def test_wide_clusters_are_kept_only_if_further_steps_would_move_no_event(monkeypatch, scale):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 120)) * rng.choice([1, scale], (300, 1))
    quick = em.fit_mixture(values, np.ones(300), 2, seed=1)
    monkeypatch.setattr(em, "_keeps_clusters", lambda *_: False)
    plain = em.fit_mixture(values, np.ones(300), 2, seed=1)
    np.testing.assert_allclose(quick.covariances, plain.covariances, atol=1e-5)


def test_wide_components_that_differ_only_in_size_are_found():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(4000, 70)) * rng.choice([1, 2], (4000, 1))
    mixture = em.fit_mixture(values, np.ones(4000), 2, seed=1)
    sizes = mixture.covariances.trace(axis1=1, axis2=2) / 70
    np.testing.assert_allclose(np.sort(sizes), [1, 4], rtol=0.1)


def test_a_numpy_integer_starts_from_clusters_as_a_plain_one_does():
    values = np.random.default_rng(0).normal(size=(200, 70))
    plain, other = (em.fit_mixture(values, np.ones(200), n, seed=1) for n in (3, np.int64(3)))
    np.testing.assert_array_equal(other.means, plain.means)
