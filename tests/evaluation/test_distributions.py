import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytmva.evaluation.distributions import axis_for, histogram, profile
from pytmva.evaluation.matrices import correlations, overlaps


def test_correlations_match_numpy_and_their_errors_the_spread():
    rng, found = np.random.default_rng(0), []
    for _ in range(300):
        x, y = rng.exponential(size=(2, 3000))
        values, weights = np.column_stack([x, 1e6 * (x + y), 0 * x]), rng.exponential(size=3000)
        matrix = correlations("abc", values, weights)
        found.append(matrix["a", "b"])
    (xx, xy), (_, yy) = np.cov(values.T[:2], aweights=weights)
    assert found[-1].value == pytest.approx(xy / np.sqrt(xx * yy))
    assert (matrix["a", "c"], matrix["c", "c"]) == ((0, 0), (1, 0))
    values, errors = np.transpose(found)
    assert errors.mean() == pytest.approx(values.std(), rel=0.12)


def test_an_overlap_is_the_share_of_equal_answers():
    answers = np.random.default_rng(1).random((1000, 2)) < 0.8
    share = np.mean(answers[:, 0] == answers[:, 1])
    expected = share, np.sqrt(share * (1 - share) / 1000)
    assert overlaps("ab", answers, np.full(1000, 3.0))["a", "b"] == pytest.approx(expected)


def test_outliers_and_markers_do_not_crowd_the_bins():
    values = np.random.default_rng(2).uniform(size=5000)
    values[:1000], values[-1] = -999, 1e6
    filled = histogram([axis_for(values, 40, "x")], np.ones(5000), values)
    assert filled.values(flow=True)[[0, -1]].tolist() == [1000, 1]
    assert filled.values().min() > 60


def test_each_integer_gets_a_bin():
    assert axis_for(np.float32([2, 3, 3, 5]), 40, "n").centers.tolist() == [2, 3, 4, 5]


@given(st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=1))
def test_the_whole_range_holds_every_value(values):
    values = np.float32(values)
    axis = axis_for(values, 40, "x", whole=True)
    assert histogram([axis], np.ones(len(values)), values).values().sum() == len(values)


def test_a_profile_survives_weights_that_cancel():
    x, y, weights = np.array([[0, 0, 0, 1], [5, 5, 7, 2], [1, -1, 2, 1]], float)
    assert profile(axis_for(x, 2, "x"), weights, x, y).values().tolist() == [7, 2]
