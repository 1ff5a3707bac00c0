"""Boosted trees for regression and for several classes, through the Factory from arrays."""

from collections.abc import Iterator
from typing import NamedTuple

import lightgbm
import numpy as np
import xgboost
from sklearn.metrics import log_loss, mean_absolute_error, mean_squared_error

import pytmva
from benchmarks.common import Row, median_seconds, speedup, toy, train
from tests.methods.trees import tutorials

MORE_TREES = 1, 1.05, 1.1, 1.15, 1.2  # we take the first that reaches the peer's test loss
TEST_EVENTS = 30_000
# The peers have no Huber's loss whose core follows the residuals, so it meets their quickest.
OBJECTIVES = {
    "LeastSquares": ("reg:squarederror", "l2", mean_squared_error),
    "Huber": ("reg:squarederror", "l2", mean_absolute_error),
    "AbsoluteDeviation": ("reg:absoluteerror", "l1", mean_absolute_error),
}


class Case(NamedTuple):
    goal: str | int
    """A regression loss, or a number of classes."""
    events: int
    variables: int
    trees: int
    depth: int


CASES = [
    Case("LeastSquares", 2000, 10, 400, 3),
    Case("LeastSquares", 20_000, 28, 200, 4),
    Case("LeastSquares", 400_000, 16, 30, 6),
    Case("Huber", 2000, 10, 400, 3),
    Case("Huber", 50_000, 28, 80, 5),
    Case("AbsoluteDeviation", 30_000, 16, 80, 4),
    Case(4, 2000, 10, 150, 3),
    Case(5, 20_000, 28, 40, 4),
    Case(3, 200_000, 16, 20, 6),
]


def sample(case: Case, events: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The target, or each class's log-odds, is a random network of the toy's variables."""
    x = toy(events, case.variables, seed=seed)[0]
    model, noise = np.random.default_rng(7), np.random.default_rng(seed)
    first = model.normal(size=(case.variables, 12)) * (model.random((case.variables, 12)) < 0.3)
    hidden = np.tanh(np.arcsinh(x) @ np.float32(first))
    if isinstance(case.goal, str):
        return x, np.float32(hidden @ model.normal(size=12) + noise.standard_t(5, len(x)))
    scores = hidden @ model.normal(size=(12, case.goal))
    scores -= scores.mean(axis=0)
    return x, (0.7 * scores + noise.gumbel(size=scores.shape)).argmax(axis=1)


def loader_of(x: np.ndarray, truth: np.ndarray) -> pytmva.DataLoader:
    loader, names = pytmva.DataLoader(), [f"x{index}" for index in range(x.shape[1])]
    loader.SetInputVariables(names)
    if truth.dtype.kind == "f":
        loader.AddTarget("y")
        loader.AddRegressionTree(dict(zip(names, x.T, strict=True), y=truth), treetype="Training")
    else:
        for number in range(truth.max() + 1):
            columns = dict(zip(names, x[truth == number].T, strict=True))
            loader.AddTree(columns, f"class{number}", treetype="Training")
    loader.PrepareTrainingAndTestTree("", "NormMode=None")
    return loader


def compare(case: Case, threads: int) -> Row:
    (x, truth), (test, test_truth) = sample(case, case.events, 0), sample(case, TEST_EVENTS, 1)
    options = f"BoostType=Grad:MaxDepth={case.depth}:Shrinkage=0.1"
    common = {"n_estimators": case.trees, "max_depth": case.depth, "learning_rate": 0.1}
    xgb = common | {"n_jobs": threads, "tree_method": "hist"}
    lgb = common | {"n_jobs": threads, "num_leaves": 2**case.depth, "verbose": -1}
    if isinstance(case.goal, str):
        xgb["objective"], lgb["objective"], loss = OBJECTIVES[case.goal]
        peers = xgboost.XGBRegressor(**xgb), lightgbm.LGBMRegressor(**lgb)
        goal, predict = case.goal, "predict"
        options += f":RegressionLossFunctionBDTG={case.goal}"
    else:
        peers = xgboost.XGBClassifier(**xgb), lightgbm.LGBMClassifier(**lgb)
        goal, predict, loss = f"{case.goal} classes", "predict_proba", log_loss
        options += ":SkipNormalization"
    pytmva.set_threads(threads)
    times = median_seconds(*(lambda peer=peer: peer.fit(x, truth) for peer in peers))
    fastest = int(np.argmin(times))
    theirs = loss(test_truth, getattr(peers[fastest], predict)(test))

    def fitted(trees: int) -> pytmva.Model:
        return train(loader_of(x, truth), "BDT", f"{options}:NTrees={trees}").model

    for factor in MORE_TREES:
        trees = round(factor * case.trees)
        if (ours := loss(test_truth, fitted(trees).predict(test))) <= theirs:
            break
    (our_time,) = median_seconds(lambda: fitted(trees))
    work = (
        f"{goal}, {case.events // 1000}k x {case.variables}, {case.trees} trees of depth "
        f"{case.depth}, {threads} thread{'s' * (threads > 1)}"
    )
    row = speedup(work, our_time, ("XGBoost", "LightGBM")[fastest], times[fastest], 2)
    return row._replace(
        ours=f"{row.ours}, loss {ours:.4f} at {trees} trees",
        peer=f"{row.peer}, loss {theirs:.4f}",
        met=row.met and ours <= theirs,
    )


def rows() -> Iterator[Row]:
    yield from (compare(case, threads) for case in CASES for threads in (1, 2))
    for work, ours, theirs in tutorials.compared():
        ratio = f"{ours / theirs:.2f}x"
        yield Row(work, f"{ours:.4f}", f"TMVA {theirs:.4f}", ratio, "at most 1x", ours <= theirs)
