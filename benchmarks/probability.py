"""How close `model.probability` is to the true D(x), and what the calibration costs."""

import time
from collections.abc import Iterator

import numpy as np

import pytmva
from benchmarks.common import Row, array_loader, toy, toy_with_truth, train

_EVENTS = 200_000
_PORTED = "NTrees=800:MaxDepth=3:BoostType=Grad:Shrinkage=0.1"


def rows() -> Iterator[Row]:
    pytmva.set_threads(1)
    yield from _distances()
    yield from _costs()
    pytmva.set_threads(None)


def _distances() -> Iterator[Row]:
    training = toy(_EVENTS, 4)
    x, y, truth = toy_with_truth(_EVENTS, 4, seed=1)

    def distance(found: np.ndarray) -> float:
        return float(np.sqrt(np.mean(np.square(found - truth))))

    peers = {"BDT": f"XGBoost {distance(_xgboost(*training, x)):.4f}", "MLP": ""}
    for kind, most in ("BDT", 0.048), ("MLP", 0.035):
        method = train(array_loader(training, (x, y)), kind)
        rms = distance(method.model.probability(x))
        work = f"{kind} probability, RMS distance from the true D (4 variables, 200k events)"
        yield Row(
            work, f"{rms:.4f}", peers[kind], f"{rms - most:+.4f}", f"under {most}", rms < most
        )
        p = pytmva.check_calibration(method).p_value
        work = f"{kind} probability against the signal fraction in its bins"
        yield Row(work, f"p = {p:.2f}", "", "", "p over 0.01", p > 0.01)


def _xgboost(x: np.ndarray, y: np.ndarray, test: np.ndarray) -> np.ndarray:
    from xgboost import XGBClassifier

    peer = XGBClassifier(
        n_estimators=2000, learning_rate=0.05, subsample=0.6, early_stopping_rounds=50, n_jobs=1
    )
    part = len(x) // 10
    peer.fit(x[part:], y[part:], eval_set=[(x[:part], y[:part])], verbose=False)
    return peer.predict_proba(test)[:, 1]


def _costs() -> Iterator[Row]:
    train(array_loader(toy(2000)), "BDT", _PORTED).model.require_calibration()  # compile
    for events in 20_000, 200_000:
        method = train(array_loader(toy(events)), "BDT", _PORTED)
        began = time.perf_counter()
        method.model.require_calibration()
        added, training = time.perf_counter() - began, method.GetTrainTime()
        yield Row(
            f"Calibrate a BDT of 800 trees as it is saved, {events // 1000}k events",
            f"{added:.3g} s",
            f"its training {training:.3g} s",
            f"+{added / training:.0%}",
            "under +10%",
            added < training / 10,
        )
