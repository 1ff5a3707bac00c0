"""The small compiled helpers, against numpy and scipy."""

import numba
import numpy as np
import pytest
from scipy import stats

import pytmva
from pytmva.numerics.hashing import random_bits, random_poisson, random_unit
from pytmva.numerics.intrinsics import trailing_zeros
from pytmva.numerics.pairs import add_pair, counted_pair, no_pair
from pytmva.numerics.team import assemble, portion, share
from pytmva.numerics.triangles import in_bands, inverse_in_bands
from pytmva.numerics.vector_math import exp32, exp64


def test_exp32_is_accurate_and_never_overflows():
    x = np.float32([*np.linspace(-87, 87, 100_001), np.inf, -np.inf, 1e30])
    found = numba.njit(lambda x: [exp32(each) for each in x])(x)
    np.testing.assert_allclose(found, np.exp(np.float64(x).clip(-87, 87)), rtol=4e-7)


def test_exp64_is_numpys_exponential_over_the_whole_range():
    x = np.array([*np.linspace(-760, 720, 100_001), 0, np.inf, -np.inf, 1e300, np.nan])
    found = numba.njit(lambda x: [exp64(each) for each in x])(x)
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(found, np.exp(x), rtol=3e-16, atol=5e-324)


@pytest.mark.parametrize("width", [1, 3, 5, 24, 25, 102])
def test_a_triangle_is_inverted_whatever_the_units_of_its_rows(width):
    rng = np.random.default_rng(width)
    lower = np.tril(rng.normal(size=(2, width, width))) / width + np.eye(width)
    units = 10.0 ** rng.integers(-30, 30, width)
    found = inverse_in_bands((lower * units[:, None]).swapaxes(1, 2)) * units[:, None]
    np.testing.assert_allclose(found, in_bands(np.linalg.inv(lower)), atol=1e-10)


def test_random_numbers_have_their_distributions():
    @numba.njit
    def draw(count):
        return [(random_unit(7, i), random_poisson(random_bits(7, i), 2.5)) for i in range(count)]

    units, counts = np.transpose(draw(20_000))
    assert stats.kstest(units, "uniform").pvalue > 0.01
    expected = stats.poisson.pmf(np.arange(6), 2.5)
    assert np.bincount(counts.astype(int))[:6] / 20_000 == pytest.approx(expected, abs=0.01)


def test_integer_intrinsics():
    @numba.njit
    def use(array, small):
        total = add_pair(array, 1, counted_pair(small, 1, 40))
        add_pair(array, 3, total)
        add_pair(array, 0, no_pair())
        return trailing_zeros(2**40 + 2**50)

    array = np.arange(6)
    assert use(array, np.int32([9, -7, -3])) == 40
    assert list(array) == [0, -6, 3 - 3 * 2**40, -3, 7 - 3 * 2**40, 5]


@numba.njit(nogil=True)
def count_up(part, parts, counts):
    start, stop = portion(len(counts), part, parts)
    counts[start:stop] += 1


@numba.njit(nogil=True)
def all_steps_complete(team, counts):
    for step in range(1, 5001):
        share(team, step % 7 > 0, count_up, (len(team), counts))
        if (counts != step).any():
            return False
    return True


@pytest.mark.parametrize(("threads", "size"), [(1, 1), (2, 2), (4, 4), (2, 5)])
def test_a_team_does_each_part_once_even_if_helpers_never_start(threads, size):
    pytmva.set_threads(threads)
    with assemble(size) as team:
        assert all_steps_complete(team, np.zeros(1000, np.int64))
