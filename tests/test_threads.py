import os
import subprocess
import sys

import pytest

import pytmva
from pytmva._threads import parallel_map


def test_maps_keep_their_order_and_can_nest():
    pytmva.set_threads(3)
    sums = parallel_map(lambda n: sum(parallel_map(abs, range(n))), range(50))
    assert sums == [n * (n - 1) // 2 for n in range(50)]


def test_an_error_reaches_the_caller():
    pytmva.set_threads(3)
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda n: 1 / (n - 20), range(50))


@pytest.mark.parametrize("count", [0, -1, 1.5, "2"])
def test_a_bad_count_is_refused(count):
    with pytest.raises(pytmva.PytmvaError, match="number of threads"):
        pytmva.set_threads(count)


def test_a_batch_slot_limits_the_threads():
    script = "from pytmva._threads import thread_count; print(thread_count())"
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment).strip() == b"1"
