"""Each of these trainings would run for hours, unless Ctrl-C stops it on every thread."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

import pytmva
from pytmva import CrossValidation, Factory
from pytmva._stopping import stop_if_asked
from pytmva._threads import parallel_map
from pytmva.methods.bayesian import trajectory
from pytmva.methods.cuts import search
from pytmva.methods.networks import optimisers
from tests import jobs
from tests.farm.forking import signal_that_ends
from tests.training import fit, gaussians

pytestmark = pytest.mark.filterwarnings("ignore::pytmva.PytmvaWarning")

ENDLESS_FOREST = "BoostType=Grad:NTrees=1e12:EarlyStopping:Patience=1e12"
BRIEF_CHAIN = "BatchSize=0:NChains=2:NNetworks=2:ChainLength=24"


def interrupt(work):
    """Press Ctrl-C once the work has used some CPU time, and wait until every thread has ended."""

    def press(at):
        while time.process_time() < at:
            time.sleep(0.01)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    user = threading.Thread(target=press, args=[time.process_time() + 0.3])
    user.start()
    with pytest.raises(KeyboardInterrupt):
        work()
    user.join()
    pytmva._threads._pool().shutdown()
    assert threading.active_count() == 1


@pytest.mark.parametrize(
    ("kind", "brief", "endless"),
    [
        ("BDT", "BoostType=Grad:NTrees=2:EarlyStopping", ENDLESS_FOREST),
        ("MLP", "NCycles=1", "NCycles=1e7"),
        ("MLP", "BFGS:NCycles=1", "BFGS:NCycles=1e7:HiddenLayers=100,100"),
        ("Perceptron", "NCycles=1", "NCycles=1e7"),
        ("RuleFit", "nTrees=2:GDNSteps=9", "nTrees=2:GDNSteps=1e15:GDErrScale=1e30"),
        # One trajectory alone is endless.
        (
            "BNN",
            f"{BRIEF_CHAIN}:LeapfrogSteps=1",
            f"{BRIEF_CHAIN}:LeapfrogSteps=1e4:HiddenLayers=300,300",
        ),
    ],
)
def test_a_training_stops(kind, brief, endless):
    pytmva.set_threads(2)
    fit(kind, brief, *gaussians(200))  # so that it is not the compiler that is interrupted
    x, y = gaussians(20_000)
    assert not signal_that_ends(partial(interrupt, partial(fit, kind, endless, x, y)))


def loader():
    return jobs.loader_of(jobs.events(True), jobs.events(False), ["x", "y"])


def test_folds_on_threads_stop():
    def evaluate(options):
        job = CrossValidation("job", loader(), "Silent:!Report:NumFolds=2:NumWorkerProcs=2")
        job.BookMethod("BDT", "BDT", options)
        job.Evaluate()

    evaluate("BoostType=Grad:NTrees=2:EarlyStopping")
    assert not signal_that_ends(partial(interrupt, partial(evaluate, ENDLESS_FOREST)))


def test_trials_on_threads_stop():
    def search(options):
        with ThreadPoolExecutor(2) as pool:
            pytmva.tune(loader(), "BDT", {"MaxDepth": [2]}, options, folds=2, executor=pool)

    search("BoostType=Grad:NTrees=2:EarlyStopping")
    assert not signal_that_ends(partial(interrupt, partial(search, ENDLESS_FOREST)))


def test_ctrl_c_is_no_failure_of_one_method_and_keeps_what_was_saved():
    factory, data = Factory("job", "Silent"), loader()
    factory.BookMethod(data, "BDT", "before", "BoostType=Grad:NTrees=2:EarlyStopping")
    factory.TrainAllMethods()
    factory.BookMethod(data, "BDT", "endless", ENDLESS_FOREST)
    after = factory.BookMethod(data, "LD", "after")
    assert not signal_that_ends(partial(interrupt, factory.TrainAllMethods))
    assert {pytmva.load(path).title for path in after.weight_file.parent.iterdir()} == {"before"}


def test_helpers_of_helpers_stop():
    def spin(_):
        while True:
            stop_if_asked()

    pytmva.set_threads(4)
    nested = partial(parallel_map, lambda _: parallel_map(spin, range(2)), range(2))
    assert not signal_that_ends(partial(interrupt, nested))


@pytest.mark.parametrize(
    ("module", "kind", "options"),
    [
        (optimisers, "MLP", "BFGS:NCycles=5:HiddenLayers=3"),
        (trajectory, "BNN", f"{BRIEF_CHAIN}:LeapfrogSteps=5:HiddenLayers=3"),
        (search, "Cuts", ""),
    ],
)
def test_cutting_long_kernels_into_short_calls_leaves_the_model(module, kind, options, monkeypatch):
    x, y = gaussians(400)
    whole = fit(kind, options, x, y)[0].predict(x)
    monkeypatch.setattr(module, "_WORK_PER_CALL", 2000)
    assert fit(kind, options, x, y)[0].predict(x) == pytest.approx(whole, abs=1e-4)
