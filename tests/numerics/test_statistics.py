import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytmva.numerics.statistics import effective_count, linearly_dependent, moments, solve


@pytest.mark.parametrize("width", [5, 40])
def test_moments_match_numpy_across_blocks(width):
    rng = np.random.default_rng(1)
    values = np.float32(rng.normal(size=(30_000, width)) @ rng.normal(size=(width, width)) + 1e4)
    weights = rng.exponential(size=len(values)).astype(np.float32)
    total, mean, covariance = moments(values, weights)
    exact = weights.astype(float)
    assert total == pytest.approx(exact.sum())
    np.testing.assert_allclose(mean, np.average(values, axis=0, weights=exact), rtol=1e-12)
    np.testing.assert_allclose(covariance, np.cov(values.T, aweights=exact, ddof=0), rtol=1e-9)


@pytest.mark.parametrize("width", [3, 17])
def test_a_negative_weight_cancels_its_twin(width):
    values = np.random.default_rng(2).normal(size=(20, width))
    cancelled = moments(np.vstack([values, values[:5]]), np.repeat([1.0, -1.0], [20, 5]))
    np.testing.assert_allclose(cancelled.mean, values[5:].mean(axis=0))
    np.testing.assert_allclose(cancelled.covariance, np.cov(values[5:].T, ddof=0))


def test_an_outlier_of_the_largest_weight_costs_no_digits():
    values = np.random.default_rng(4).normal(size=(200_000, 1))
    values[0], weights = 1e6, np.append(1.001, np.ones(len(values) - 1))
    expected = np.cov(values.T, aweights=weights, ddof=0)
    assert moments(values, weights).variance[0] == pytest.approx(expected, rel=1e-12)


def test_a_constant_has_no_variance_at_all():
    values = np.array([[7.0], *[[0.1]] * 999], np.float32)
    result = moments(values, np.linspace(0, 1, 1000))
    assert (result.mean[0], result.variance[0]) == (np.float32(0.1), 0)


def test_effective_count():
    assert effective_count(np.full(30, 1e-30, np.float32)) == pytest.approx(30)
    assert effective_count(np.array([1, 1, 1, -1])) == 1


@given(st.lists(st.integers(-15, 15), min_size=3, max_size=3))
def test_solving_does_not_depend_on_units(exponents):
    covariance = np.array([[2, 0.9, 0], [0.9, 1, 0.3], [0, 0.3, 1]])
    vector, units = np.array([1, -2, 0.5]), 10.0 ** np.array(exponents)
    found = solve(covariance * np.outer(units, units), units, vector * units)
    np.testing.assert_allclose(found * units, np.linalg.solve(covariance, vector), rtol=1e-9)


@pytest.mark.parametrize("centre", [0, 1e3, 1e4])
def test_a_sum_rounded_to_float32_is_still_dependent(centre):
    x, y, z, noise = np.random.default_rng(3).normal(size=(4, 2000))
    x += centre
    values = np.column_stack([x, y, z, x + y, np.ones(2000), z + noise / 100]).astype(np.float32)
    _, mean, covariance = moments(values, np.ones(2000))
    assert np.flatnonzero(linearly_dependent(covariance, mean)).tolist() == [0, 1, 3]
