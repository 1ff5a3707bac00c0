import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import norm

import pytmva
from pytmva.errors import DataError, OptionError, PytmvaWarning
from pytmva.evaluation.shape_tests import independence
from tests.evaluation.experiments import WEIGHTINGS, assert_uniform, booked, draw, true_d
from tests.training import gaussians


def test_signal_weight_is_bayes_theorem():
    d = np.array([0.0, 0.2, 0.5, 1.0])
    assert pytmva.signal_weight(d, 0.25) == pytest.approx(d / (d + (1 - d) / 0.25))
    assert pytmva.signal_weight(0.5, 3) == 0.75


@pytest.mark.parametrize(
    ("fraction", "weighting", "known", "mixed", "distance"),
    [
        (0.2, "even", 600, 2000, 1.5),
        (0.05, "uneven", 3000, 1000, 1.5),
        (0.7, "signed", 3000, 1000, 1.5),
        (0.0, "even", 3000, 1000, 1.5),
        (0.004, "even", 3000, 1000, 5),
    ],
)
def test_the_fraction_is_unbiased_and_its_interval_covers(
    fraction, weighting, known, mixed, distance
):
    random, fits = np.random.default_rng(0), []
    for _ in range(150):
        scores, _, weights = draw(random, mixed, fraction, weighting, distance)
        reference = draw(random, known, 0.5, weighting, distance)
        fits.append(pytmva.fit_signal_fraction(reference, scores, weights))
    values, errors = np.transpose([fit.fraction for fit in fits])
    assert abs(values.mean() - fraction) < 3 * values.std() / len(fits) ** 0.5
    assert np.mean(errors**2) ** 0.5 == pytest.approx(values.std(), rel=0.18)
    for level in 0.68, 0.95:
        covered = np.mean(
            [low <= fraction <= high for low, high in (f.interval(level) for f in fits)]
        )
        slack = 3 * (level * (1 - level) / len(fits)) ** 0.5
        assert level - slack < covered < (level + slack if fraction else 1.01)
    if distance < 5:
        assert_uniform([fit.p_value for fit in fits])


def test_the_fit_is_as_good_as_the_unbinned_likelihood_of_the_true_densities():
    random = np.random.default_rng(1)
    scores, is_signal, _ = draw(random, 20_000, 0.1)
    fit, d = pytmva.fit_signal_fraction(draw(random, 1_000_000), scores), true_d(scores)

    def slopes(f):
        return (2 * d - 1) / (f * d + (1 - f) * (1 - d))

    best = brentq(lambda f: slopes(f).sum(), 0.01, 0.5)
    error = np.square(slopes(best)).sum() ** -0.5
    assert fit.fraction.value == pytest.approx(best, abs=error / 2)
    assert fit.fraction.error == pytest.approx(error, rel=0.05)
    assert abs(fit.signal_yield.value - is_signal.sum()) < 3 * fit.signal_yield.error
    parts = fit.histograms()
    assert parts["mixed"].sum().value == 20_000
    assert parts["signal"].sum().value == pytest.approx(fit.signal_yield.value)
    assert (parts["signal"] + parts["background"]).sum().value == pytest.approx(20_000)


def test_a_sample_that_is_no_mixture_of_the_classes_fits_badly():
    random = np.random.default_rng(2)
    fit = pytmva.fit_signal_fraction(draw(random, 5000), 0.7 * draw(random, 2000)[0])
    assert fit.p_value < 1e-6


def test_no_signal_seen_gives_an_upper_limit():
    reference = np.arange(20_000) % 2, np.arange(20_000) % 2
    low, high = pytmva.fit_signal_fraction(reference, np.zeros(1000)).interval(0.95)
    assert (low, high) == pytest.approx((0, 1.96**2 / 1000), abs=1e-4)


def with_mass(count, seed, keep=1.0):
    x, y = gaussians(count, seed)
    random = np.random.default_rng(seed + 100)
    mass = np.where(y, random.normal(5, 0.5, count), random.uniform(0, 10, count))
    rows = ~y | (random.random(count) < keep)
    return x[rows], y[rows], {"mass": mass[rows], "sculpted": (mass + x[:, 0])[rows]}


def test_weights_recover_the_signal_of_a_booked_method():
    method = booked("Fisher", with_mass(20_000, 0), with_mass(100_000, 1))
    x, y, columns = with_mass(100_000, 2, keep=0.25)
    fit = pytmva.fit_signal_fraction(method, x)
    assert abs(fit.fraction.value - 0.2) < 3 * fit.fraction.error
    for same in method.model.predict(x), {f"x{j}": x[:, j] for j in range(3)}:
        assert pytmva.fit_signal_fraction(method, same).fraction == fit.fraction

    edges = np.linspace(-2, 3, 11)
    expected = y.sum() * np.diff(norm.cdf(edges, 0.5))
    assert fit.weighted(x[:, 0], edges).values() == pytest.approx(expected, rel=0.1)

    edges = np.linspace(0, 10, 11)
    expected = y.sum() * np.diff(norm.cdf(edges, 5, 0.5))
    mass = fit.sweighted(columns["mass"], "mass", edges)
    assert (abs(mass.signal.values() - expected) < 4 * mass.signal.variances() ** 0.5).all()
    assert mass.background.values() == pytest.approx(np.full(10, 5000), rel=0.1)
    assert mass.signal.axes[0].label == "mass"
    # p(S|x) knows nothing of the mass, and puts signal where there is none.
    assert fit.weighted(columns["mass"], edges).values()[0] > 500
    with pytest.warns(PytmvaWarning, match="sculpted depends on the score"):
        assert max(fit.sweighted(columns["sculpted"], "sculpted").independence.values()) < 1e-9
    with pytest.raises(OptionError, match="Did you mean 'mass'"):
        fit.sweighted(columns["mass"], "mas")


@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_independent_variables_give_uniform_p_values(weighting):
    random = np.random.default_rng(3)
    samples = (draw(random, 1000, 0, weighting) for _ in range(300))
    assert_uniform([independence(random.poisson(2, 1000) * 1.0, x, w) for x, _, w in samples])


def test_independence_sees_a_dependence_that_is_not_linear():
    x, noise = np.random.default_rng(4).normal(size=(2, 3000))
    assert independence(x, noise * (1 + 0.5 * abs(x)), np.ones(3000)) < 1e-3


GOOD = draw(np.random.default_rng(5), 500)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((GOOD, [0.1, np.nan]), "mixed sample, 1 values are NaN"),
        ((GOOD, []), r"shape is \(0,\)"),
        ((GOOD, [0.1, 0.2], [1]), "each of 2 events in the weights"),
        ((GOOD, [0.1, 0.2], [1, -1]), "add up to 0"),
        (((GOOD[0], GOOD[1] * 2), [0.1]), "is_signal must be"),
        (((GOOD[0], np.zeros(500)), [0.1]), "0 signal events"),
        (((np.ones(500), GOOD[1]), [0.1]), "cannot tell the signal fraction"),
        (((-GOOD[0], GOOD[1]), [0.1]), "cannot tell the signal fraction"),
    ],
)
def test_bad_samples_are_refused(arguments, message):
    with pytest.raises(DataError, match=message):
        pytmva.fit_signal_fraction(*arguments)


def test_bad_arguments_are_refused():
    with pytest.raises(OptionError, match="Give a booked method"):
        pytmva.fit_signal_fraction(GOOD[0], GOOD[0])
    with pytest.raises(OptionError, match="above 0"):
        pytmva.signal_weight([0.5], 0)
    with pytest.raises(DataError, match=r"Use model\.probability"):
        pytmva.signal_weight([-0.5], 1)
    fit = pytmva.fit_signal_fraction(GOOD, GOOD[0])
    with pytest.raises(OptionError, match="confidence level"):
        fit.interval(95)
    with pytest.raises(OptionError, match="edges must rise"):
        fit.weighted(GOOD[0], [1, 0])
