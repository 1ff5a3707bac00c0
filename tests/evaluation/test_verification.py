import numpy as np
import pytest
from scipy.special import expit, logit

import pytmva
from pytmva.errors import DataError, OptionError
from tests.evaluation.experiments import WEIGHTINGS, assert_uniform, booked, draw, true_d
from tests.training import gaussians


def events(random, count, share, weighting, distance=1.5):
    """The score, a variable that is correlated with it, and a discrete one."""
    scores, is_signal, weights = draw(random, count, share, weighting, distance)
    others = scores + random.normal(size=count), random.poisson(0.5, count)
    return np.column_stack([scores, *others]), is_signal, weights


def assert_both_uniform(results):
    assert_uniform([result.closure.p_value for result in results])
    assert_uniform([result.closure.projections["ray 1"].p_value for result in results])
    assert_uniform([result.two_sample.p_value for result in results])


@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_a_true_density_gets_uniform_p_values(weighting):
    random, results = np.random.default_rng(0), []
    for seed in range(80):
        x, _, weights = events(random, 500, 0, weighting)
        drawn = events(random, 1500, 0, "even")[0]
        results.append(pytmva.verify_density(drawn, x, weights, rays=2, seed=seed))
    assert_both_uniform(results)


@pytest.mark.parametrize(
    ("weighting", "equal_priors", "distance"),
    [("even", True, 3), ("uneven", True, 1.5), ("signed", False, 1.5)],
)
def test_a_true_discriminant_gets_uniform_p_values(weighting, equal_priors, distance):
    random, results = np.random.default_rng(1), []
    for seed in range(80):
        sample = events(random, 2000, 0.3, weighting, distance)
        d = true_d(sample[0][:, 0], distance)
        d = d if equal_priors else pytmva.signal_weight(d, 0.3 / 0.7)
        results.append(
            pytmva.verify_discriminant(d, *sample, equal_priors=equal_priors, rays=2, seed=seed)
        )
    assert_both_uniform(results)


def test_rays_see_a_wrong_correlation_that_the_axes_miss():
    random = np.random.default_rng(2)
    x = random.multivariate_normal([0, 0], [[1, 0.4], [0.4, 1]], 3000) * [1e-6, 1e3]
    drawn = random.normal(size=(9000, 2)) * [1e-6, 1e3]
    assert pytmva.verify_density(drawn, x, rays=0).closure.p_value > 0.01
    result = pytmva.verify_density(drawn, x, labels=["a", "b"])
    assert result.closure.p_value == 0.0005
    assert result.two_sample.p_value < 1e-6
    assert result.two_sample.roc_area > 0.57
    assert "worst along ray" in repr(result)

    worst = result.closure.worst
    counts = np.histogram(x @ worst.direction, worst.observed.axes[0].edges)[0]
    assert worst.observed.values() == pytest.approx(counts)
    assert worst.expected.sum(flow=True).value == pytest.approx(3000)
    assert list(result.closure.projections)[:3] == ["a", "b", "ray 1"]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda d, x: expit(1.4 * logit(d)),
        lambda d, x: expit(logit(d) + 0.4),
        lambda d, x: true_d(x[:, 1], 0.75),
    ],
    ids=["overconfident", "wrong prior", "calibrated but not the best"],
)
def test_a_wrong_discriminant_gets_small_p_values(spoil):
    sample = events(np.random.default_rng(3), 10_000, 0.5, "even")
    result = pytmva.verify_discriminant(spoil(true_d(sample[0][:, 0]), sample[0]), *sample)
    assert result.closure.p_value == 0.0005
    assert result.two_sample.p_value < 1e-3


def test_a_density_is_asked_for_its_own_draws():
    density = pytmva.GaussianMixture().fit(np.random.default_rng(5).normal(size=20_000))
    x = np.random.default_rng(0).normal(size=2000)
    assert 0.01 < pytmva.verify_density(density, x).closure.p_value < 0.99
    assert pytmva.verify_density(density, x + 0.2).closure.p_value < 0.01
    wide, _, weights = draw(np.random.default_rng(1), 8000, 0, "uneven", 0)
    assert pytmva.verify_density((wide, weights), x).closure.p_value > 0.01
    assert pytmva.verify_density(wide, x).closure.p_value < 0.01


def test_a_booked_method_is_verified_on_its_test_sample_with_any_number_of_threads():
    test = gaussians(4000, 1)
    method, p_values = booked("Fisher", gaussians(50_000), test), set()
    for threads in 1, 2:
        pytmva.set_threads(threads)
        result = pytmva.verify_discriminant(method)
        p_values.add((result.closure.p_value, result.two_sample.p_value))
    assert len(p_values) == 1
    assert min(*p_values) > 0.01
    assert result.closure.projections["x1"].observed.sum(flow=True).value == pytest.approx(2000)
    assert pytmva.verify_discriminant(method.model, test[0] * 2, test[1]).closure.p_value < 0.01


def test_bad_input_is_refused():
    x, y = gaussians(300)
    with pytest.raises(DataError, match="has 2 variables, but the events have 3"):
        pytmva.verify_density(x[:, :2], x)
    with pytest.raises(DataError, match="needs 20"):
        pytmva.verify_density(x, x[:10])
    with pytest.raises(DataError, match="weights of the events add up to 0"):
        pytmva.verify_density(x, x, np.zeros(300))
    with pytest.raises(OptionError, match="distinct label"):
        pytmva.verify_density(x, x, labels=["a"])
    with pytest.raises(OptionError, match="rays must be"):
        pytmva.verify_density(x, x, rays=10**9)
    with pytest.raises(OptionError, match="both the events and is_signal"):
        pytmva.verify_discriminant(y / 2, x)
    with pytest.raises(DataError, match="Probabilities lie from 0 to 1"):
        pytmva.verify_discriminant(x[:, 0], x, y)
