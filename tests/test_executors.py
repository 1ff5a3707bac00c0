import os
import threading
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest

import pytmva
from pytmva import _executors, _threads
from pytmva._executors import run_each
from pytmva.errors import DataError, OptionError, PytmvaWarning
from tests import clusters
from tests.clusters import Traveller, die_once, divide


@pytest.mark.parametrize("executor", [None, "threads", "processes", "dask"], indirect=True)
def test_each_item_has_its_own_result_error_and_warnings(executor):
    ended = []
    outcomes = run_each(divide, 12, [3, 0, -4, 6, "x"], executor, lambda i, _: ended.append(i))
    assert sorted(ended) == [0, 1, 2, 3, 4]
    assert [outcome.value for outcome in outcomes] == [4, None, -3, 2, None]
    assert outcomes[0].result() == 4
    with pytest.warns(PytmvaWarning, match="0 is small"), pytest.raises(DataError, match="zero"):
        outcomes[1].result()
    with pytest.warns(PytmvaWarning, match="-4 is small"):
        assert outcomes[2].result() == -3
    assert isinstance(outcomes[4].error, TypeError)
    assert run_each(divide, 12, [], executor) == []
    assert not _executors._kept


def test_what_is_shared_does_not_travel_with_every_item():
    with clusters.process_pool() as pool:
        outcomes = run_each(die_once, Traveller(Path.cwd()), [False] * 200, pool)
    assert all(outcome.error is None for outcome in outcomes)
    assert len(Path("arrivals").read_text().split()) < 20


def test_a_pools_new_worker_gets_what_is_shared():
    with clusters.process_pool(max_tasks_per_child=2) as pool:
        outcomes = run_each(divide, 12, [1, 2, 3, 4, 6], pool)
    assert [outcome.result() for outcome in outcomes] == [12, 6, 4, 3, 2]


def test_a_broken_pool_fails_the_items_that_are_left():
    with clusters.process_pool() as pool:
        outcomes = run_each(die_once, Traveller(Path.cwd()), [True] + [False] * 5, pool)
    assert isinstance(outcomes[0].error, BrokenExecutor)
    assert len(outcomes) == 6


def test_each_dask_worker_gets_what_is_shared_once_even_if_one_dies(dask_client):
    items = [index == 10 for index in range(40)]
    outcomes = run_each(die_once, Traveller(Path.cwd()), items, dask_client)
    assert not any(dask_client.run(clusters.kept).values())
    arrivals = Path("arrivals").read_text().split()
    assert Path("died").exists()
    assert len(arrivals) == len(set(arrivals))
    assert {outcome.result() for outcome in outcomes} <= set(map(int, arrivals)) - {os.getpid()}


def test_ctrl_c_cancels_what_has_not_started():
    started = []

    def interrupt(index, outcome):
        raise KeyboardInterrupt

    with ThreadPoolExecutor(2) as pool, pytest.raises(KeyboardInterrupt):
        run_each(list.append, started, range(50), pool, interrupt)
    assert len(started) <= 2


def test_workers_divide_the_threads_and_give_them_back():
    both = threading.Barrier(2)

    def count(shared, item):
        both.wait(30)
        return _threads.thread_count()

    pytmva.set_threads(6)
    with ThreadPoolExecutor(2) as pool:
        assert [outcome.result() for outcome in run_each(count, None, "ab", pool)] == [3, 3]
    assert _threads.thread_count() == 6


def test_something_else_is_refused():
    with pytest.raises(OptionError, match="Dask client, not 4"):
        run_each(divide, 1, [1], 4)
