from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from pytmva.data.sample import Dataset, Sample, TrainingData
from pytmva.data.variables import Variable
from pytmva.evaluation.dependence import Dependence
from pytmva.evaluation.regression import Deviations
from pytmva.evaluation.residuals import Residuals
from pytmva.evaluation.tasks import evaluation_of


def evaluated(truth, test, training, weights=None):
    sample = Sample.of(np.zeros((len(truth), 1)), np.zeros(len(truth)), weights)
    sample = replace(sample, targets=np.float32(truth))
    targets = tuple(Variable.parse(f"t{j}") for j in range(truth.shape[1]))
    data = TrainingData(targets[:1], ("R",), sample, sample[:0], targets, task="Regression")
    return evaluation_of(Dataset("", data, sample), test, training)


def smeared(count, seed=0):
    """The deviations have the bias 0.3 and the RMS 0.5."""
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=count)
    return Deviations(truth + rng.normal(0.3, 0.5, count), truth, rng.exponential(size=count))


def test_the_figures_are_those_of_scikit_learn():
    rng = np.random.default_rng(0)
    truth, weights = np.float32(rng.normal(size=(500, 2)) * [1, 1e4]), rng.integers(1, 9, 500)
    outputs = truth + rng.normal(size=(500, 2)) * [0.2, 7e3]
    result = evaluated(truth, outputs, outputs, weights)
    for column in 0, 1:
        pair, found = (truth[:, column], outputs[:, column]), result.test[f"t{column}"]
        for ours, theirs in [
            (found.rms_error.value, metrics.root_mean_squared_error),
            (found.absolute_error.value, metrics.mean_absolute_error),
            (1 - (found.rms.value / found.target_rms) ** 2, metrics.explained_variance_score),
        ]:
            assert ours == pytest.approx(theirs(*pair, sample_weight=weights))
    unexplained = 1 - metrics.r2_score(truth, outputs, sample_weight=weights)
    assert result.merit.value == pytest.approx(unexplained**0.5)
    assert (result.merit.higher_is_better, result.merit.cost) == (False, result.merit.value)


def test_the_figures_without_tails_are_those_of_a_cut_gaussian():
    found = smeared(200_000)
    assert found.truncated.bias == pytest.approx(0.3, abs=0.005)
    assert found.truncated.rms == pytest.approx(0.5 * stats.truncnorm(-2, 2).std(), rel=0.01)
    reach = stats.foldnorm(0.3 / 0.5, scale=0.5).ppf(0.9)
    central = stats.truncnorm((-reach - 0.3) / 0.5, (reach - 0.3) / 0.5, 0.3, 0.5)
    assert found.central[:2] == pytest.approx((central.mean(), central.std()), abs=0.005)


def test_the_errors_are_the_spread_among_samples():
    trials = [smeared(1000, seed) for seed in range(300)]
    for name in "bias", "rms", "rms_error", "absolute_error":
        values, errors = np.transpose([getattr(each, name) for each in trials])
        assert errors.mean() == pytest.approx(values.std(), rel=0.15), name


@given(st.integers(0, 1000), st.sampled_from([1e-20, 1.0, 1e20]))
def test_a_weight_counts_as_copies_whatever_its_scale(seed, scale):
    found = smeared(60, seed)
    copies = np.random.default_rng(seed).integers(0, 4, 60)
    weighted = replace(found, weights=np.float32(copies * scale))
    repeated = replace(found, weights=np.ones(60))[np.repeat(np.arange(60), copies)]
    for name in "bias", "rms", "absolute_error":
        assert getattr(weighted, name).value == pytest.approx(getattr(repeated, name).value, 1e-5)
    assert weighted.truncated[:2] == pytest.approx(repeated.truncated[:2], 1e-5)


@pytest.mark.parametrize("correlation", [0, 0.5, 0.9])
def test_the_dependence_of_two_gaussians_has_its_closed_form(correlation):
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 30_000))
    y, measure = (
        correlation * x + (1 - correlation**2) ** 0.5 * noise,
        Dependence(rng.random(30_000)),
    )
    bins = measure.binned(np.exp(20 * x))  # only the order matters
    information = -np.log(1 - correlation**2) / 2
    assert measure.mutual_information(bins, measure.binned(y)) == pytest.approx(
        information, rel=0.06, abs=0.012
    )
    assert measure.correlation_ratio(bins, y) == pytest.approx(correlation**2, abs=0.015)


def test_weights_can_make_a_dependence():
    x, y = np.random.default_rng(0).normal(size=(2, 20_000))
    measure = Dependence(np.float32(x * y > 0))
    found = measure.mutual_information(measure.binned(x), measure.binned(y))
    assert np.log(2) - 0.06 < found < np.log(2)  # the bins that straddle 0 lose some


def test_residuals_follow_a_known_bias_and_width():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 3, 150_000)
    found = Deviations(rng.normal(x / 2, x), np.zeros(len(x)), x)
    along = Residuals.of("x", np.where(rng.random(len(x)) < 0.1, np.nan, x), found)
    assert along.centres == pytest.approx(np.sqrt(1 + 8 * (np.arange(20) + 0.5) / 20), abs=0.02)
    assert (abs(along.bias - along.centres / 2) < 4 * along.bias_errors).all()
    assert (abs(along.rms - along.centres) < 4 * along.rms_errors).all()


def test_overtraining_is_seen_only_in_the_target_that_has_it():
    truth, test, training = np.random.default_rng(0).normal(size=(3, 2000, 2))
    checks = evaluated(truth, truth + test, truth + training * [1, 0.7]).agreements
    assert {target: check.differs for target, check in checks.items()} == {"t0": False, "t1": True}


def test_a_constant_or_exact_output_is_doubted():
    truth = np.random.default_rng(0).normal(size=(100, 3))
    outputs = truth * [0, 1, 0.99]
    constant, exact = evaluated(truth, outputs, outputs).doubts()
    assert "the value 0 for 't0'" in constant.replace("-0", "0")
    assert "finds 't1' exactly" in exact
