"""The SVM against libsvm (scikit-learn's SVC), on one thread."""

import time
import tracemalloc
from collections.abc import Iterator
from typing import Any

from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

import pytmva
from benchmarks.common import (
    Row,
    against_baselines,
    array_loader,
    at_least,
    median_seconds,
    setup_loader,
    speedup,
    toy,
    train,
)


def rows() -> Iterator[Row]:
    pytmva.set_threads(1)
    booked = train(setup_loader("higgs7"), "SVM")
    yield at_least("SVM with no options on `higgs7`", booked.GetROCIntegral(), "TMVA 0.6650", 0.758)
    yield from against_baselines(["SVM"])

    higgs, tutorial = _transformed(booked), _transformed(train(setup_loader("tutorial"), "SVM"))
    yield from _against_libsvm("`tutorial`", *tutorial, cost=1, gamma=0.25)
    yield from _against_libsvm("`higgs7`", *higgs, cost=1, gamma=0.15)
    yield from _against_libsvm("`higgs7`", *higgs, cost=10, gamma=0.15)
    x, y = toy(15_000)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    training, test = (x[:10_000], y[:10_000]), (x[10_000:], y[10_000:])
    yield from _against_libsvm("10k x 28 events", training, test, cost=1, gamma=0.03)
    yield from _large()


def _transformed(booked: Any) -> list[tuple]:
    """Return the training and test events as the SVM sees them, without their weights."""
    samples = booked.trained.dataset.data.training, booked.trained.dataset.test
    return [(booked.model.transforms.apply(s.values), s.classes == 0) for s in samples]


def _against_libsvm(
    name: str, training: tuple, test: tuple, cost: float, gamma: float
) -> Iterator[Row]:
    """Both stop at the same precision, as libsvm's tolerance is twice Tol."""
    loader, options = array_loader(training), f"C={cost}:Gamma={gamma}:Tol=0.0005"
    peer, model = SVC(C=cost, gamma=gamma, cache_size=1000), train(loader, "SVM", options).model
    name = f"{name}, C={cost}"
    ours, theirs = median_seconds(
        lambda: train(loader, "SVM", options), lambda: peer.fit(*training)
    )
    yield speedup(f"Train on {name}", ours, "libsvm", theirs, 2)
    x, y = (part[:2500] for part in test)
    ours, theirs = median_seconds(lambda: model.predict(x), lambda: peer.decision_function(x))
    yield speedup(f"Score {name}", ours / len(x) * 1e6, "libsvm", theirs / len(x) * 1e6, 10, "µs")
    ours, theirs = (roc_auc_score(y, s) for s in (model.predict(x), peer.decision_function(x)))
    yield at_least(f"ROC area on {name}", ours, f"libsvm {theirs:.4f}", theirs - 0.002)


def _large() -> Iterator[Row]:
    """The approximation on all events must beat the exact solution on as many as that takes."""
    (x, y), test = toy(500_000, 7), toy(50_000, 7, seed=1)
    exact = train(array_loader((x[:30_000], y[:30_000]), test), "SVM").GetROCIntegral()
    tracemalloc.start()
    began, booked = time.perf_counter(), train(array_loader((x, y), test), "SVM")
    seconds, peak = time.perf_counter() - began, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    work = "500k x 7 events with no options"
    yield at_least(
        f"ROC area on {work}", booked.GetROCIntegral(), f"exact on 30k {exact:.4f}", exact
    )
    yield Row(f"Train on {work}", f"{seconds:.3g} s", "", "", "120 s", seconds < 120)
    yield Row("Its peak of arrays", f"{peak / 2**20:.0f} MiB", "", "", "1024 MiB", peak < 2**30)
