import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from pytmva.tmva.xml.rows import text_rows

FINITE = st.floats(width=32, allow_nan=False, allow_infinity=False)


def assert_reads_back(table):
    found = np.array([[float(word) for word in row.split()] for row in text_rows(table)])
    np.testing.assert_array_equal(np.float32(found).view(np.uint32), table.view(np.uint32))


@given(arrays(np.float32, array_shapes(min_dims=2, max_dims=2), elements=FINITE))
def test_any_table_reads_back_to_the_same_bits(table):
    assert_reads_back(table)


def test_so_do_the_neighbours_of_every_power_of_ten():
    powers = np.float32(10.0 ** np.arange(-42, 39)).view(np.int32)
    assert_reads_back((powers[:, None] + np.arange(-150, 150, dtype=np.int32)).view(np.float32))
