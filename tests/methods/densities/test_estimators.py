"""pytmva.KDE and pytmva.GaussianMixture, against direct sums, closed forms and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logsumexp
from sklearn.mixture import GaussianMixture as Reference

import pytmva
from pytmva import KDE, GaussianMixture
from pytmva.errors import DataError, OptionError, PytmvaError

CIRCLE = (-np.pi, np.pi)
both = pytest.mark.parametrize("estimator", [KDE, GaussianMixture])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def two_blobs(rng, count):
    first = rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], count)
    return np.where(rng.random((count, 1)) < 0.7, first, rng.normal([5, -2], [0.5, 1], (count, 2)))


def assert_follows(values, density):
    grid = np.linspace(values.min() - 1, values.max() + 1, 20_001)
    cumulative = density(grid).cumsum() * (grid[1] - grid[0])
    assert cumulative[-1] == pytest.approx(1, abs=0.01)
    assert stats.kstest(values, lambda x: np.interp(x, grid, cumulative)).pvalue > 0.001


@given(
    st.integers(1, 3000), st.integers(1, 7), st.floats(0.03, 2), st.sampled_from([1e-1, 1e-3, 1e-5])
)
def test_the_error_stays_within_the_tolerance_near_and_far(count, width, bandwidth, tolerance):
    rng = np.random.default_rng(count)
    values, weights = rng.normal(size=(count, width)), rng.lognormal(0, 2, count)
    points = rng.normal(size=(20, width)) * np.geomspace(0.5, 50, 20)[:, None]
    logs = stats.norm.logpdf(points[:, None], values, bandwidth).sum(axis=2)
    exact = logsumexp(logs, axis=1, b=weights / weights.sum())
    found = KDE(bandwidth, tolerance=tolerance).fit(values, weights).log_density(points)
    rounding = 1e-6 * (abs(exact) + 10 / bandwidth)
    assert (abs(found - exact) < -np.log1p(-tolerance) + rounding).all()


@pytest.mark.parametrize("bandwidth", [0.02, 0.2])
def test_limits_and_periods_match_a_sum_over_all_images(rng, bandwidth):
    values, points = rng.random((1500, 4)), rng.random((40, 4))
    points[:4] = [[0, 0, 0, 1], [1, 1, 1, 1], [0, 1, 0.5, 0], [1, 0, 0, 0.5]]
    limits = {0: (0, 1), 2: (0, None), 3: (None, 1)}
    kde = KDE(np.array([2, 1, 3, 3]) * bandwidth, limits=limits, periodic={1: (0, 1)}).fit(values)
    (a, b, c, d), turns = values.T, np.arange(-3, 4)[:, None]
    images = [np.vstack([a + 2 * turns, 2 * turns - a]), b + turns, [c, -c], [d, 2 - d]]
    kernels = [
        stats.norm.pdf(x[:, None, None], image, width).sum(axis=1)
        for x, image, width in zip(points.T, images, kde.bandwidths, strict=True)
    ]
    exact = np.prod(kernels, axis=0).mean(axis=1)
    np.testing.assert_allclose(kde.density(points), exact, 1e-3)
    np.testing.assert_allclose(kde.density(points + np.array([0, -3, 0, 0])), exact, 1e-3)
    assert not kde.density([[-0.01, 0, 0, 0], [0, 0, 0, 1.01]]).any()


def test_a_sharp_edge_and_a_seam_are_not_smeared(rng):
    flat = KDE(limits={0: (20, 30)}).fit(rng.uniform(20, 30, 5000))
    np.testing.assert_allclose(flat.density([20, 25, 30]), 0.1, 0.07)
    angles = KDE(periodic={0: CIRCLE}).fit(rng.vonmises(np.pi, 2, 5000))
    np.testing.assert_allclose(angles.density(CIRCLE), stats.vonmises.pdf(0, 2), 0.07)


def test_the_plug_in_rule_counts_effective_events(rng):
    values = rng.normal(7, 3, 20_000)
    assert KDE("plug-in", adaptive=False).fit(values).bandwidths == pytest.approx(
        1.06 * 3 * 20_000**-0.2, rel=0.02
    )
    weights = np.where(np.arange(20_000) < 5000, 1, 1e-9)
    assert KDE("plug-in", adaptive=False).fit(values, weights).bandwidths == pytest.approx(
        1.06 * 3 * 5000**-0.2, rel=0.04
    )


def test_cross_validation_narrows_only_the_variable_with_fine_structure(rng):
    values = np.column_stack([rng.normal(rng.integers(5, size=2000), 0.05), rng.normal(size=2000)])
    comb, smooth = KDE().fit(values).bandwidths
    assert comb < 0.06
    assert smooth > 0.2
    common = KDE(per_variable=False).fit(values).bandwidths / values.std(axis=0)
    assert common[0] == pytest.approx(common[1], rel=0.1)


def test_adaptive_kernels_follow_a_long_tail_better(rng):
    values, points = rng.standard_t(3, (2, 3000))
    truth = stats.t.logpdf(points, 3)
    errors = [
        np.square(KDE("plug-in", adaptive=adaptive).fit(values).log_density(points) - truth).mean()
        for adaptive in (True, False)
    ]
    assert errors[0] < errors[1] / 2


@both
def test_negative_weights_subtract_a_contamination(rng, estimator):
    values = np.concatenate([rng.normal(size=6000), rng.normal(1, 0.5, 4000)])
    fitted = estimator().fit(values, np.where(np.arange(10_000) < 8000, 1, -1))
    grid = np.linspace(-2, 2, 9)
    np.testing.assert_allclose(fitted.density(grid), stats.norm.pdf(grid), atol=0.04)
    assert_follows(fitted.sample(3000, seed=1)[:, 0], fitted.density)


def test_a_mixture_agrees_with_scikit_learn_and_finds_its_size(rng):
    values = two_blobs(rng, 6000)
    ours, theirs = GaussianMixture(2).fit(values), Reference(2, random_state=0).fit(values)
    mine, other = ours.shares.argsort(), theirs.weights_.argsort()
    np.testing.assert_allclose(ours.means[mine], theirs.means_[other], atol=0.01)
    np.testing.assert_allclose(ours.covariances[mine], theirs.covariances_[other], atol=0.02)
    parts = zip(ours.shares, ours.means, ours.covariances, strict=True)
    exact = sum(share * stats.multivariate_normal.pdf(values, *shape) for share, *shape in parts)
    np.testing.assert_allclose(ours.density(values), exact, 1e-5)
    assert len(GaussianMixture().fit(values).shares) in (2, 3)


@pytest.mark.parametrize("direction", [0, 1, [0, -2], [3, -4]])
@pytest.mark.parametrize(
    "estimator",
    [KDE("plug-in"), KDE(0.9, limits={0: (0, None)}, periodic={1: CIRCLE}), GaussianMixture(3)],
)
def test_drawn_events_follow_the_projections(rng, estimator, direction):
    estimator.fit(abs(two_blobs(rng, 500)))
    ray = np.eye(2)[direction] if np.ndim(direction) == 0 else direction / np.hypot(*direction)
    drawn, projection = estimator.sample(4000, seed=2) @ ray, estimator.projection(direction)
    if getattr(estimator, "periodic", None) and ray[0] == 0:
        assert_follows(drawn, lambda x: projection.density(x) * (abs(x) <= np.pi))
    else:
        assert_follows(drawn, projection.density)


@pytest.mark.parametrize(
    "estimator",
    [KDE(limits={0: (20, None), 1: (-2.5, 2.5)}, periodic={2: CIRCLE}), GaussianMixture(6)],
)
def test_a_tagging_rate_closes(rng, estimator):
    jets = np.column_stack(
        [20 + rng.gamma(2, 20, 6000), rng.uniform([-2.5, -3], [2.5, 3], (6000, 2))]
    )
    rate = 0.6 * np.tanh(jets[:, 0] / 80) * np.exp(-np.square(jets[:, 1]) / 6)
    tagged = jets[rng.random(6000) < rate]
    found = estimator.conditional(jets, tagged).probability(jets)
    assert abs(found - rate).mean() < 0.06
    assert found.sum() == pytest.approx(len(tagged), rel=0.05)
    for ray in [*np.eye(3), *rng.normal(size=(3, 3)) / jets.std(axis=0)]:
        edges = np.quantile(tagged @ ray, np.linspace(0, 1, 5))
        counts = np.histogram(jets @ ray, edges, weights=found)[0]
        np.testing.assert_allclose(counts, len(tagged) / 4, 0.15)


@both
def test_units_offsets_threads_and_a_weight_factor_change_nothing(rng, estimator):
    values, weights = two_blobs(rng, 1200), rng.uniform(0.5, 2, 1200)
    pytmva.set_threads(1)
    logs = estimator().fit(values, weights).log_density(values)
    moved = values * [1e-9, 1] + [0, 1e8]
    found = estimator().fit(moved, weights * 1e-60).log_density(moved) + np.log(1e-9)
    np.testing.assert_allclose(found, logs, atol=2e-3)
    pytmva.set_threads(3)
    np.testing.assert_array_equal(estimator().fit(values, weights).log_density(values), logs)


@both
def test_far_and_missing_points(rng, estimator):
    fitted = estimator().fit(two_blobs(rng, 300))
    far, further, infinite, missing = fitted.log_density(
        [[1e3, 0], [1e300, 0], [np.inf, 0], [0, np.nan]]
    )
    assert -np.inf == infinite < further < far < -1000
    assert np.isnan(missing)
    assert fitted.density(np.empty((0, 2))).shape == (0,)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: KDE("scott"), OptionError, "plug-in"),
        (lambda: KDE([1, -1]), OptionError, "positive"),
        (lambda: KDE(tolerance=0), OptionError, "tolerance"),
        (lambda: KDE([1, 2]).fit([1, 2]), OptionError, "2 bandwidths for 1"),
        (lambda: KDE(limits={1: (0, 1)}).fit([1, 2]), OptionError, "not the index"),
        (lambda: KDE(periodic={0: (0, None)}).fit([1, 2]), OptionError, "finite"),
        (lambda: KDE(1, periodic={0: (0, 3)}).fit([1, 2]), OptionError, "at most 0.6"),
        (lambda: KDE(limits={0: (0, 1)}).fit([1, 2]), DataError, "1 events lie outside"),
        (lambda: KDE().fit([[1, 2], [3, 2]]), DataError, "Variable 1 is constant"),
        (lambda: KDE().fit([1, np.nan]), DataError, "event 1"),
        (lambda: KDE().fit([]), DataError, "0 events"),
        (lambda: KDE().fit(["a"]), DataError, "not real numbers"),
        (lambda: KDE().fit([1, 2], [1]), DataError, "1 weights"),
        (lambda: KDE().fit([1, 2], [1, -2]), DataError, "sum to -1"),
        (lambda: KDE().fit([1, 2]).density([[1, 2]]), DataError, r"\(events, 1\)"),
        (lambda: KDE().fit([1, 2]).projection(1), DataError, "projection"),
        (lambda: KDE().conditional([1, 2], [1, 2, 3]), DataError, "not a part"),
        (lambda: KDE().sample(3), PytmvaError, "not been fitted"),
        (lambda: GaussianMixture(0), OptionError, "from 1"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("seed", range(1, 6))
def test_a_mixture_resolves_clusters_that_are_tiny_beside_their_distance(rng, seed):
    values = rng.normal(size=(1000, 2)) + np.repeat([[0, 0], [100, 0]], 500, axis=0)
    mixture = GaussianMixture(2, seed=seed).fit(values)
    assert mixture.covariances == pytest.approx(np.array([np.eye(2)] * 2), abs=0.25)


@pytest.mark.parametrize("seed", range(1, 6))
def test_a_mixture_finds_a_narrow_peak_on_a_broad_background(rng, seed):
    values = np.r_[rng.normal(125, 1, 300), rng.normal(100, 50, 1000)]
    widths = np.sqrt(GaussianMixture(2, seed=seed).fit(values).covariances.ravel())
    assert np.sort(widths) == pytest.approx([1, 50], rel=0.2)


def test_a_marker_does_not_blur_the_rest_of_a_mixture(rng):
    found = GaussianMixture().fit(np.r_[rng.normal(size=800), [-999] * 200]).density([0, 1])
    assert found == pytest.approx(0.8 * stats.norm.pdf([0, 1]), rel=0.15)


@pytest.mark.parametrize("share", [0.3, 0.7])
def test_a_marker_does_not_blur_the_other_values(share):
    values = np.random.default_rng(0).normal(size=(10_000, 1))
    values[: int(share * len(values))] = -999
    found = pytmva.KDE().fit(values).density([[0.0]])
    assert found == pytest.approx((1 - share) / np.sqrt(2 * np.pi), rel=0.15)
