import numpy as np
import pytest

from pytmva.data.columns import fill_rows

X = np.random.default_rng(0).normal(size=(3000, 12))
COLUMNS = {
    "of one array": list(X.T),
    "some of them": list(X.T[2:11]),
    "of every other row": list(X[::2].T),
    "two swapped": [X[:, j] for j in (0, 1, 2, 3, 4, 5, 6, 7, 9, 8)],
    "one read as integers": [*X.T[:9], X.view(np.int64)[:, 9]],
    "one with another step": [*X[:1500].T[:9], X[::2, 9]],
    "each of its own": [column.copy() for column in X.T],
}


@pytest.mark.parametrize("columns", COLUMNS.values(), ids=COLUMNS)
def test_columns_give_the_same_rows_wherever_they_lie(columns):
    table = np.empty((len(columns[0]), len(columns)), np.float32)
    assert fill_rows(table, columns)
    np.testing.assert_array_equal(table.T, [column.astype(np.float32) for column in columns])


def test_what_overflows_is_not_finite():
    assert not fill_rows(np.empty(X.shape, np.float32), list((1e39 * X).T))
