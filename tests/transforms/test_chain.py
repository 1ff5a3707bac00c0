import numba
import numpy as np
import pytest
from scipy import special

import pytmva
from pytmva.transforms.chain import Chain, restore_event, transform_event
from pytmva.transforms.steps import Cumulative, Flatten, Mix, Normalize

EDGES = np.linspace(-4, 4, 2001)
RAMP = np.float32((np.arange(2000) + 0.5) / 2000)
STEPS = {
    "normalize": Normalize((2, 0), np.float32([-1, 2]), np.float32([3, 7])),
    "scale": Normalize((1,), np.float32([-4]), np.float32([3]), shifts=False),
    "mix": Mix((0, 2), np.array([1.0, -1]), np.array([[0.5, 0.2], [-0.1, 0.3]])),
    "grid": Flatten((1,), (Cumulative(EDGES, RAMP, interpolated=True),), gaussian=True),
    "staircase": Flatten((0,), (Cumulative(EDGES, RAMP, interpolated=False),), gaussian=True),
}
CHAIN = Chain(3, tuple(STEPS.values()))


@numba.njit
def transform_each(packed, values):
    for x in values:
        transform_event(packed, x)
    return values


@numba.njit
def restore_each(packed, values):
    for out in values:
        restore_event(packed, out)
    return values


@pytest.fixture
def values():
    return np.random.default_rng(0).uniform(-3, 3, (50_000, 3)).astype(np.float32)


def test_single_events_and_batches_on_any_threads_give_the_same_bits(values):
    singly = transform_each(CHAIN.packed, values.copy())
    for threads in (1, 3):
        pytmva.set_threads(threads)
        np.testing.assert_array_equal(CHAIN.apply(values), singly)


def test_apply_takes_any_layout_and_leaves_its_input_alone(values):
    original = values.copy()
    np.testing.assert_array_equal(
        CHAIN.apply(np.asfortranarray(values, ">f8")), CHAIN.apply(values)
    )
    np.testing.assert_array_equal(values, original)
    np.testing.assert_array_equal(Chain(3).apply(values), original)
    assert CHAIN.apply(values[:0]).shape == (0, 3)
    with pytest.raises(ValueError, match="shape"):
        CHAIN.apply(values[:, :2])


def test_restoring_undoes_the_chain(values):
    restored = restore_each(CHAIN.packed, CHAIN.apply(values).astype(float))
    np.testing.assert_allclose(restored, values, atol=0.01)


@pytest.mark.parametrize("name", STEPS)
def test_nan_stays_nan(name):
    chain = Chain(3, (STEPS[name],))
    assert np.isnan(chain.apply(np.full((1, 3), np.nan))).all()
    assert np.isnan(restore_each(chain.packed, np.full((1, 3), np.nan))).all()


@pytest.mark.parametrize("bins", [1, 2, 7, 64])
def test_a_staircase_gives_an_edge_to_the_bin_above_it(bins):
    edges = np.sort(np.float64(np.random.default_rng(bins).integers(-9, 9, bins + 1)))
    heights = np.float32(np.linspace(0.1, 0.9, bins))
    x = np.float32([-np.inf, np.inf, -0.0, *np.arange(-10, 10, 0.5)])
    chain = Chain(1, (Flatten((0,), (Cumulative(edges, heights, False),), gaussian=False),))
    expected = heights[np.searchsorted(edges[1:-1], x, "right")]
    np.testing.assert_array_equal(chain.apply(x[:, None])[:, 0], expected)


@pytest.mark.parametrize("width", [1, 8, 19])
def test_a_mix_rounds_each_product_and_adds_them_in_order(width):
    rng = np.random.default_rng(width)
    columns, x = rng.permutation(20)[:width], np.float32(rng.normal(size=(15, 20)))
    centre, matrix = rng.normal(size=width), rng.normal(size=(width, width))
    expected = x.copy()
    expected[:, columns] = sum(map(np.outer, (x[:, columns] - centre).T, matrix))
    chain = Chain(20, (Mix(tuple(columns.tolist()), centre, matrix),))
    np.testing.assert_array_equal(chain.apply(x), expected)


def test_gaussian_results_are_scipys_inverse_error_function():
    shares = np.float32(special.ndtr(np.linspace(-5.5, 5, 5001)))
    staircase = Cumulative(np.arange(5002.0), shares, interpolated=False)
    result = Chain(1, (Flatten((0,), (staircase,), True),)).apply(np.arange(5001)[:, None])
    truth = np.float32(1.414213562 * special.erfinv(2 * shares.astype(float) - 1))
    np.testing.assert_array_max_ulp(result[:, 0], truth, 1)
    assert (result[:, 0] == truth).mean() > 0.999


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Chain(2, (STEPS["mix"],)), "outside the 2 known"),
        (lambda: Chain(2, (Mix((-1,), np.zeros(1), np.eye(1)),)), "outside"),
        (lambda: Chain(3, (STEPS["grid"],) * 5001), "over 5000"),
        (lambda: Mix((0, 0), np.zeros(2), np.eye(2)), "twice"),
        (lambda: Mix((0, 1), np.zeros(2), np.eye(3)), "shape"),
        (lambda: Mix(tuple(range(1001)), np.zeros(1001), np.eye(1001)), "limit is 1000"),
        (lambda: Normalize((0,), np.float32([np.nan]), np.float32([1])), "not finite"),
        (lambda: Flatten((0, 1), STEPS["grid"].distributions, False), "for each variable"),
        (lambda: Cumulative(EDGES[::-1].copy(), RAMP, False), "out of order"),
        (lambda: Cumulative(EDGES[:2], RAMP[:1], True), "too few bins"),
    ],
)
def test_what_a_kernel_could_trip_over_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
