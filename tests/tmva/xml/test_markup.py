"""Numbers as text."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pytmva.tmva.xml.markup import digits


@given(st.lists(st.floats(allow_nan=False)))
def test_digits_read_back_to_the_same_bits(numbers):
    array = np.array(numbers)
    assert np.array([float(word) for word in digits(array).split()]).tobytes() == array.tobytes()
