"""Models among threads, in forked and spawned processes, and beside BLAS's own threads."""

import multiprocessing
import os
import subprocess
import sys
import threading
import time
from array import array
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

import pytmva
from pytmva._threads import serial_blas
from tests import jobs
from tests.frozen.write import FILES, MODELS, results, tree_of
from tests.training import gaussians, trained

EVENTS = gaussians(64)[0]
IN_READERS = "forest_tanh", "linear_mixed", "choice_of_regions"


def reader_of(*names):
    reader = pytmva.Reader()
    reader.AddSpectator("event", array("q", [1]))
    for name in names:
        reader.BookMVA(name, FILES / f"{name}.npz")
    return reader


def evaluations(reader, events=EVENTS):
    return [[reader.EvaluateMVA(x, name) for x in events] for name in IN_READERS]


@pytest.fixture
def eager_switching():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(usual)


@pytest.mark.parametrize("name", MODELS)
def test_threads_that_share_a_model_get_the_serial_scores(name, eager_switching):
    trees = [tree_of(gaussians(1000, seed)[0]) for seed in range(8)]
    expected = list(map(pytmva.load(FILES / f"{name}.npz").predict, trees))
    unused = pytmva.load(FILES / f"{name}.npz")  # so that they also race to prepare it
    with ThreadPoolExecutor(8) as pool:
        assert_array_equal(list(pool.map(unused.predict, trees)), expected)


def test_threads_that_share_a_reader_get_the_serial_scores(eager_switching):
    batches, shared = [gaussians(100, seed)[0] for seed in range(8)], reader_of(*IN_READERS)
    expected = [evaluations(reader_of(*IN_READERS), batch) for batch in batches]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda batch: evaluations(shared, batch), batches)) == expected


def evaluations_of_a_copy(reader):
    reader.AddSpectator("event", array("q", [1]))
    return evaluations(reader)


def test_used_models_and_readers_can_be_sent_to_a_new_process(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    models = [pytmva.load(FILES / f"{name}.npz") for name in MODELS]
    models.append(trained("Fisher", "", *gaussians(1000)).model)  # its calibration is still to come
    reader = reader_of(*IN_READERS)
    for model in models:
        model.predict(tree_of(EVENTS))
    expected = evaluations(reader)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(evaluations_of_a_copy, reader).result() == expected
        for model, found in zip(models, pool.map(results, models), strict=True):
            assert_array_equal(found, results(model))


def training_and_scoring():
    x, y = gaussians(20_000)
    bookings = ("BDT", "BoostType=Grad:NTrees=5"), ("RandomForest", "NTrees=4"), ("LD", "")
    return np.array([trained(*booking, x, y).model.predict(x) for booking in bookings])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_process_forked_after_threads_ran_trains_and_scores():
    pytmva.set_threads(3)
    expected = training_and_scoring()
    assert any(thread.name.startswith("pytmva") for thread in threading.enumerate())
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(training_and_scoring).get(300), expected)


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_blas_stays_serial_until_the_last_of_overlapping_trainings_ends():
    first, second = serial_blas(), serial_blas()
    with threadpool_limits(3, "blas"):
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == {3}


def others_at_rest():
    """Wait until all other threads sleep, and return how often each has gone to sleep."""
    while True:
        tasks = [t for t in Path("/proc/self/task").iterdir() if int(t.name) != os.getpid()]
        states = [(task / "status").read_text() for task in tasks]
        if all("(sleeping)" in state for state in states):
            return [state.partition("\nvoluntary_ctxt_switches")[2].split()[1] for state in states]
        time.sleep(0.01)


def steps_of_a_user():
    """Yield a name after each step. BLAS shares out sums of over 10,000 terms."""
    events = [jobs.events(is_signal, 24_000) for is_signal in (True, False)]
    loader = jobs.loader_of(*events, ["x", "y", "wide", "noise"], ["mass", "other"])
    factory = pytmva.Factory("job", "out.root", "Silent:Transformations=I;D;G,P")
    fisher = factory.BookMethod(loader, "Fisher", "F", "VarTransform=G,D:CreateMVAPdfs")
    forest = factory.BookMethod(loader, "BDT", "B", "BoostType=Grad:NTrees=5")
    factory.BookMethod(loader, "Cuts", "C")
    for call in factory.TrainAllMethods, factory.TestAllMethods, factory.EvaluateAllMethods:
        call()
        yield call.__name__
    pytmva.load(forest.weight_file).probability(events[0])
    yield "probability"
    pytmva.check_calibration(fisher)
    pytmva.compression_efficiency(forest, best=fisher)
    pytmva.compare(fisher, forest)
    yield "checks"
    pytmva.fit_signal_fraction(forest, events[0]).sweighted(events[0]["other"], "other")
    yield "signal extraction"
    jobs.regression(
        ("t", "u"), "out.root", events=jobs.regression_events(24_000)
    ).EvaluateAllMethods()
    yield "regression"
    loader.AddTree(jobs.events(True, 24_000), "Other")
    factory = pytmva.Factory("job", "out.root", "Silent")
    factory.BookMethod(loader, "BDT", "B", "BoostType=Grad:NTrees=5")
    factory.TrainAllMethods()
    factory.EvaluateAllMethods()
    yield "multiclass"


def print_steps_that_wake_other_threads():
    import scipy.linalg  # noqa: F401  (it has a BLAS of its own)

    def with_a_control():
        yield from steps_of_a_user()
        np.ones((300, 300)) @ np.ones((300, 300))
        yield "the user's own product"

    threadpool_limits(2, "blas")
    pytmva.set_threads(1)
    before = others_at_rest()
    for name in with_a_control():
        if before != (before := others_at_rest()):
            print(name)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_with_one_thread_nothing_that_users_call_wakes_those_of_blas():
    script = f"import {__name__} as module; module.print_steps_that_wake_other_threads()"
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    woken = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert woken.splitlines() == ["the user's own product"]
