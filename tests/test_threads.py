import os
import subprocess
import sys

import pytest

import pytmva
from pytmva import _threads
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


def test_the_affinity_limits_the_threads():
    script = """if True:
        import os
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        from pytmva._threads import thread_count
        print(thread_count())
    """
    environment = os.environ | {"OMP_NUM_THREADS": "8"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment).strip() == b"1"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"cpu.max": "max 100000"}, 64),
        ({"cpu.max": "250000 100000"}, 3),
        ({"condor/cpu.max": "800000 100000", "condor/slot1/cpu.max": "max 100000"}, 8),
        ({"condor/slot1/cpu.max": "50000 100000", "condor/slot2/cpu.max": "900000 100000"}, 1),
        ({"cpu/condor/cpu.cfs_quota_us": "400000", "cpu/condor/cpu.cfs_period_us": "100000"}, 4),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_the_quota_of_the_jobs_cgroup_limits_the_threads(files, expected, batch_slot, monkeypatch):
    batch_slot(files)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    for name in "OMP_NUM_THREADS", "NUMBA_NUM_THREADS":
        monkeypatch.delenv(name, raising=False)
    assert _threads._allowed_threads.__wrapped__() == expected
