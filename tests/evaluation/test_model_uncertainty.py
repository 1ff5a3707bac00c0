import numpy as np
import pytest

import pytmva
from pytmva.data.sample import Sample
from pytmva.errors import OptionError, PytmvaError
from pytmva.evaluation.model_uncertainty import _resampled
from tests.evaluation.experiments import booked
from tests.training import fit, gaussians

TEST = gaussians(20_000, 1000)


def test_the_bootstrap_spreads_as_independent_trainings_do():
    x, y = TEST
    others = np.column_stack(
        [fit("Fisher", "", *gaussians(600, s))[0].predict(x) for s in range(150)]
    )
    method = booked("Fisher", gaussians(600, 999), TEST)
    ensemble = pytmva.bootstrap(method, 150)
    assert ensemble.predict_spread(x).mean() == pytest.approx(others.std(axis=1).mean(), rel=0.2)

    found = pytmva.cut_uncertainty(ensemble, 0.5, yields=(10, 1000))
    efficiency, passed = found.signal_efficiency, method.model.predict(x[y]) >= 0.5
    assert efficiency.value == pytest.approx(passed.mean())
    assert efficiency.statistical == pytest.approx(passed.std() / 100)
    s, b = (total * (others[rows] >= 0.5).mean(axis=0) for total, rows in ((10, y), (1000, ~y)))
    assert found.signal.model == pytest.approx(s.std(), rel=0.25)
    assert found.background.model == pytest.approx(b.std(), rel=0.25)
    assert found.significance.model == pytest.approx((s / b**0.5).std(), rel=0.4)
    assert found.significance.value == pytest.approx(
        found.signal.value / found.background.value**0.5
    )
    given = pytmva.cut_uncertainty(ensemble, 0.5, x, y)
    assert given.signal.value == pytest.approx(passed.sum())
    assert given.signal_efficiency.model == pytest.approx(efficiency.model)


def test_the_statistical_errors_match_the_scatter_of_weighted_samples():
    random, results = np.random.default_rng(0), []
    for _ in range(300):
        y = np.arange(2000) % 2 == 0
        scores = (random.normal(size=2000) + y)[:, None] + [-0.1, 0.1]
        weights = random.normal(1, 1, 2000)
        results.append(
            pytmva.cut_uncertainty(scores, 0.5, is_signal=y, weights=weights, yields=(5, 50))
        )
    for figure in zip(*(result[1:] for result in results), strict=True):
        scatter = np.std([one.value for one in figure])
        assert np.mean([one.statistical for one in figure]) == pytest.approx(scatter, rel=0.12)


@pytest.mark.parametrize(("kind", "options"), [("BDT", ""), ("Likelihood", "VarTransform=D")])
def test_a_bootstrap_is_seeded_and_quiet(kind, options, capsys):
    method = booked(kind, gaussians(500), TEST, options)
    first, same, other = (
        pytmva.bootstrap(method, 2, seed=s).predict_members(TEST[0]) for s in (0, 0, 1)
    )
    assert first.shape == (20_000, 2)
    assert np.array_equal(first, same)
    assert not np.array_equal(first, other)
    assert not capsys.readouterr().out


def test_resamples_keep_entries_whole_and_classes_their_size():
    sample = Sample.of(np.arange(200.0)[:, None], np.arange(200) >= 4)
    sample.entries[:] //= 2
    drawn = _resampled(sample, np.random.default_rng(0))
    copies = np.bincount(drawn.values[:, 0].astype(int), minlength=200)
    assert np.array_equal(copies[::2], copies[1::2])
    assert np.bincount(drawn.classes).tolist() == [4, 196]
    assert copies.max() > 1


@pytest.mark.filterwarnings("ignore:.*BNN.*(converged|diverged)")
def test_a_bayesian_network_brings_its_own_members():
    x, y = gaussians(1000, 1)
    method = booked("BNN", gaussians(200), (x, y), "NChains=1:ChainLength=60")
    expected = (method.model.predict_members(x[y]) >= 0.7).mean(axis=0).std(ddof=1)
    for arguments in (method, 0.7), (method.model, 0.7, x, y):
        assert pytmva.cut_uncertainty(*arguments).signal_efficiency.model == pytest.approx(expected)
    assert np.isnan(pytmva.cut_uncertainty(method, 2).significance.value)


def test_bad_input_is_refused():
    method = booked("Fisher", gaussians(200), TEST)
    with pytest.raises(PytmvaError, match=r"no members.*pytmva\.bootstrap"):
        pytmva.cut_uncertainty(method, 0)
    with pytest.raises(OptionError, match="what BookMethod returned"):
        pytmva.bootstrap(method.model)
    with pytest.raises(OptionError, match="members must be"):
        pytmva.bootstrap(method, 1)
    with pytest.raises(OptionError, match="two members or more"):
        pytmva.cut_uncertainty(TEST[0][:, 0], 0, is_signal=TEST[1])
    with pytest.raises(OptionError, match="yields"):
        pytmva.cut_uncertainty(TEST[0], 0, is_signal=TEST[1], yields=(1, 0))
