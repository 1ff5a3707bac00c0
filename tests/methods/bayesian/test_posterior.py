"""The networks that the BNN keeps, against posteriors that are found by other means."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, log_expit, logit, softmax

from pytmva import PytmvaWarning
from tests.training import fit, gaussians

PROBES = np.float32([[-2], [-0.5], [0], [1], [2.5]])
STRENGTH, WIDTH = 6, 1.5
OPTIONS = f"!BalanceClasses:PriorStrength={STRENGTH}:PriorWidth={WIDTH}:NNetworks=3000:"
NUMBERS = np.random.default_rng(1)


def one_variable(count, weights):
    x, y = gaussians(count)
    x = x[:, :1] - np.average(x[:, 0], weights=abs(weights))
    return x / np.average(x**2, axis=0, weights=abs(weights)) ** 0.5, y


def log_likelihood(log_odds, y, weights):
    terms = log_expit(np.where(y, log_odds, -log_odds))
    terms = np.where(weights < 0, terms.clip(min=-6), terms)
    return terms @ weights * weights.sum() / (weights @ weights)


def assert_drawn_from(model, probabilities, log_weights):
    shares, drawn = softmax(log_weights), model.predict_members(PROBES)
    mean = shares @ probabilities
    width = np.sqrt(shares @ (probabilities - mean) ** 2)
    assert (model.predict(PROBES) - mean) / width == pytest.approx(0, abs=0.08)
    assert model.predict_spread(PROBES) == pytest.approx(width, rel=0.07)
    for share in 0.05, 0.95:
        below = shares @ (probabilities < np.quantile(drawn, share, axis=1))
        assert below == pytest.approx(share, abs=0.02)


@pytest.mark.parametrize(
    "weights",
    [np.ones(6), np.ones(200), NUMBERS.exponential(7, 60), NUMBERS.choice([-1, 1, 1, 1, 1], 200)],
    ids=["mostly prior", "mostly data", "weighted", "signed"],
)
def test_a_slope_and_a_bias_follow_their_posterior_by_quadrature(weights):
    x, y = one_variable(len(weights), weights)
    model, _ = fit("BNN", OPTIONS + "HiddenLayers=:ChainLength=2000:LeapfrogSteps=4", x, y, weights)
    axis = 0.4 * np.sinh(np.linspace(-4.5, 4.5, 300))  # finest in the middle
    slope, bias = (grid.reshape(-1, 1) for grid in np.meshgrid(axis + 0.8, axis))
    cells = np.outer(np.gradient(axis), np.gradient(axis)).ravel()
    # A Gaussian whose precision has a gamma prior is Student's t.
    prior = stats.t(STRENGTH, scale=WIDTH).logpdf(np.hstack([slope, bias])).sum(axis=1)
    posterior = prior + log_likelihood(slope * x.T + bias, y, weights) + np.log(cells)
    assert_drawn_from(model, expit(slope * PROBES.T + bias), posterior)


def test_a_hidden_layer_follows_draws_from_the_prior_weighted_by_the_likelihood():
    x, y = one_variable(16, np.ones(16))
    model, _ = fit("BNN", OPTIONS + "HiddenLayers=3:NeuronType=tanh:ChainLength=2000", x, y)
    random, count = np.random.default_rng(0), 150_000

    def group(size, typical):
        precision = random.gamma(STRENGTH / 2, 2 / (STRENGTH * typical**2), (count, 1, 1))
        return random.normal(size=(count, 1, size)) / np.sqrt(precision)

    first, biases, second = group(3, WIDTH), group(3, WIDTH), group(3, WIDTH / 3**0.5)
    hidden = np.tanh(np.vstack([x, PROBES]) * first + biases)
    log_odds = (hidden * second).sum(axis=2) + group(1, WIDTH)[:, 0]
    posterior = log_likelihood(log_odds[:, :16], y, np.ones(16))
    assert_drawn_from(model, expit(log_odds[:, 16:]), posterior)


@pytest.mark.parametrize("weighted", [False, True])
def test_batches_give_the_gaussian_posterior_of_a_large_sample(weighted):
    x, y = gaussians(24_000)
    weights = np.random.default_rng(1).exponential(size=len(x)) if weighted else np.ones(len(x))
    options = "HiddenLayers=:!BalanceClasses:NChains=2:ChainLength=320:BurnIn=20:NNetworks=600"
    model, fitted = fit("BNN", options, x, y, weights)
    assert fitted.options.batch_size > 0

    design, scaled = np.c_[x, np.ones(len(x))], weights * weights.sum() / (weights @ weights)
    best = np.zeros(4)
    for _ in range(8):  # Newton's method
        p = expit(design @ best)
        covariance = np.linalg.inv(design.T * (scaled * p * (1 - p)) @ design)
        best += covariance @ (design.T @ (scaled * (y - p)))
    probes, drawn = design[:20], logit(model.predict_members(x[:20]))
    widths = np.sqrt(np.diag(probes @ covariance @ probes.T))
    assert (drawn.mean(axis=1) - probes @ best) / widths == pytest.approx(0, abs=0.25)
    assert drawn.std(axis=1) == pytest.approx(widths, rel=0.15)


def test_a_chain_that_has_not_reached_the_posterior_says_so():
    with pytest.warns(PytmvaWarning, match="has not converged.*Raise ChainLength"):
        fit("BNN", "NChains=1:ChainLength=40:BurnIn=0:LeapfrogSteps=1", *gaussians(2000))
