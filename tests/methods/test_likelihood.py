"""Likelihood and HMatrix."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logit
from scipy.stats import norm, poisson
from sklearn.metrics import roc_auc_score

from pytmva.errors import OptionError, PytmvaWarning
from pytmva.methods.likelihood import LIKELIHOOD
from pytmva.tmva.xml.writing import NotExactError, write_xml
from tests.training import fit, gaussians, trained, true_probability

SPLINES = [f"PDFInterpol=Spline{degree}:Nbins=25:NSmooth=1" for degree in "01235"]
KDES = [f"KDE:Nbins=20:KDEborder={border}" for border in ("None", "Renorm", "Mirror")]
ADAPTIVE = "KDE:Nbins=20:KDEiter=Adaptive:KDEFineFactor=0.5"


@pytest.mark.parametrize("options", ["", *SPLINES, *KDES, ADAPTIVE])
def test_independent_variables_give_the_true_probability(options):
    test = gaussians(1000, 1)[0]
    model = fit("Likelihood", options, *gaussians(40_000))[0]
    assert abs(model.predict(test) - true_probability(test)).mean() < 0.03


def test_a_plain_histogram_gives_the_ratio_of_its_weighted_bins():
    x, y = gaussians(2000)
    x, weights = x[:, :1], np.random.default_rng(0).choice([1, 3, -0.25], 2000)
    edges = np.linspace(x.min(), x.max(), 5)
    s, b = (np.histogram(x[r, 0], edges, weights=weights[r], density=True)[0] for r in (y, ~y))
    model = fit("Likelihood", "Spline0:Nbins=4:TransformOutput", x, y, weights)[0]
    np.testing.assert_allclose(model.predict(edges[:-1, None] + 0.1), np.log(s / b) / 15, atol=1e-7)


@pytest.mark.parametrize("options", ["", "PDFInterpol=Spline2"])
def test_integers_and_spikes_keep_their_own_frequencies(options):
    rng, (x, y) = np.random.default_rng(0), gaussians(60_000)
    counts = rng.poisson(2 + y, len(y))[:, None]
    model = fit("Likelihood", options, counts, y)[0]
    values = np.arange(6)[:, None]
    truth = poisson.logpmf(values, 3) - poisson.logpmf(values, 2)
    np.testing.assert_allclose(logit(model.predict(values)), truth[:, 0], atol=0.08)

    x = x[:, :1]
    chance = rng.random(len(y))
    x[chance < np.where(y, 0.3, 0.1)] = -999
    x[chance > np.where(y, 0.95, 0.8)] = 0
    model = fit("Likelihood", options, x, y)[0]
    smooth = np.array([-1, -0.05, 0.05, 1])
    rest = np.log(0.65 / 0.7) + norm.logpdf(smooth, 0.5) - norm.logpdf(smooth, -0.5)
    scores = logit(model.predict(np.r_[-999, 0, smooth][:, None]))
    np.testing.assert_allclose(scores, [np.log(3), np.log(1 / 4), *rest], atol=0.12)


def test_an_outlier_costs_no_resolution():
    x, y = gaussians(2000)
    clean = trained("Likelihood", "", x, y).evaluation.test.roc_area
    x[0, 0] = 1e6
    with pytest.warns(PytmvaWarning, match="outlier"):
        area = trained("Likelihood", "", x, y).evaluation.test.roc_area
    assert area == pytest.approx(clean, abs=0.002)


def test_options_reach_one_class_of_one_variable():
    options = "Spline0:Nbins=10:NbinsSig=20:Nbins[1]=30:NbinsBkg[1]=40:NbinsSig[2]=50"
    marginals = fit("Likelihood", options, *gaussians(400))[1].predictor.marginals
    assert [[len(m.heights) for m in pair] for pair in marginals] == [[20, 10], [30, 40], [50, 10]]


def test_options_that_cannot_act_are_reported(capsys):
    done = trained("Likelihood", "KDE:NSmooth=2:KDEFineFactor=2", *gaussians(400))
    LIKELIHOOD.fit(done.dataset.data, done.fit.options)
    assert "no effect: NSmooth, KDEFineFactor" in capsys.readouterr().out
    with pytest.raises(OptionError, match="MaxNSmooth=1 is below MinNSmooth=2"):
        fit("Likelihood", "MinNSmooth=2:MaxNSmooth=1", *gaussians(400))


def test_each_class_is_decorrelated_by_itself():
    def sample(seed):
        x, y = gaussians(4000, seed)
        x = np.random.default_rng(seed).normal(size=x.shape)
        x[:, 1] = 0.4 * x[:, 1] + np.where(y, 0.9, -0.9) * x[:, 0]
        return x, y

    plain, mixed = (
        trained("Likelihood", options, *sample(0), test=sample(1)).evaluation.test.roc_area
        for options in ("", "VarTransform=D")
    )
    assert plain < 0.53
    assert mixed > 0.9


def test_a_product_of_very_many_densities_stays_in_range():
    rng, y = np.random.default_rng(0), np.arange(200) % 2 == 0
    x = rng.normal(y[:, None] * 0.3, size=(200, 60))
    small, large = (fit("Likelihood", "", x * unit, y)[0] for unit in (1, 2.0**60))
    np.testing.assert_allclose(large.predict(x * 2.0**60), small.predict(x), atol=1e-9)
    with pytest.raises(NotExactError, match="range of float64"):
        write_xml(large, "model.xml")


def test_hmatrix_compares_mahalanobis_distances():
    x, y = gaussians(600)
    x[:, 1] += x[:, 0] * y
    weights = np.random.default_rng(0).integers(1, 4, 600)
    model, result = fit("HMatrix", "VarTransform=None", x, y, weights)
    means = [np.average(x[r], axis=0, weights=weights[r]) for r in (y, ~y)]
    covariances = [np.cov(x[r].T, fweights=weights[r], ddof=0) for r in (y, ~y)]
    s, b = (
        cdist(x, [mean], "mahalanobis", VI=np.linalg.inv(covariance))[:, 0] ** 2
        for mean, covariance in zip(means, covariances, strict=True)
    )
    np.testing.assert_allclose(model.predict(x), (b - s) / (b + s), atol=1e-6)

    def divergence(columns):
        one, other = (covariance[np.ix_(columns, columns)] for covariance in covariances)
        shift = np.outer(*[(means[0] - means[1])[columns]] * 2)
        traces = np.linalg.solve(one, other + shift) + np.linalg.solve(other, one + shift)
        return traces.trace() / 2 - len(columns)

    lost = [divergence([0, 1, 2]) - divergence(np.delete([0, 1, 2], j)) for j in range(3)]
    np.testing.assert_allclose(result.ranking.scores, lost, rtol=1e-5)


@pytest.mark.parametrize("transformation", ["D", "P", "G+D"])
def test_a_transformation_for_each_class_keeps_the_best_separation(transformation):
    x, y = gaussians(4000, seed=99)
    result = trained("Likelihood", f"VarTransform={transformation}", *gaussians(4000), test=(x, y))
    assert result.evaluation.test.roc_area > roc_auc_score(y, true_probability(x)) - 0.01
