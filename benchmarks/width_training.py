"""Training every method on shapes that nothing was tuned on, beside its fastest peer.

Through scikit-learn, the work is `fit`, and `predict_proba` for as many other events. Through the
Factory it is the whole job: to load, train, calibrate, save, score both samples and evaluate. A
library then fits, is pickled, scores both samples and has their ROC areas taken; since it draws
nothing, the Factory writes no report beside it. BNN and Category have parts of their own.
"""

import pickle
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Perceptron
from sklearn.metrics import roc_auc_score
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KernelDensity, KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits
from torch import nn
from xgboost import XGBClassifier

import pytmva
from benchmarks.common import Row, array_loader, median_seconds, run_root, speedup, toy
from pytmva.sklearn import Classifier
from pytmva.tmva.option_strings import split_options

QUALITY = 0.002  # how much lower our ROC area may be
JUDGED = 10_000  # the events that it is measured on
INFORMATIVE = 8
# Beside TMVA, there is a problem for each seed, with this many test events.
MODEL_SEEDS, TESTED = range(11, 20), 2000

TMVA_JOB = """
import json, sys, time
import numpy as np
import ROOT

ROOT.gROOT.SetBatch()
ROOT.TMVA.Tools.Instance()
kind, options, *paths = sys.argv[1:]
results = {}
for path in paths:
    arrays = dict(np.load(path))
    loader, reader = ROOT.TMVA.DataLoader("theirs"), ROOT.TMVA.Reader("Silent")
    buffer = arrays["x0"][0].copy()
    for index in range(len(buffer)):
        loader.AddVariable(f"x{index}")
        reader.AddVariable(f"x{index}", buffer[index:])
    for part, role in enumerate([ROOT.TMVA.Types.kTraining, ROOT.TMVA.Types.kTesting]):
        for x, y, w in zip(*(arrays[f"{name}{part}"].tolist() for name in "xyw")):
            loader.AddEvent("Signal" if y else "Background", role, x, w)
    loader.PrepareTrainingAndTestTree(ROOT.TCut(""), "SplitMode=Block")
    factory = ROOT.TMVA.Factory("job", "Silent:!DrawProgressBar:AnalysisType=Classification")
    factory.BookMethod(loader, kind, kind, options)
    began = time.perf_counter()
    try:
        factory.TrainAllMethods()
    except ROOT.std.runtime_error:  # its cuts and foams stop on some ordinary samples
        continue
    factory.TestAllMethods()
    factory.EvaluateAllMethods()
    seconds = time.perf_counter() - began
    # TMVA's own ROC area depends on the order of tied scores.
    reader.BookMVA(kind, f"theirs/weights/job_{kind}.weights.xml")
    results[path] = seconds, [reader.EvaluateMVA(kind, 0.5) for buffer[:] in arrays["x1"]]
print(json.dumps(results))
"""


class Shape(NamedTuple):
    events: int
    variables: int
    awkward: bool = False
    threads: int = 1

    def __str__(self) -> str:
        return (
            f"{self.events:,} x {self.variables}{' with weights and integers' * self.awkward}"
            f"{', 2 threads' * (self.threads > 1)}"
        )

    def sample(
        self, seed: int, events: int | None = None, model_seed: int = MODEL_SEEDS[0]
    ) -> tuple[np.ndarray, ...]:
        """Return variables, is-signal and weights. Beyond the first few, variables say little."""
        events, random = events or self.events, np.random.default_rng(seed)
        x, y = toy(events, min(self.variables, INFORMATIVE), model_seed=model_seed, seed=seed)
        weak = random.standard_normal((events, self.variables - x.shape[1]), np.float32)
        x, weights = np.hstack([x, weak + np.float32(0.05) * y[:, None]]), np.ones(events)
        if self.awkward:
            x[:, 1::3], weights = np.round(2 * x[:, 1::3]), random.lognormal(0, 0.7, events)
        return x, y, weights.astype(np.float32)


class DensityRatio(ClassifierMixin, BaseEstimator):
    """A classifier from one of scikit-learn's densities for each class."""

    def __init__(self, density: Any) -> None:
        self.density = density

    def fit(self, x: np.ndarray, y: np.ndarray) -> "DensityRatio":
        self.densities_ = [clone(self.density).fit(x[rows]) for rows in (~y, y)]
        return self

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        logs = np.column_stack([density.score_samples(x) for density in self.densities_])
        return np.exp(logs - np.logaddexp(*logs.T)[:, None])


class TorchNetwork(ClassifierMixin, BaseEstimator):
    """What scikit-learn's network does, in PyTorch: 32 tanh nodes, and 30 epochs of Adam."""

    def fit(self, x: np.ndarray, y: np.ndarray) -> "TorchNetwork":
        torch.set_num_threads(1)
        torch.manual_seed(0)
        self.network_ = nn.Sequential(nn.Linear(x.shape[1], 32), nn.Tanh(), nn.Linear(32, 1))
        values, targets = torch.from_numpy(x), torch.from_numpy(y.astype(np.float32))[:, None]
        optimiser = torch.optim.Adam(self.network_.parameters(), fused=True)
        for _ in range(30):
            for batch in torch.randperm(len(x)).split(128):
                optimiser.zero_grad()
                logits = self.network_(values[batch])
                nn.functional.binary_cross_entropy_with_logits(logits, targets[batch]).backward()
                optimiser.step()
        return self

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            signal = self.network_(torch.from_numpy(x)).sigmoid().numpy()
        return np.hstack([1 - signal, signal])


class Case(NamedTuple):
    """A booking, and peers with the same settings. With no peers, TMVA is the peer."""

    method: str
    options: str
    shapes: list[Shape]
    peers: Callable[[Shape], dict[str, Any]] | None = None


def _boosters(shape: Shape) -> dict[str, Any]:
    common = {"n_estimators": 100, "max_depth": 3, "learning_rate": 0.1, "n_jobs": shape.threads}
    return {
        "XGBoost": XGBClassifier(**common),
        "LightGBM": LGBMClassifier(**common, num_leaves=8, verbose=-1),
    }


def _networks(_: Shape) -> dict[str, Any]:
    scikit = MLPClassifier((32,), "tanh", batch_size=128, max_iter=30, random_state=0)
    peers = {"scikit-learn": scikit, "PyTorch": TorchNetwork()}
    return {name: make_pipeline(StandardScaler(), peer) for name, peer in peers.items()}


def _scikit(*steps: Any) -> Callable[[Shape], dict[str, Any]]:
    return lambda _: {"scikit-learn": make_pipeline(*steps) if len(steps) > 1 else steps[0]}


def _calibrated(peer: Any) -> Any:
    """For those that give no probability by themselves."""
    return CalibratedClassifierCV(peer, cv=3, ensemble=False)


TINY, WIDE, LONG = Shape(500, 2), Shape(2000, 200), Shape(30_000, 2)
AWKWARD, HUGE = Shape(500, 8, awkward=True), Shape(5_000_000, 2, threads=2)
LDA = _scikit(LinearDiscriminantAnalysis(solver="lsqr"))
CASES = [
    Case(
        "BDT",
        "BoostType=Grad:NTrees=100:MaxDepth=3:Shrinkage=0.1",
        [TINY, WIDE, HUGE._replace(awkward=True)],
        _boosters,
    ),
    Case(
        "RandomForest",
        "NTrees=100:MinNodeSize=1",
        [AWKWARD],
        _scikit(RandomForestClassifier(min_samples_leaf=4, random_state=0)),
    ),
    Case(
        "DT",
        "MinNodeSize=2",
        [WIDE],
        _scikit(DecisionTreeClassifier(min_samples_leaf=0.02, random_state=0)),
    ),
    Case("Fisher", "", [TINY, HUGE], LDA),
    Case("LD", "", [Shape(20_000, 200)], LDA),
    Case(
        "Perceptron",
        "NCycles=10",
        [WIDE],
        _scikit(StandardScaler(), _calibrated(Perceptron(max_iter=10, tol=None))),
    ),
    Case(
        "KNN",
        "nkNN=20:VarTransform=None",
        [WIDE, LONG],
        _scikit(RobustScaler(quantile_range=(10, 90)), KNeighborsClassifier(20)),
    ),
    Case(
        "KDE",
        "Bandwidth=0.5:VarTransform=None",
        [Shape(2000, 2)],
        _scikit(StandardScaler(), DensityRatio(KernelDensity(bandwidth=0.5, rtol=1e-3))),
    ),
    Case(
        "Mixture",
        "NComponents=3:NStarts=1:VarTransform=None",
        [WIDE],
        _scikit(StandardScaler(), DensityRatio(GaussianMixture(3, random_state=0))),
    ),
    Case(
        "SVM",
        "C=1:Gamma=0.01:VarTransform=N",
        [WIDE],
        _scikit(MinMaxScaler((-1, 1)), _calibrated(SVC(gamma=0.01))),
    ),
    Case("MLP", "HiddenLayers=32:NCycles=30:VarTransform=N", [WIDE], _networks),
    Case(
        "DL",
        "Layout=TANH|32,LINEAR:VarTransform=N:TrainingStrategy=BatchSize=128,MaxEpochs=30",
        [WIDE],
        _networks,
    ),
    Case("TMlpANN", "NCycles=50:HiddenLayers=N+1:LearningMethod=BFGS", [TINY]),
    Case("CFMlpANN", "NCycles=50:HiddenLayers=N+1,N", [TINY]),
    Case("HMatrix", "", [WIDE]),
    Case("Likelihood", "", [AWKWARD]),
    Case("Cuts", "FitMethod=GA", [TINY]),
    Case(
        "FDA", "Formula=(0)+(1)*x0+(2)*x1:ParRanges=(-9,9);(-9,9);(-9,9):FitMethod=MINUIT", [TINY]
    ),
    Case("PDERS", "NEventsMin=30:NEventsMax=60", [TINY]),
    Case("PDEFoam", "", [TINY]),
    Case("RuleFit", "", [TINY]),
]


def _fitted(estimator: Any, x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Any:
    return estimator.fit(x, y, **({"sample_weight": weights} if (weights != 1).any() else {}))


def _estimator_job(estimator: Any, training: tuple, test: tuple) -> None:
    _fitted(estimator, *training).predict_proba(test[0])


def _library_job(peer: Any, training: tuple, test: tuple) -> None:
    Path("peer.pickle").write_bytes(pickle.dumps(_fitted(peer, *training)))
    for x, y, weights in training, test:
        roc_auc_score(y, peer.predict_proba(x)[:, 1], sample_weight=weights)


def _factory_job(case: Case, training: tuple, test: tuple, options: str) -> Any:
    factory = pytmva.Factory("job", f"Silent:{options}")
    booked = factory.BookMethod(array_loader(training, test), case.method, "Ours", case.options)
    factory.TrainAllMethods()
    factory.TestAllMethods()
    factory.EvaluateAllMethods()
    return booked


def _row(work: str, ours: tuple[float, float], name: str, theirs: tuple[float, float]) -> Row:
    """Each side has its seconds and its ROC area."""
    row = speedup(work, ours[0], name, theirs[0], 1)
    if theirs[1] is None:
        return row
    return row._replace(
        ours=f"{row.ours}, ROC {ours[1]:.4f}",
        peer=f"{row.peer}, ROC {theirs[1]:.4f}",
        met=row.met and ours[1] >= theirs[1] - QUALITY,
    )


def against_libraries(case: Case, shape: Shape) -> Iterator[Row]:
    training, test = shape.sample(0), shape.sample(1)
    x, y, weights = shape.sample(2, JUDGED)
    peers, repeats = case.peers(shape), 3 if shape.events < 1_000_000 else 1
    wrapper, booked = Classifier(case.method, **dict(split_options(case.options))), []
    few = shape.sample(3, 300)
    _factory_job(case, few, few, "!Report")  # to load the kernels
    _estimator_job(wrapper, few, few)
    for way, ours, job, scores in [
        (
            "`Classifier`",
            partial(_estimator_job, wrapper, training, test),
            _estimator_job,
            lambda: wrapper.predict_proba(x)[:, 1],
        ),
        (
            "Factory",
            lambda: booked.append(_factory_job(case, training, test, "!Report")),
            _library_job,
            lambda: booked[-1].model.predict(x),
        ),
    ]:
        jobs = (partial(job, peer, training, test) for peer in peers.values())
        seconds, *times = median_seconds(ours, *jobs, repeats=repeats)
        name, peer = list(peers.items())[np.argmin(times)]
        area, theirs = (
            roc_auc_score(y, each, sample_weight=weights)
            for each in (scores(), peer.predict_proba(x)[:, 1])
        )
        work = f"{case.method}, {way}, {shape}"
        yield _row(work, (seconds, area), name, (min(times), theirs))


def against_tmva(case: Case, shape: Shape) -> Iterator[Row]:
    """Take the median time and the mean ROC area, which on one small sample is mostly luck."""
    problems = {
        f"events{seed}.npz": (shape.sample(0, None, seed), shape.sample(1, TESTED, seed))
        for seed in MODEL_SEEDS
    }
    for path, samples in problems.items():
        names = "x0", "y0", "w0", "x1", "y1", "w1"
        np.savez(path, **dict(zip(names, chain(*samples), strict=True)))
    results = []
    for path, (seconds, scores) in run_root(TMVA_JOB, case.method, case.options, *problems).items():
        began, (_, y, weights) = time.perf_counter(), problems[path][1]
        booked = _factory_job(case, *problems[path], "Defaults=TMVA")
        ours = time.perf_counter() - began, booked.GetROCIntegral()
        results.append([ours, (seconds, roc_auc_score(y, scores, sample_weight=weights))])
    times, areas = np.median(results, axis=0)[:, 0], np.mean(results, axis=0)[:, 1]
    theirs = times[1], None if case.method == "Cuts" else areas[1]  # cuts give no score
    work = f"{case.method}, Factory with its report, {shape}"
    yield _row(work, (times[0], areas[0]), "TMVA", theirs)


def rows() -> Iterator[Row]:
    for case in CASES:
        for shape in case.shapes:
            pytmva.set_threads(shape.threads)
            with threadpool_limits(shape.threads), warnings.catch_warnings(action="ignore"):
                yield from (against_libraries if case.peers else against_tmva)(case, shape)
