import numpy as np
import pytest

from pytmva._jit import kernel
from pytmva.numerics.heap import heap_block, release


@kernel
def inspect_block(rows):
    block = heap_block(rows, np.float64)
    found = len(block), block.ctypes.data % 64, block[0] + block[-1]
    block[0] = block[-1] = 1
    release(block)
    return found


def test_a_block_is_zeros_on_a_cache_line():
    for rows in [1, 1, 2, 3, 5000]:
        assert inspect_block(rows) == (64 * rows, 0, 0)


def test_a_block_that_cannot_fit_is_an_error():
    with pytest.raises(MemoryError, match="No room"):
        inspect_block(2**52)
