"""Memory levels off in long jobs, and what cannot fit is refused."""

import gc
import resource
import tracemalloc
from array import array
from pathlib import Path

import numpy as np
import pytest

import pytmva
from pytmva import CrossValidation, DataLoader, Factory, PytmvaError, _memory, weights
from pytmva.data import loading
from pytmva.data.sources import combined
from tests import jobs
from tests.forests import model_of, random_forest
from tests.training import gaussians, trained

pytestmark = pytest.mark.filterwarnings("ignore::pytmva.PytmvaWarning")
MIB = 2**20


def resident():
    """Unlike tracemalloc, this sees compiled code and what that allocates."""
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def growth(work, times, measure=resident):
    for _ in range(times // 5):
        work()
    before = measure()
    for _ in range(times):
        work()
    return measure() - before


def used_reader():
    reader = pytmva.Reader()
    for j in range(4):
        reader.AddVariable(f"x{j}", array("f", [j]))
    reader.BookMVA("BDT", "model.npz")
    reader.EvaluateMVA("BDT")
    reader.EvaluateMVA([0, 1, 2, 3], "BDT")
    return reader


def test_500_readers_leave_nothing_behind():
    weights.save(model_of(random_forest(0, 200, 4)), "model.npz")
    assert growth(used_reader, 500) < 500 * Path("model.npz").stat().st_size / 4


def test_a_million_evaluations_leave_nothing_behind():
    weights.save(model_of(random_forest(0, 2, 2)), "model.npz")
    reader = used_reader()

    def evaluate():
        for _ in range(900):
            reader.EvaluateMVA("BDT")
        for _ in range(100):
            reader.EvaluateMVA([0, 1, 2, 3], "BDT")

    assert growth(evaluate, 1000) < 2 * MIB


def test_20_trainings_leave_nothing_behind():
    def train():
        loader = jobs.loader_of(jobs.events(True, 5000), jobs.events(False, 5000), ["x", "y"])
        factory = Factory("job", "Silent:!ModelPersistence")
        factory.BookMethod(loader, "BDT", "BDT", "BoostType=Grad:NTrees=3")
        factory.TrainAllMethods()
        factory.GetROCIntegral(loader, "BDT")

    def traced():
        gc.collect()
        tracemalloc.start()
        return tracemalloc.get_traced_memory()[0]

    pytmva.set_threads(2)
    try:
        assert growth(train, 20, traced) < 20 * 5000  # a byte for each training event
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "files",
    [
        {"condor/slot1/memory.max": MIB, "condor/memory.max": 2 * MIB},
        {"condor/slot1/memory.max": "max", "condor/memory.max": MIB, "other/memory.max": 1},
        {"memory/condor/slot1/memory.limit_in_bytes": MIB, "memory/memory.limit_in_bytes": 2**63},
    ],
)
def test_the_limit_is_that_of_the_batch_slot(files, batch_slot):
    batch_slot(files)
    assert _memory.memory_limit.__wrapped__() == MIB


@pytest.fixture
def small_slot(monkeypatch):
    for module in _memory, loading:
        monkeypatch.setattr(module, "memory_limit", lambda: MIB)


def test_too_many_events_are_refused_at_once_and_the_way_out_works(small_slot, monkeypatch):
    monkeypatch.setattr(combined, "MAX_CHUNK_ENTRIES", 1000)
    loader = DataLoader()
    loader.AddVariable("x")
    loader.AddSignalTree({"x": np.arange(300_000)})
    with pytest.raises(PytmvaError, match=r"300,000 events would need .* 'Entry\$ % 10 == 0'"):
        loader.dataset()
    loader.SetCut("Entry$ % 2 == 0")
    with pytest.raises(PytmvaError, match=r"8\d,\d+ events would need"):
        loader.dataset()
    loader.SetCut("Entry$ % 10 == 0")
    assert loader.dataset().counts[0].selected == 30_000


@pytest.mark.parametrize(
    ("kind", "options", "way_out"),
    [
        ("BDT", "NTrees=1e5", "NTrees"),
        ("BDT", "BoostType=Grad:NTrees=500:MaxDepth=20:MinNodeSize=0.01", "MaxDepth"),
        ("RandomForest", "NTrees=1e15", "NTrees"),
        ("KNN", "nkNN=5:Boost_Num=1000:Boost_Type=Bagging", "Boost_Num"),
        ("MLP", "HiddenLayers=300,300", "fewer nodes"),
        ("MLP", "HiddenLayers=50,50:BFGS:ResetStep=100", "ResetStep"),
        ("DL", "Layout=RELU|200,BNORM,LINEAR:TrainingStrategy=BatchSize=1000", "BatchSize"),
        ("BNN", "ChainLength=1e5", "ChainLength"),
        ("SVM", "C=1:Gamma=1:MaxExactEvents=100:NLandmarks=1000", "NLandmarks"),
        ("Mixture", "NComponents=256:NStarts=100", "NComponents"),
        ("RuleFit", "nTrees=60", "nTrees"),
    ],
)
def test_a_training_that_cannot_fit_is_refused(kind, options, way_out, small_slot):
    with pytest.raises(PytmvaError, match=rf"would need at least .* GiB of memory.*{way_out}"):
        trained(kind, options, *gaussians(4000))


def test_too_many_folds_or_members_are_refused(small_slot):
    loader = jobs.loader_of(jobs.events(True), jobs.events(False), ["x", "y"])
    job = CrossValidation("job", loader, "Silent:NumFolds=500")
    job.BookMethod("LD", "LD")
    with pytest.raises(PytmvaError, match=r"would need .* NumFolds"):
        job.Evaluate()
    factory = Factory("job", "Silent:!ModelPersistence")
    method = factory.BookMethod(loader, "KNN", "KNN", "nkNN=5")
    factory.TrainAllMethods()
    with pytest.raises(PytmvaError, match=r"would need .* fewer members"):
        pytmva.bootstrap(method, 100)
