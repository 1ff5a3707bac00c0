"""For each kind of model, what others would score a like one with.

A peer is made from our model and its training events, and takes an array of events.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import catboost
import lightgbm
import numpy as np
import xgboost
from sklearn import discriminant_analysis, ensemble, mixture, neighbors, tree

import pytmva
from benchmarks.common import one_thread_session
from benchmarks.networks import onnx_session

Peers = dict[str, Callable[[np.ndarray], object]]

_HELPER = ThreadPoolExecutor(1)


def on_threads(peer: Callable[[np.ndarray], object]) -> Callable[[np.ndarray], object]:
    """Give half of the events to a second thread, which serves every peer alike."""

    def score(x: np.ndarray) -> object:
        other = _HELPER.submit(peer, x[len(x) // 2 :])
        return peer(x[: len(x) // 2]), other.result()

    return score


def network(model: pytmva.Model, *_: np.ndarray) -> Peers:
    """The bare layers, without the check for NaN and the doubles of an exported model."""
    session = onnx_session(model.predictor)
    name = session.get_inputs()[0].name
    return {"ONNX Runtime": lambda x: session.run(None, {name: np.ascontiguousarray(x, "f4")})}


def onnx(model: pytmva.Model, *_: np.ndarray) -> Peers:
    session = one_thread_session(pytmva.to_onnx(model))
    return {
        "ONNX Runtime": lambda x: session.run(None, {"variables": np.ascontiguousarray(x, "f4")})
    }


def boosted_trees(model: pytmva.Model, x: np.ndarray, y: np.ndarray) -> Peers:
    trees = model.predictor.trees
    shape = {
        "n_estimators": len(trees) // model.predictor.n_outputs,
        "max_depth": int(trees.depths.max()),
        "learning_rate": 0.1,
    }
    kind = "Regressor" if model.targets else "Classifier"
    x, y = x[::4], y[::4]  # few events and bins, to be quick: these only favour the peers
    xgb = getattr(xgboost, f"XGB{kind}")(**shape, n_jobs=1, max_bin=8).fit(x, y)
    light = (
        getattr(lightgbm, f"LGBM{kind}")(**shape, verbose=-1, n_jobs=1, max_bin=8)
        .fit(x, y)
        .booster_
    )
    cat = getattr(catboost, f"CatBoost{kind}")(**shape, max_bin=8, allow_writing_files=False)
    cat.fit(x, y, verbose=0)
    return {
        "XGBoost": xgb.get_booster().inplace_predict,
        "LightGBM": partial(light.predict, num_threads=1),
        "CatBoost": partial(cat.predict, prediction_type="RawFormulaVal", thread_count=1),
    }


def one_tree(model: pytmva.Model, x: np.ndarray, y: np.ndarray) -> Peers:
    leaves = len(model.predictor.trees.cut) // 2 + 1
    return {"scikit-learn": tree.DecisionTreeRegressor(max_leaf_nodes=leaves).fit(x, y).predict}


def random_forest(model: pytmva.Model, x: np.ndarray, y: np.ndarray) -> Peers:
    trees = model.predictor.trees
    peer = ensemble.ExtraTreesRegressor(
        len(trees),
        max_leaf_nodes=len(trees.cut) // len(trees) // 2 + 1,
        max_features="sqrt",
        random_state=0,
    )
    return {"scikit-learn": peer.fit(x, y).predict} | onnx(model)


def linear(model: pytmva.Model, *_: np.ndarray) -> Peers:
    """In double precision, like ours: a large offset would cost single precision its digits."""
    slopes, offset = model.predictor.coefficients[0], model.predictor.offsets[0]
    return {"numpy": lambda x: x @ slopes + offset}


def medians(model: pytmva.Model, x: np.ndarray, y: np.ndarray) -> Peers:
    base = tree.ExtraTreeRegressor(max_depth=int(model.predictor.trees.depths.max()))
    peer = ensemble.AdaBoostRegressor(base, n_estimators=len(model.predictor.trees), random_state=0)
    return {"scikit-learn": peer.set_params(learning_rate=0.01).fit(x[::4], y[::4]).predict}


def quadratic(_: pytmva.Model, x: np.ndarray, y: np.ndarray) -> Peers:
    peer = discriminant_analysis.QuadraticDiscriminantAnalysis().fit(np.float64(x), y)
    forms = [(own.mean(axis=0, dtype="f8"), np.linalg.inv(np.cov(own.T))) for own in (x[y], x[~y])]

    def score(x: np.ndarray) -> np.ndarray:
        s, b = (np.einsum("ij,ij->i", (d := x - mean) @ inverse, d) for mean, inverse in forms)
        return (b - s) / (b + s)

    return {"scikit-learn": peer.decision_function, "numpy": score}


def histograms(_: pytmva.Model, x: np.ndarray, y: np.ndarray) -> Peers:
    tables = [[np.histogram(column, 50) for column in own.T] for own in (x[y], x[~y])]

    def score(x: np.ndarray) -> np.ndarray:
        products = np.ones((2, len(x)))
        for product, own in zip(products, tables, strict=True):
            for column, (heights, edges) in zip(x.T, own, strict=True):
                product *= np.interp(column, edges[1:], heights / heights.mean() + 0.1)
        return products[0] / products.sum(axis=0)

    return {"numpy": score}


def box(model: pytmva.Model, *_: np.ndarray) -> Peers:
    lower, upper = np.float32(model.boxes.lower[0]), np.float32(model.boxes.upper[0])

    def by_column(x: np.ndarray) -> np.ndarray:
        passed = np.ones(len(x), bool)
        for column, low, high in zip(x.T, lower, upper, strict=True):
            passed &= (column > low) & (column <= high)
        return np.float64(passed)

    return {
        "numpy": lambda x: np.float64(((x > lower) & (x <= upper)).all(axis=1)),
        "numpy by column": by_column,
    }


def formula(model: pytmva.Model, *_: np.ndarray) -> Peers:
    """Term by term, as a formula is written."""
    first, *others = model.predictor.parameters[0]
    return {"numpy": lambda x: sum((a * term for a, term in zip(others, x.T, strict=True)), first)}


def rules(model: pytmva.Model, *_: np.ndarray) -> Peers:
    fit = model.predictor

    def score(x: np.ndarray) -> np.ndarray:
        columns, total = np.ascontiguousarray(x.T), x.clip(*fit.ranges.T) @ fit.slopes
        for coefficient, start, stop in zip(
            fit.coefficients, fit.starts, fit.starts[1:], strict=False
        ):
            holds = np.ones(len(x), bool)
            for j, (low, high) in zip(
                fit.variables[start:stop], fit.intervals[start:stop], strict=True
            ):
                holds &= (columns[j] >= low) & (columns[j] <= high)
            total += coefficient * holds
        return total

    return {"numpy": score}


def support_vectors(model: pytmva.Model, *_: np.ndarray) -> Peers:
    vectors, coefficients = model.predictor.vectors, np.float32(model.predictor.coefficients).T
    gamma, norms = model.predictor.kernel.scales[0], (vectors**2).sum(axis=1)

    def score(x: np.ndarray) -> np.ndarray:
        scores = []
        for some in np.array_split(np.float32(x), len(x) // 256 + 1):
            squares = (some**2).sum(axis=1)[:, None] + norms - 2 * some @ vectors.T
            scores.append(np.exp(-gamma * squares.clip(0, 80 / gamma)) @ coefficients)
        return np.concatenate(scores)

    return {"numpy": score}


def nearest(model: pytmva.Model, x: np.ndarray, y: np.ndarray) -> Peers:
    peer = neighbors.KNeighborsRegressor(20)
    return {"scikit-learn": peer.fit(x, y).predict}


def kernel_densities(_: pytmva.Model, x: np.ndarray, y: np.ndarray) -> Peers:
    peers = [neighbors.KernelDensity(rtol=1e-3).fit(x[y == k]) for k in np.unique(y)]
    return {"scikit-learn": lambda x: [peer.score_samples(x) for peer in peers]}


def mixtures(model: pytmva.Model, x: np.ndarray, y: np.ndarray) -> Peers:
    count = len(model.predictor.signal.shares)
    peer = partial(mixture.GaussianMixture, count, max_iter=1, tol=1e9, reg_covar=0.1)
    peers = [peer().fit(np.float64(x[y == k])) for k in np.unique(y)]
    return {"scikit-learn": lambda x: [peer.score_samples(x) for peer in peers]}


def votes(model: pytmva.Model, *_: np.ndarray) -> Peers:
    parts, (shares, cuts, _) = model.predictor.parts, model.predictor.ballots.T
    slopes = np.array([part.predictor.coefficients[0] for part in parts]).T
    return {"numpy": lambda x: np.sign(x @ slopes - cuts) @ shares}


def categories(model: pytmva.Model, *_: np.ndarray) -> Peers:
    first, second = (part.predictor.coefficients[0] for part in model.predictor.parts)
    return {"numpy": lambda x: np.where(x[:, 0] > 0, x @ first + 1, x @ second + 1)}


def folds(model: pytmva.Model, x: np.ndarray, y: np.ndarray) -> Peers:
    parts = model.predictor.parts
    one = pytmva.Model("BDT", "BDT", model.variables, parts[0].predictor)

    def each_fold(peer: Callable[[np.ndarray], object], x: np.ndarray) -> object:
        numbers, scores = np.arange(len(x)) % len(parts), np.empty(len(x))
        for fold in range(min(len(parts), len(x))):
            rows = np.flatnonzero(numbers == fold)
            scores[rows] = peer(x[rows])
        return scores

    return {name: partial(each_fold, peer) for name, peer in boosted_trees(one, x, y).items()}
