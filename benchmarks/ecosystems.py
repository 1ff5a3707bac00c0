"""Other ecosystems: ONNX, XGBoost and scikit-learn."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import xgboost
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import r2_score, roc_auc_score
from threadpoolctl import threadpool_limits

import pytmva
from benchmarks.common import (
    Row,
    array_loader,
    at_least,
    median_seconds,
    one_thread_session,
    speedup,
    toy,
    train,
)
from pytmva import weights
from pytmva.sklearn import Classifier, Regressor

TREES, DEPTH = 200, 4
OURS = {
    "BoostType": "Grad",
    "NTrees": TREES,
    "MaxDepth": DEPTH,
    "Shrinkage": 0.1,
    "L2Regularisation": 1,
}
XGBOOST = {"n_estimators": TREES, "max_depth": DEPTH, "learning_rate": 0.1, "n_jobs": 1}
SKLEARN = {
    "max_iter": TREES,
    "max_depth": DEPTH,
    "learning_rate": 0.1,
    "l2_regularization": 1,
    "early_stopping": False,
}


def rows() -> Iterator[Row]:
    pytmva.set_threads(1)
    with threadpool_limits(1):
        yield from _onnx()
        yield from _imported()
        yield from _classifiers()
        yield from _defaults()
        yield from _regressors()


def _agreement(work: str, ours: np.ndarray, peer: str, theirs: np.ndarray) -> Row:
    error = float(abs(ours - theirs).max())
    return Row(work, "", peer, f"largest difference {error:.1e}", "1e-5", error < 1e-5)


def _onnx() -> Iterator[Row]:
    loader, events = array_loader(toy(5000, 10, seed=1)), toy(50_000, 10, seed=2)[0]
    for method, chain in ("BDT", "G,D"), ("MLP", "N"), ("Fisher", "G"):
        model = train(loader, method, f"VarTransform={chain}").model
        session = one_thread_session(pytmva.to_onnx(model))
        (scores,) = session.run(None, {"variables": events})
        work = f"{method} with `VarTransform={chain}` as ONNX"
        yield _agreement(work, model.predict(events), "ONNX Runtime", scores[:, 0])


def _imported() -> Iterator[Row]:
    peer = xgboost.XGBClassifier(n_estimators=850, max_depth=3, learning_rate=0.1, n_jobs=1)
    peer.fit(*toy(20_000, seed=1)).save_model("forest.json")
    booster, model = peer.get_booster(), pytmva.from_xgboost("forest.json")
    events, work = toy(100_000, seed=2)[0], "Imported forest, 850 trees of depth 3"
    ours, theirs = (model.predict(events) + 1) / 2, booster.inplace_predict(events)
    yield _agreement(work, ours, "XGBoost", theirs)

    times = median_seconds(lambda: model.predict(events), lambda: booster.inplace_predict(events))
    ours, theirs = (1e6 * seconds / len(events) for seconds in times)
    yield speedup(f"{work}: a batch", ours, "XGBoost", theirs, 1, "µs/event")

    weights.save(model, "forest.npz")
    reader, some = pytmva.Reader("Silent"), events[:2000]
    reader.BookMVA("BDT", "forest.npz")
    times = median_seconds(
        lambda: [reader.EvaluateMVA(event, "BDT") for event in some],
        lambda: [booster.inplace_predict(event) for event in some[:, None]],
    )
    ours, theirs = (1e6 * seconds / len(some) for seconds in times)
    yield speedup(f"{work}: one event in the Reader", ours, "XGBoost", theirs, 1, "µs")


def _side_by_side(estimators: list, call: str, y: np.ndarray, x: np.ndarray, events: np.ndarray):
    """Ours comes first. Yield rows for fitting, and for this call on other events."""
    kind, *peers = (type(estimator).__name__ for estimator in estimators)
    estimators[0].fit(x[:5000], y[:5000]).predict(x)  # to load the kernels
    works = {
        f"`{kind}.fit`, {len(x):,} events, {TREES} trees of depth {DEPTH}": [
            partial(estimator.fit, x, y) for estimator in estimators
        ],
        f"`{kind}.{call}`, {len(events):,} events": [
            partial(getattr(estimator, call), events) for estimator in estimators
        ],
    }
    for work, calls in works.items():
        ours, *others = median_seconds(*calls)
        for peer, theirs in zip(peers, others, strict=True):
            yield speedup(work, ours, peer, theirs, 1)


def _classifiers() -> Iterator[Row]:
    (x, y), (events, truth) = toy(100_000, seed=1), toy(100_000, seed=2)
    ours = Classifier(**OURS)
    estimators = [ours, xgboost.XGBClassifier(**XGBOOST), HistGradientBoostingClassifier(**SKLEARN)]
    yield from _side_by_side(estimators, "predict_proba", y, x, events)
    area, *others = (roc_auc_score(truth, e.predict_proba(events)[:, 1]) for e in estimators)
    yield at_least("Its test ROC area", area, f"best peer {max(others):.4f}", max(others) - 0.002)

    options = ":".join(f"{name}={value}" for name, value in OURS.items())
    for work, peer, calls in [
        (
            "fit",
            "Factory",
            (lambda: ours.fit(x, y), lambda: train(array_loader((x, y)), "BDT", options)),
        ),
        (
            "predict_proba",
            "`model_.predict`",
            (lambda: ours.predict_proba(events), lambda: ours.model_.predict(events)),
        ),
    ]:
        wrapped, bare = median_seconds(*calls, repeats=5)
        yield speedup(f"What `Classifier.{work}` adds", wrapped, peer, bare, 0.8)


def _defaults() -> Iterator[Row]:
    """With no options, ours takes longer and trains until the validation loss stops falling."""
    (x, y), (events, truth) = toy(20_000, seed=1), toy(100_000, seed=2)
    estimators = [Classifier(), xgboost.XGBClassifier(n_jobs=1), HistGradientBoostingClassifier()]
    seconds, *times = median_seconds(*(partial(e.fit, x, y) for e in estimators), repeats=1)
    area, *others = (roc_auc_score(truth, e.predict_proba(events)[:, 1]) for e in estimators)
    for peer, theirs, time in zip(estimators[1:], others, times, strict=True):
        text = f"{type(peer).__name__} {theirs:.4f} in {time:.2g} s"
        row = at_least("ROC area with no options, 20,000 events", area, text, theirs - 0.002)
        yield row._replace(ours=f"{row.ours} in {seconds:.2g} s")


def _regressors() -> Iterator[Row]:
    def target(x: np.ndarray) -> np.ndarray:
        noise = np.random.default_rng(len(x)).normal(size=len(x))
        a, b, c, d = np.tanh(x[:, :4]).T
        return 2 * a * b + np.sin(3 * c) + abs(d) + noise

    x, events = toy(100_000, seed=1)[0], toy(50_000, seed=2)[0]
    estimators = [
        Regressor(**OURS, RegressionLossFunctionBDTG="LeastSquares"),
        xgboost.XGBRegressor(**XGBOOST),
        HistGradientBoostingRegressor(**SKLEARN),
    ]
    yield from _side_by_side(estimators, "predict", target(x), x, events)
    share, *others = (r2_score(target(events), e.predict(events)) for e in estimators)
    yield at_least("Its test R²", share, f"best peer {max(others):.4f}", max(others) - 0.002)
