"""Scoring with every method through every interface, each at the shape that suits it least."""

import json
import shutil
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
import numba
import numpy as np
import uproot
from click.testing import CliRunner
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.utils import check_array
from threadpoolctl import threadpool_limits

import pytmva
from benchmarks import _scoring_peers as peers
from benchmarks.common import Row, median_seconds, run_root, speedup, toy
from pytmva import weights
from pytmva.cli import main
from pytmva.sklearn import Classifier, Regressor
from pytmva.tmva.xml.base import NotExactError
from pytmva.tmva.xml.writing import write_xml


class Case(NamedTuple):
    method: str
    options: str
    peers: Callable[..., peers.Peers]
    task: str = "Classification"
    widest: int = 200
    """Lower where training would take most of the time."""


TREES = "BoostType=Grad:NTrees=200:MaxDepth=3"
NETWORK = "HiddenLayers=20:NeuronType=tanh:NCycles=5:VarTransform=None"
CHAINS = "NChains=1:ChainLength=20:BurnIn=10:NNetworks=10:LeapfrogSteps=2"
CASES = {
    "BDT": Case("BDT", TREES, peers.boosted_trees),
    "BDT of depth 6": Case("BDT", "BoostType=Grad:NTrees=100:MaxDepth=6", peers.boosted_trees),
    "BDT, multiclass": Case("BDT", TREES, peers.boosted_trees, "Multiclass"),
    "BDT, regression": Case("BDT", TREES, peers.boosted_trees, "Regression"),
    "AdaBoostR2": Case("BDT", "BoostType=AdaBoostR2:NTrees=50", peers.medians, "Regression"),
    "BDT in folds": Case("BDT", TREES, peers.folds),
    "DT": Case("DT", "", peers.one_tree),
    "RandomForest": Case("RandomForest", "NTrees=30", peers.random_forest),
    "RuleFit": Case("RuleFit", "nTrees=20", peers.rules),
    "Fisher": Case("Fisher", "", peers.linear),
    "Fisher with G,D": Case("Fisher", "VarTransform=G,D", peers.onnx),
    "Fisher, boosted": Case("Fisher", "Boost_Num=20", peers.votes),
    "Fisher in categories": Case("Category", "", peers.categories),
    "LD, regression": Case("LD", "", peers.linear, "Regression"),
    "HMatrix": Case("HMatrix", "VarTransform=None", peers.quadratic),
    "Likelihood": Case("Likelihood", "VarTransform=None", peers.histograms),
    "Cuts": Case("Cuts", "", peers.box, widest=10),
    "FDA": Case("FDA", "", peers.formula, widest=40),
    "MLP": Case("MLP", NETWORK, peers.network),
    "MLP, multiclass": Case("MLP", NETWORK, peers.network, "Multiclass"),
    "MLP, regression": Case("MLP", NETWORK, peers.network, "Regression"),
    "BNN": Case("BNN", f"HiddenLayers=10:VarTransform=None:{CHAINS}", peers.onnx),
    "SVM": Case("SVM", "C=1:Gamma=0.05:VarTransform=None", peers.support_vectors),
    "KNN": Case("KNN", "nkNN=20:ScaleFrac=0.8:VarTransform=None", peers.nearest),
    "PDERS": Case("PDERS", "NEventsMin=15:NEventsMax=25:VarTransform=None", peers.nearest),
    "PDEFoam": Case("PDEFoam", "nActiveCells=100:Kernel=None", peers.one_tree, "Regression"),
    "KDE": Case("KDE", "Bandwidth=0.5", peers.kernel_densities),
    "Mixture": Case("Mixture", "NComponents=2:NStarts=1:VarTransform=None", peers.mixtures),
}
TRAINING_EVENTS = 2000
MOST_VALUES = 4_000_000
"""Of a large array. It has fewer where ours or the fastest peer would take over `LONGEST`."""
LONGEST = 0.015
HUGE, LONGEST_HUGE = 5_000_000, 40
"""The events of one more array of 2 variables, unless the peer would take more seconds."""

# Both Readers run this. It times the calls alone, and gives each the values in its own container.
EVENT_LOOP = """
import json, sys, time
from array import array

def seconds(call, *arguments):
    call(*arguments)
    times = []
    for _ in range(3):
        began = time.perf_counter()
        for _ in range(100):
            call(*arguments)
        times.append((time.perf_counter() - began) / 100)
    return sorted(times)[1]

def timed(file, task, event, aux):
    reader, buffers = Reader("Silent"), [array("f", [value]) for value in [*event, 1]]
    for index in range(len(event)):
        reader.AddVariable(f"x{index}", buffers[index])
    if "folds" in file:
        reader.AddSpectator("event", buffers[-1])
    reader.BookMVA("tag", file)
    if task != "Classification":
        return {"buffers": seconds(getattr(reader, f"Evaluate{task}"), "tag")}
    return {
        "buffers": seconds(reader.EvaluateMVA, "tag", *aux),
        "values": seconds(reader.EvaluateMVA, as_values(event), "tag", *aux),
    }
"""
TMVA = """
import ROOT
Reader, as_values = ROOT.TMVA.Reader, ROOT.std.vector("float")
{}
print(json.dumps({{job[0]: timed(*job) for job in json.load(open("jobs.json"))}}))
"""


class Timing(NamedTuple):
    """In seconds for each event."""

    shape: str
    ours: float
    peer_name: str
    peer: float


@numba.njit
def users_loop(model, rows, spectators):
    total = 0.0
    for row in rows:
        total += model.evaluate_all(row, spectators)[0]
    return total


def seconds(calls: Collection[Callable[..., object]], *arguments: object) -> list[float]:
    """Return each call's time. A run has as many calls as fill two milliseconds."""

    def run(call: Callable[..., object], count: int) -> None:
        for _ in range(count):
            call(*arguments)

    once = [partial(run, call, 1) for call in calls]
    median_seconds(*once, repeats=1)  # to warm up
    counts = [int(2e-3 / first) + 1 for first in median_seconds(*once, repeats=1)]
    runs = [partial(run, call, count) for call, count in zip(calls, counts, strict=True)]
    return list(np.divide(median_seconds(*runs, repeats=5), counts))


def sample(task: str, width: int) -> tuple[np.ndarray, np.ndarray]:
    x, y = toy(TRAINING_EVENTS, max(width, 3))
    x = (x[:, :width] - np.median(x[:, :width], axis=0)) / x[:, :width].std(axis=0)
    targets = {"Multiclass": np.where(y, 0, 1 + (x[:, 1] > 0)), "Regression": y + np.tanh(x[:, 0])}
    return np.ascontiguousarray(x, np.float32), targets.get(task, y)


def like(x: np.ndarray, count: int) -> np.ndarray:
    """Return events that never repeat, so that no processor learns their branches."""
    rng = np.random.default_rng(0)
    return x[rng.integers(len(x), size=count)] + rng.random((count, x.shape[1]), np.float32) / 2


def columns_of(x: np.ndarray) -> dict[str, np.ndarray]:
    return {f"x{j}": column for j, column in enumerate(x.T)}


def trained(title: str, x: np.ndarray, y: np.ndarray) -> pytmva.Model:
    case, loader = CASES[title], pytmva.DataLoader()
    loader.SetInputVariables(names := list(columns_of(x)))
    classes = {"Signal": y == 1, "Background": y == 0}
    if case.task == "Multiclass":
        classes["Other"] = y == 2
    elif case.task == "Regression":
        loader.AddTarget("y")
        classes = {"Regression": np.isfinite(y)}
    for name, own in classes.items():
        extra = {"event": np.flatnonzero(own), "y": y[own]}
        loader.AddTree(columns_of(x[own]) | extra, name, treetype="Training")
    options = f"Silent:!ModelPersistence:AnalysisType={case.task}"
    if case.peers is peers.folds:
        loader.AddSpectator("event")
        job = pytmva.CrossValidation("job", loader, f"{options}:NumFolds=4:SplitExpr=[event]%4")
        booked = job.BookMethod(case.method, "score", case.options)
        job.Evaluate()
    else:
        job = pytmva.Factory("job", options)
        booked = job.BookMethod(loader, case.method, "score", case.options)
        for number, cut in enumerate(["x0>0", "x0<=0"] if case.method == "Category" else []):
            booked.AddMethod(cut, ":".join(names), "Fisher", f"Fisher{number}", "")
        job.TrainAllMethods()
    return msgspec.structs.replace(booked.model, calibration=None)


def beside(shape: str, ours: Callable, rivals: peers.Peers, given: object, count: int) -> Timing:
    own, *theirs = seconds([ours, *rivals.values()], given)
    peer, name = min(zip(theirs, rivals, strict=True))
    return Timing(shape, own / count, name, peer / count)


def batches(title: str, model: pytmva.Model, x: np.ndarray, y: np.ndarray) -> Iterator[tuple]:
    """Yield each interface's name with a timing, for several shapes."""
    case, numbers = CASES[title], np.arange(HUGE)
    model = model.at_efficiency(0.7) if case.method == "Cuts" else model
    rivals, some = case.peers(model, x, y), like(x, 500)
    predict = model.predict
    if model.spectators:
        predict = lambda x: model.predict(x, spectators=(numbers[: len(x)],))  # noqa: E731
    yield "`predict` on one event", beside("", predict, rivals, some[:1], 1)
    yield "`predict` on 500 events", (small := beside("", predict, rivals, some, len(some)))

    count = int(max(500, min(MOST_VALUES / x.shape[1], LONGEST / min(small.ours, small.peer))))
    many, arrays = like(x, count), "`predict` on large arrays"
    times = dict(zip(rivals, seconds(rivals.values(), many[: count // 8]), strict=True))
    rivals = {name: call for name, call in rivals.items() if times[name] < 2 * min(times.values())}
    count = int(max(500, min(count, LONGEST * count / 8 / min(times.values()))))
    many = many[:count]
    yield arrays, (large := beside("float32", predict, rivals, many, count))
    others = {"float64": np.float64(many), "integers": np.int32(3 * many)}
    for shape, events in (others | {"Fortran order": np.asfortranarray(many)}).items():
        yield "`predict` on other types and orders", beside(shape, predict, rivals, events, count)
    name, peer = large.peer_name, rivals[large.peer_name]
    yield from on_files(model, name, peer, many[: 200_000 // x.shape[1]])
    if not model.switch and case.method != "Cuts":
        yield "scikit-learn", in_sklearn(case, name, peer, x, y, many)

    if x.shape[1] == 2 and large.peer * HUGE < LONGEST_HUGE:
        calls = map(partial, (predict, peer), [like(x, HUGE)] * 2)
        own, theirs = median_seconds(*calls, repeats=3 if large.peer * HUGE < 1 else 1)
        yield "`predict` on 5M events", Timing("", own / HUGE, large.peer_name, theirs / HUGE)

    pytmva.set_threads(2)
    yield arrays, beside("2 threads", predict, {name: peers.on_threads(peer)}, many, count)
    pytmva.set_threads(1)


def on_files(model: pytmva.Model, name: str, peer: Callable, x: np.ndarray) -> Iterator[tuple]:
    with uproot.recreate("events.root", compression=uproot.ZLIB(1)) as file:
        columns = columns_of(x) | {"event": np.arange(len(x))}
        file.mktree("Events", {key: column.dtype for key, column in columns.items()})
        file["Events"].extend(columns)
    weights.save(model, "model.npz")
    names = list(columns_of(x))

    def read(tree: str) -> object:
        with uproot.open(tree) as opened:
            found = opened.arrays(
                [*names, *(each.label for each in model.spectators)], library="np"
            )
        return peer(np.column_stack([found[name] for name in names]))

    def read_and_write(tree: str) -> None:
        scores = np.ravel(read(tree))[: len(x) * model.predictor.n_outputs].reshape(len(x), -1)
        columns = columns_of(scores)
        with uproot.recreate("theirs.root") as file:
            file.mktree("Events", dict.fromkeys(columns, scores.dtype)).extend(columns)

    def command(tree: str) -> None:
        arguments = ["apply", "-w", "model.npz", "-o", "out", "--overwrite", "--threads=1", tree]
        CliRunner().invoke(main, arguments, catch_exceptions=False)

    tree, name = "events.root:Events", f"uproot and {name}"
    yield "`predict` on a tree", beside("", model.predict, {name: read}, tree, len(x))
    yield "`pytmva apply`", beside("", command, {name: read_and_write}, tree, len(x))
    shutil.rmtree("out")


def in_sklearn(case: Case, name: str, peer: Callable, *samples: np.ndarray) -> Timing:
    """The peer checks its input too, as any estimator must."""
    x, y, events = samples
    options = dict(item.split("=") for item in case.options.split(":") if item)
    estimator = (Regressor if case.task == "Regression" else Classifier)(case.method, **options)
    call = getattr(estimator.fit(x, y), "predict_proba", estimator.predict)
    rivals = {name: lambda x: peer(check_array(x))}
    if case.task == "Classification" and case.peers in (peers.linear, peers.formula):
        # A line of numpy gives no probabilities, which for so cheap a score are most of the work.
        rivals = {"scikit-learn": LinearDiscriminantAnalysis().fit(x, y).predict_proba}
    return beside("", call, rivals, events, len(events))


def single_events(file: str, model: pytmva.Model, x: np.ndarray) -> tuple[dict[str, float], list]:
    """Return our times, and what TMVA is to time if it can read the model."""
    job = [f"{file}.npz", model.task, x[0].tolist(), [0.7] * (model.method == "Cuts")]
    weights.save(model, job[0])
    exec(EVENT_LOOP, names := {"Reader": pytmva.Reader, "as_values": np.float32})  # noqa: S102
    ours = {f"Reader with {way}": time for way, time in names["timed"](*job).items()}
    packed = (model.at_efficiency(0.7) if job[-1] else model).for_numba()
    (loop,) = seconds([users_loop], packed, x[:100], np.ones(len(model.spectators)))
    ours["in numba"] = loop / 100
    with suppress(NotExactError):
        write_xml(model, f"{file}.xml")
        return ours, [[f"{file}.xml", *job[1:]]]
    return ours, []


def timings(titles: list[str]) -> dict[tuple[str, str], list[Timing]]:
    found, events, jobs = defaultdict(list), [], []
    for title in titles:
        for width in 2, CASES[title].widest:
            x, y = sample(CASES[title].task, width)
            model, file, shape = trained(title, x, y), f"{title} {width}", f"{width} variables"
            for interface, timing in batches(title, model, x, y):
                own = ", ".join(filter(None, [shape, timing.shape]))
                found[title, interface].append(timing._replace(shape=own))
            ours, job = single_events(file, model, x)
            events.append((title, file, ours, found[title, "`predict` on one event"][-1]))
            jobs += job
    Path("jobs.json").write_text(json.dumps(jobs))
    tmva = run_root(TMVA.format(EVENT_LOOP))
    for title, file, ours, on_one in events:  # where TMVA lacks a method, the batch's peer serves
        for interface, own in ours.items():
            timing = on_one._replace(ours=own)
            if theirs := tmva.get(f"{file}.xml"):
                peer = theirs["values" if interface.endswith("values") else "buffers"]
                timing = timing._replace(peer_name="TMVA", peer=peer)
            found[title, interface].append(timing)
    return found


def rows() -> Iterator[Row]:
    pytmva.set_threads(1)
    pytmva.gConfig().SetSilent(True)
    try:
        with threadpool_limits(1):
            found = timings(list(CASES))
    finally:
        pytmva.gConfig().SetSilent(False)
    for title, interface in sorted(found, key=lambda key: list(CASES).index(key[0])):
        shape, ours, name, peer = min(found[title, interface], key=lambda t: t.peer / t.ours)
        yield speedup(f"{title}, {interface}: {shape}", 1e6 * ours, name, 1e6 * peer, 1, "µs/event")
