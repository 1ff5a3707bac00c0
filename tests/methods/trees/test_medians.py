import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pytmva.methods.trees.medians import item_of, value_at

VALUES = st.floats(width=32, allow_nan=False) | st.sampled_from([-1.0, 0.0, 2.5])


@numba.njit
def found(values, weights, wanted, low, high):
    items = np.empty(len(values), np.int64)
    for i in range(len(items)):
        items[i] = item_of(values[i], weights[i])
    return value_at(items, wanted, low, high, np.empty_like(items))


@given(
    st.lists(st.tuples(VALUES, st.integers(1, 2**30)), min_size=1, max_size=40),
    st.floats(0, 1),
    st.tuples(VALUES, VALUES),
)
def test_a_quantile_is_that_of_a_sort_whatever_the_guess(pairs, level, guess):
    values, weights = zip(*sorted(pairs), strict=True)
    wanted = level * sum(weights)
    expected = values[np.cumsum(weights).searchsorted(wanted)]
    values, weights = zip(*pairs, strict=True)
    assert found(np.float32(values), np.array(weights), wanted, *guess) == expected


def test_negative_weights_are_subtracted():
    assert found(np.float32([1, 1, 2, 3, 4]), np.array([5, -5, 1, 1, 1]), 1.5, 0.0, 1.0) == 3
