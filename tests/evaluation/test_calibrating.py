import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from scipy.stats import kstest, norm
from sklearn.isotonic import IsotonicRegression

import pytmva
from pytmva.errors import OptionError
from tests.evaluation.experiments import DISTANCE, WEIGHTINGS, assert_uniform, draw, true_d

SCALES = {
    "plain": lambda x: x,
    "squashed": lambda x: np.tanh(3 * x),
    "long tail": lambda x: 1e-9 * np.exp(5 * x),
    "offset": lambda x: 1e6 + x,
}


def rms(one, other):
    return np.sqrt(np.mean(np.square(one - other)))


@pytest.mark.parametrize("weighting", WEIGHTINGS)
@pytest.mark.parametrize("scale", SCALES.values(), ids=SCALES)
def test_probability_and_rarity_are_the_true_ones_for_equal_priors(scale, weighting):
    random = np.random.default_rng(0)
    scores, is_signal, weights = draw(random, 50_000, 0.2, weighting)
    calibration, x = pytmva.calibrate(scale(scores), is_signal, weights), draw(random, 5000)[0]
    assert rms(calibration.probability(scale(x)), true_d(x)) < 0.008
    assert rms(calibration.rarity(scale(x)), norm.cdf(x, -DISTANCE / 2)) < 0.005
    rare = pytmva.signal_weight(true_d(x), 1 / 9)
    assert rms(calibration.probability(scale(x), 0.1), rare) < 0.012


@pytest.mark.parametrize(("count", "distance"), [(300, 1), (3000, 2), (20_000, 6)])
def test_it_is_closer_to_the_truth_than_isotonic_regression(count, distance):
    random, errors = np.random.default_rng(1), []
    for _ in range(5):
        scores, is_signal, _ = draw(random, count, distance=distance)
        x = draw(random, 20_000, distance=distance)[0]
        peer = IsotonicRegression(out_of_bounds="clip").fit(scores, is_signal).predict(x)
        ours = pytmva.calibrate(scores, is_signal).probability(x)
        errors.append([rms(found, true_d(x, distance)) for found in (ours, peer)])
    assert np.divide(*np.mean(errors, axis=0)) < 0.7


@pytest.mark.parametrize("seed", range(5))
def test_no_odds_are_longer_than_the_events_can_show(seed):
    """A kind of background with a share of 1 in 1000 could be missing from these 200 events."""
    is_signal = np.arange(1200) < 1000
    scores = np.random.default_rng(seed).normal(5 * is_signal)
    found = pytmva.calibrate(scores, is_signal).probability(np.sort(scores))
    assert 1 / 4001 < found[0] < 0.01
    assert 0.99 < found[-1] < 800 / 801


def test_it_follows_a_shape_that_is_not_smooth():
    random = np.random.default_rng(2)
    x = random.uniform(-1, 1, 100_000)
    d = np.where(x > 0, 0.75, 0.25) + 0.2 * x**3
    assert rms(pytmva.calibrate(x, random.random(len(x)) < d).probability(x), d) < 0.035


def test_a_few_distinct_scores_each_get_their_purity():
    purities, random = np.array([0.05, 0.45, 0.55, 0.95]), np.random.default_rng(3)
    leaves = random.integers(4, size=100_000)
    values = np.array([0, 0.001, 0.9, 0.91])
    calibration = pytmva.calibrate(values[leaves], random.random(len(leaves)) < purities[leaves])
    assert calibration.probability(values) == pytest.approx(purities, abs=0.01)
    assert calibration.rarity(values) == pytest.approx(np.cumsum(1 - purities) / 2, abs=0.01)


def test_rarity_is_uniform_even_where_the_signal_share_falls():
    random = np.random.default_rng(4)
    is_signal = np.arange(100_000) % 2 == 0
    calibration = pytmva.calibrate(random.normal(size=100_000) * (1 + 2 * is_signal), is_signal)
    assert kstest(calibration.rarity(random.normal(size=5000)), "uniform").pvalue > 0.01


@given(
    st.lists(
        st.tuples(
            st.floats(-1e30, 1e30) | st.sampled_from([0, 1]), st.booleans(), st.floats(-1, 9)
        ),
        max_size=30,
    )
)
def test_any_sample_gives_a_rising_map(rows):
    scores, is_signal, weights = zip(*rows, (0, True, 31), (0, False, 31), strict=True)
    calibration = pytmva.calibrate(scores, is_signal, weights)
    for values in calibration.signal, calibration.background_below:
        assert (np.diff(values) >= 0).all()
    assert np.isnan(calibration.probability([np.nan])).all()
    assert 0 <= calibration.probability(np.inf) <= 1


@pytest.mark.parametrize(
    "change",
    [
        {"scores": np.array([1.0, 0.0])},
        {"scores": np.array([0.0, np.nan])},
        {"signal": np.array([0.5])},
        {"signal": np.zeros(2), "background": np.zeros(2)},
        {"background_below": np.array([0.5, 1.5])},
        {"events": -1.0},
    ],
)
def test_a_damaged_map_is_refused(change):
    good = pytmva.calibrate([0, 1], [False, True])
    with pytest.raises(ValueError, match=r"calibration|signal"):
        type(good)(**msgspec.structs.asdict(good) | change)


def test_a_signal_fraction_is_checked():
    with pytest.raises(OptionError, match="between 0 and 1"):
        pytmva.calibrate([0, 1], [False, True]).probability(0.5, 50)


@pytest.mark.parametrize("weighting", WEIGHTINGS)
@pytest.mark.parametrize(("share", "distance"), [(0.5, 1.5), (0.1, 1.5), (0.5, 4)])
def test_the_check_of_a_true_probability_has_uniform_p_values(weighting, share, distance):
    random = np.random.default_rng(5)
    samples = (draw(random, 4000, share, weighting, distance) for _ in range(150))
    assert_uniform(
        [pytmva.check_calibration((true_d(x, distance), y, w)).p_value for x, y, w in samples]
    )


def test_the_check_sees_overconfidence():
    scores, is_signal, _ = draw(np.random.default_rng(6), 10_000)
    check = pytmva.check_calibration((expit(1.3 * logit(true_d(scores))), is_signal))
    assert check.p_value < 1e-6
    assert check.observed[-1] < check.predicted[-1] - 3 * check.errors[-1]
