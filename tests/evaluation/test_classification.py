import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from sklearn.metrics import roc_auc_score, roc_curve

from pytmva.evaluation.classification import Evaluation, Performance, Scored
from pytmva.evaluation.separation import separations
from pytmva.numerics.roc import RocCurve


def gaussians(count, seed, shift=1.0):
    rng = np.random.default_rng(seed)
    is_signal = np.arange(count) % 2 == 0
    return Scored(rng.normal(size=count) + shift * is_signal, is_signal, np.ones(count, np.float32))


def evaluate(test, training):
    return Evaluation(Performance.of(test), Performance.of(training))


def test_curve_and_area_match_scikit_learn_with_ties_and_weights():
    scores, is_signal, _ = gaussians(3000, 1)
    scores, weights = scores.round(1), np.random.default_rng(2).exponential(size=3000)
    curve = RocCurve.of(scores, is_signal, weights)
    expected = roc_curve(is_signal, scores, sample_weight=weights, drop_intermediate=False)
    found = curve.background_efficiency, curve.signal_efficiency, curve.thresholds
    np.testing.assert_allclose(found, expected)
    assert curve.area() == pytest.approx(roc_auc_score(is_signal, scores, sample_weight=weights))


one_class = st.lists(st.tuples(st.integers(0, 5), st.integers(-2, 6)), min_size=1).filter(
    lambda events: sum(weight for _, weight in events) > 0
)


@given(one_class, one_class)
def test_area_is_the_signed_share_of_pairs_in_order(signal, background):
    scores, weights = np.array(signal + background, float).T
    is_signal = np.arange(len(scores)) < len(signal)
    pairs = np.outer(weights[is_signal], weights[~is_signal])
    in_order = (np.sign(scores[is_signal, None] - scores[~is_signal]) + 1) / 2
    performance = Performance.of(Scored(scores, is_signal, weights))
    assert performance.roc_area == pytest.approx((pairs * in_order).sum() / pairs.sum())
    assert 0 <= performance.separation <= 1 + 1e-12


def test_figures_match_the_closed_forms_for_gaussians():
    performance = Performance.of(gaussians(400_000, 3))
    assert performance.roc_area == pytest.approx(stats.norm.cdf(0.5**0.5), abs=0.003)
    assert performance.significance == pytest.approx(0.5**0.5, abs=0.01)
    for level, efficiency in performance.efficiencies.items():
        assert efficiency == pytest.approx(stats.norm.sf(stats.norm.isf(level) - 1), abs=0.005)
    x = np.linspace(-8, 9, 2000)
    signal, background = stats.norm.pdf(x, 1), stats.norm.pdf(x)
    exact = integrate.trapezoid((signal - background) ** 2 / (signal + background), x) / 2
    assert performance.separation == pytest.approx(exact, abs=0.004)


def test_a_constant_score_is_exactly_a_coin_toss():
    weights = np.random.default_rng(4).exponential(size=101)
    performance = Performance.of(Scored(np.full(101, 0.3), np.arange(101) < 30, weights))
    assert (performance.roc_area, performance.separation, performance.significance) == (0.5, 0, 0)
    assert performance.efficiencies == pytest.approx({0.01: 0.01, 0.1: 0.1, 0.3: 0.3})


def test_perfect_separation_is_exactly_one():
    scores, is_signal, _ = gaussians(1000, 5, shift=100)
    performance = Performance.of(Scored(scores, is_signal, np.linspace(0.1, 3, 1000)))
    assert (performance.roc_area, *performance.efficiencies.values()) == (1, 1, 1, 1)
    assert performance.separation == pytest.approx(1)


def test_events_cancelled_by_negative_weights_leave_no_trace():
    sample = gaussians(4000, 6)
    extra = np.random.default_rng(7).normal(2, size=500)
    padded = Scored(
        np.concatenate([sample.scores, extra, extra]),
        np.append(sample.is_signal, np.zeros(1000, bool)),
        np.repeat([1.0, 2.0, -2.0], [4000, 500, 500]),
    )
    found, expected = Performance.of(padded), Performance.of(sample)
    assert found.roc_area == pytest.approx(expected.roc_area)
    assert found.efficiencies == pytest.approx(expected.efficiencies)
    assert found.significance == pytest.approx(expected.significance)
    assert found.separation == pytest.approx(expected.separation, abs=0.005)


def test_an_impossible_background_efficiency_is_refused():
    with pytest.raises(ValueError, match="not from 0 to below 1"):
        RocCurve.of(*gaussians(10, 0)).signal_efficiency_at(10)


def test_overtraining_check_is_close_to_scipys_unbinned_one():
    test, training = gaussians(6000, 8), gaussians(8000, 9, shift=1.06)
    result = evaluate(test, training)
    for agreement, rows in (result.signal_agreement, 0), (result.background_agreement, 1):
        truth = stats.ks_2samp(test.scores[rows::2], training.scores[rows::2], method="asymp")
        assert 0.85 * truth.statistic < agreement.distance <= truth.statistic + 1e-12
        assert agreement.p_value == pytest.approx(truth.pvalue, rel=0.35, abs=0.001)


WEIGHTS = {
    "equal": lambda rng, scores: np.ones(len(scores)),
    "signed": lambda rng, scores: (
        rng.exponential(size=len(scores)) * rng.choice([1, 1, 1, 1, -1], len(scores))
    ),
    "by score": lambda rng, scores: np.where(scores > 0.5, 0.02, 1.0),
}


def weighted(count, rng, weights, decimals):
    scores, is_signal, _ = gaussians(count, rng)
    return Scored(scores.round(decimals), is_signal, WEIGHTS[weights](rng, scores))


@pytest.mark.parametrize(
    ("weights", "decimals"), [("equal", 12), ("equal", 0), ("signed", 12), ("by score", 1)]
)
def test_overtraining_p_values_are_uniform_when_nothing_is_wrong(weights, decimals):
    rng, p_values = np.random.default_rng(10), []
    for _ in range(200):
        result = evaluate(*(weighted(count, rng, weights, decimals) for count in (2000, 3100)))
        p_values += [result.signal_agreement.p_value, result.background_agreement.p_value]
    assert stats.kstest(p_values, "uniform").pvalue > 0.01
    assert 0.02 < np.mean(np.less(p_values, 0.05)) < 0.085


def test_overtraining_check_sees_a_shift_in_one_class():
    result = evaluate(gaussians(4000, 1), gaussians(4000, 2, shift=1.2))
    assert (result.signal_agreement.differs, result.background_agreement.differs) == (True, False)


@pytest.mark.parametrize(("weights", "decimals"), [("equal", 12), ("signed", 12), ("by score", 1)])
def test_errors_match_the_spread_of_repeated_samples(weights, decimals):
    def listed(figures):
        return [
            figures.roc_area,
            *figures.efficiencies.values(),
            figures.separation,
            figures.significance,
        ]

    rng = np.random.default_rng(12)
    results = [Performance.of(weighted(12_000, rng, weights, decimals)) for _ in range(200)]
    errors = np.mean([listed(result.errors) for result in results], axis=0)
    np.testing.assert_allclose(errors, np.std(list(map(listed, results)), axis=0), rtol=0.2)


def test_a_methods_own_working_points_replace_the_curve_of_its_scores():
    curve = RocCurve(np.arange(3.0), np.array([0, 0.8, 1]), np.array([0, 0.1, 1]))
    performance = Performance.of(gaussians(100, 0)).with_curve(curve)
    assert (performance.roc_area, performance.efficiencies[0.1]) == pytest.approx((0.85, 0.8))


def test_separation_ignores_outliers_and_units():
    x, is_signal, weights = gaussians(5000, 11)
    spoilt = np.append(1e6, x[1:])
    found = separations(np.column_stack([x, spoilt, x * 1e-9, np.exp(3 * x)]), is_signal, weights)
    np.testing.assert_allclose(found, found[0], atol=0.002)


@pytest.mark.parametrize("sign", [1, -1])
def test_separation_resolves_a_rare_flag(sign):
    is_signal = np.arange(2000) < 1000
    flag = sign * (np.arange(2000) < 10)
    expected = (0.01 + 0.01**2 / 1.99) / 2
    assert separations(flag[:, None], is_signal, np.ones(2000)) == pytest.approx([expected])
