"""Growth to ten times the events, and every method on 5,000,000, on two threads.

Growth is that of a default booking's whole job: to load, train, calibrate, save, score both samples
and evaluate. On 5,000,000 events the work is `fit`, and `predict_proba` for some others, with
settings that let a peer finish. BDT and Fisher have such rows in `width_training`. Category only
joins other methods, and TMlpANN, CFMlpANN and DNN are bookings of the MLP and DL.
"""

import math
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Perceptron
from sklearn.metrics import roc_auc_score
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import CategoricalNB
from sklearn.neighbors import KernelDensity, KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, RobustScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import pytmva
from benchmarks.common import Row, array_loader, peak_memory, speedup, toy
from benchmarks.width_training import QUALITY, DensityRatio
from pytmva.methods.registry import METHODS
from pytmva.sklearn import Classifier
from pytmva.tmva.option_strings import split_options

THREADS, USUAL, VARIABLES, HUGE = 2, 10_000, 4, 5_000_000
PATIENCE = 120  # seconds, where no peer finishes
SORTING = 10 * math.log(10 * USUAL) / math.log(USUAL)
# More events are scored, each against more: nkNN grows as the root of the sample, and in four
# variables so do the events or cells that a kernel of the best width reaches.
NEEDED = dict.fromkeys(("KDE", "KNN", "PDEFoam", "PDERS"), 10**1.5)
MEMORY = 11  # ten, and room for the rounding of a few megabytes to pages
COVERED = "Category", "CFMlpANN", "DNN", "TMlpANN"


class Case(NamedTuple):
    method: str
    options: str
    peer: tuple[Any, ...] = ()
    """The steps of a scikit-learn pipeline with the same settings."""
    scored: int = 100_000
    same_score: bool = True
    """If not, the peer only does the same work, and the ROC areas may differ."""


NETWORK = StandardScaler(), MLPClassifier((32,), "tanh", batch_size=512, max_iter=1, random_state=0)
CASES = [
    Case("DT", "MinNodeSize=0.1%", (DecisionTreeClassifier(min_samples_leaf=1e-3),)),
    Case(
        "RandomForest",
        "NTrees=2:MinNodeSize=0.1%",
        (RandomForestClassifier(2, min_samples_leaf=1e-3, n_jobs=THREADS, random_state=0),),
    ),
    Case("LD", "", (LinearDiscriminantAnalysis(solver="lsqr"),)),
    Case("HMatrix", "VarTransform=None", (QuadraticDiscriminantAnalysis(),), same_score=False),
    Case("Likelihood", "", (KBinsDiscretizer(100, encode="ordinal"), CategoricalNB())),
    Case("Perceptron", "NCycles=5", (StandardScaler(), Perceptron(max_iter=5, tol=None))),
    Case(
        "KNN",
        "nkNN=20:VarTransform=None",
        (RobustScaler(quantile_range=(10, 90)), KNeighborsClassifier(20, n_jobs=THREADS)),
    ),
    Case(
        "KDE",
        "Bandwidth=0.1:MergeWithin=0.5:VarTransform=None",
        (StandardScaler(), DensityRatio(KernelDensity(bandwidth=0.1, rtol=1e-3))),
        scored=300,
    ),
    Case(
        "Mixture",
        "NComponents=3:NStarts=1:VarTransform=None",
        (StandardScaler(), DensityRatio(GaussianMixture(3, random_state=0))),
    ),
    Case("MLP", "HiddenLayers=32:NCycles=1:BatchSize=512:VarTransform=N", NETWORK),
    Case(
        "DL",
        "Layout=TANH|32,LINEAR:VarTransform=N:TrainingStrategy=BatchSize=512,MaxEpochs=1",
        NETWORK,
    ),
    Case("BNN", "HiddenLayers=16:NChains=2"),
    Case("Cuts", ""),
    Case("FDA", ""),
    Case("PDEFoam", ""),
    Case("PDERS", ""),
    Case("RuleFit", "nTrees=3"),
    Case("SVM", "NLandmarks=100:C=1"),
]


def _cost(call: Callable[[], object]) -> tuple[float, int]:
    """Return the seconds, and the bytes at the peak."""
    began = time.perf_counter()
    size = peak_memory(call)
    return time.perf_counter() - began, size


def _job(method: str, options: str, samples: list[tuple]) -> None:
    factory = pytmva.Factory("job", "Silent:!Report")
    factory.BookMethod(array_loader(*samples), method, method, options)
    factory.TrainAllMethods()
    factory.TestAllMethods()
    factory.EvaluateAllMethods()


def tenfold(method: str) -> Row:
    few, usual, large = (
        [toy(events, VARIABLES, model_seed=5, seed=seed) for seed in (0, 1)]
        for events in (300, USUAL, 10 * USUAL)
    )
    _job(method, "ChainLength=30" * (method == "BNN"), few)  # to load the kernels
    costs = [_cost(partial(_job, method, "", samples)) for samples in (usual, large)]
    (slower, larger), needed = np.divide(*costs[::-1]), NEEDED.get(method, SORTING)
    return Row(
        f"{method} with no options, from {USUAL:,} to {10 * USUAL:,} x {VARIABLES}",
        " to ".join(f"{seconds:.3g} s, {size / 1e6:.0f} MB" for seconds, size in costs),
        "",
        f"time {slower:.1f}x, memory {larger:.1f}x",
        f"at most {needed:.3g}x, {MEMORY}x",
        slower <= needed and larger <= MEMORY,
    )


def _measured(estimator: Any, training: tuple, test: tuple) -> tuple[float, float, str]:
    """Return the seconds, the ROC area, and a cell of the table."""
    scores = []

    def work() -> None:
        estimator.fit(*training)
        if hasattr(estimator, "predict_proba"):
            scores.append(estimator.predict_proba(test[0])[:, 1])
        else:
            scores.append(estimator.decision_function(test[0]))

    seconds, size = _cost(work)
    area = roc_auc_score(test[1], scores[0])
    return seconds, area, f"{seconds:.3g} s, {size / 1e6:.0f} MB, ROC {area:.4f}"


def huge(case: Case, training: tuple) -> Row:
    test = toy(case.scored, 2, model_seed=5, seed=1)
    ours = Classifier(case.method, **dict(split_options(case.options)))
    options = f"`{case.options}`".replace("|", r"\|") if case.options else "no options"
    work = f"{case.method} with {options}, {len(training[1]):,} x 2"
    if not case.peer:
        seconds, _, cell = _measured(ours, training, test)
        return Row(work, cell, "", "", f"{PATIENCE} s", seconds <= PATIENCE)
    ours.fit(*test).predict_proba(test[0])  # to load the kernels
    seconds, area, cell = _measured(ours, training, test)
    their_seconds, their_area, their_cell = _measured(make_pipeline(*case.peer), training, test)
    row = speedup(work, seconds, "", their_seconds, 1)
    met = row.met and (area >= their_area - QUALITY or not case.same_score)
    return row._replace(ours=cell, peer=f"scikit-learn {their_cell}", met=met)


def rows() -> Iterator[Row]:
    pytmva.set_threads(THREADS)
    with threadpool_limits(THREADS), warnings.catch_warnings(action="ignore"):
        yield from (tenfold(method) for method in METHODS if method not in COVERED)
        training = toy(HUGE, 2, model_seed=5, seed=0)
        yield from (huge(case, training) for case in CASES)
