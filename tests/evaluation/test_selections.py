import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pytmva.errors import OptionError
from pytmva.evaluation.estimate import Estimate
from pytmva.evaluation.selections import FIGURES, Selections
from pytmva.numerics.roc import CutScan


def sample(count, seed=0, shift=1.5):
    is_signal = np.arange(count) % 2 == 0
    return np.random.default_rng(seed).normal(shift * is_signal), is_signal, np.ones(count)


def test_yields_are_signed_sums_beyond_the_cut_with_its_ties():
    scores, is_signal, _ = sample(2000)
    scores, weights = scores.round(), np.random.default_rng(1).normal(1, 1, 2000)
    selections = Selections(CutScan.of(scores, is_signal, weights), 30, 500)
    for found in selections.beyond([-100, 0.5, 1, 2]):
        s, b = (
            total * np.average(scores[rows] >= found.cut, weights=weights[rows])
            for total, rows in [(30, is_signal), (500, ~is_signal)]
        )
        assert (found.signal.value, found.background.value) == pytest.approx((s, b))
        ratio = stats.gamma.logpdf(s + b, s + b + 1) - stats.gamma.logpdf(b, s + b + 1)  # Poisson
        expected = [s / np.sqrt(s + b), s / np.sqrt(b), np.sqrt(2 * ratio)]
        assert [each.value for each in found.significances.values()] == pytest.approx(expected)


def test_errors_match_the_spread_of_repeated_samples():
    found = []
    for seed in range(300):
        scores, is_signal, _ = sample(3000, seed)
        weights = np.random.default_rng([seed, 1]).normal(1, 1, 3000)
        (one,) = Selections(CutScan.of(scores, is_signal, weights), 30, 500).beyond([1])
        found.append([one.signal_efficiency, one.background, *one.significances.values()])
    values, errors = np.transpose(found)
    np.testing.assert_allclose(errors.mean(axis=1), values.std(axis=1), rtol=0.12)


@pytest.mark.parametrize("figure", FIGURES)
def test_the_best_cut_is_the_true_one(figure):
    cuts = np.linspace(-2, 3, 500)
    truth = FIGURES[figure](100 * stats.norm.sf(cuts, 1), 1000 * stats.norm.sf(cuts))
    best = Selections(CutScan.of(*sample(400_000, shift=1)), 100, 1000).best(figure)
    assert np.interp(best.cut, cuts, truth) > 0.99 * truth.max()
    assert best.significances[figure].value == pytest.approx(truth.max(), rel=0.02)


def test_a_handful_of_background_events_never_decides():
    scores, is_signal, weights = sample(2000, shift=4)
    selections = Selections(CutScan.of(scores, is_signal, weights), 10, 1e6)
    assert np.count_nonzero(scores[~is_signal] >= selections.best("S/sqrt(B)").cut) == 26
    (empty,) = selections.beyond([scores[~is_signal].max() + 0.1])
    assert not empty.reliable
    assert np.isnan(empty.significances["S/sqrt(B)"].value)


def test_many_light_events_do_not_hide_that_heavy_ones_ran_out():
    scores, is_signal, weights = sample(40_000, shift=4)
    heavy = ~is_signal & (np.arange(40_000) < 200)
    weights[heavy] = 1e5
    best = Selections(CutScan.of(scores, is_signal, weights), 10, 1e6).best("S/sqrt(B)")
    assert np.count_nonzero(scores[heavy] >= best.cut) >= 25


def test_too_small_a_sample_gets_no_cut():
    best = Selections(CutScan.of(*sample(20)), 10, 10).best()
    assert (best.signal.value, best.background.value, best.reliable) == (10, 10, False)


@given(st.lists(st.floats(-1e30, 1e30), min_size=2, max_size=12))
def test_a_rounded_cut_makes_the_same_selection(scores):
    scan = CutScan.of(np.array(scores), np.arange(len(scores)) == 0, np.ones(len(scores)))
    places = range(1, len(scan.thresholds))
    assert scan.places([scan.round_cut(place) for place in places]).tolist() == list(places)


def test_bad_requests_are_refused():
    scan = CutScan.of(*sample(100))
    with pytest.raises(OptionError, match="yields must be finite and above 0"):
        Selections(scan, 10, 0)
    with pytest.raises(OptionError, match="Did you mean 'Asimov'"):
        Selections(scan, 10, 10).best("asimow")
    with pytest.raises(OptionError, match="not a number"):
        Selections(scan, 10, 10).beyond([np.nan])


def test_an_estimate_shows_the_digits_that_count():
    shown = map(str, [Estimate(0.81234, 0.0052), Estimate(12345.6, 210), Estimate(3, 0)])
    assert list(shown) == ["0.8123 ± 0.0052", "12,346 ± 210", "3 ± 0"]
