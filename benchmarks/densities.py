"""KDE, Mixture, KNN and PDERS: separation beside TMVA, speed beside scipy and scikit-learn."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import gaussian_kde
from sklearn.neighbors import KernelDensity, KNeighborsClassifier
from threadpoolctl import threadpool_limits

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

AREAS_WITHOUT_OPTIONS = {"KNN": 0.752, "KDE": 0.745, "Mixture": 0.735}
SIZES = (10_000, 100_000)


def rows() -> Iterator[Row]:
    yield from _separation()
    pytmva.set_threads(1)
    with threadpool_limits(1):
        for events in SIZES:
            for variables in 1, 3, 7:
                yield _kde_speed(events, variables)
        for events in SIZES:
            for variables in 3, 7, 28:
                yield _knn_speed(events, variables)
    pytmva.set_threads(None)


def _separation() -> Iterator[Row]:
    for kind, least in AREAS_WITHOUT_OPTIONS.items():
        area = train(setup_loader("higgs7"), kind).GetROCIntegral()
        yield at_least(f"{kind} with no options on `higgs7`", area, "", least)
    yield from against_baselines(["KNN", "PDERS", "PDERSD", "PDERSPCA"])


def _whitened(events: int, queries: int, variables: int):
    """With a unit covariance, all three libraries can be given the same kernel."""
    values, is_signal = toy(events + queries, variables)
    root = np.linalg.cholesky(np.atleast_2d(np.cov(values[:events].T)))
    values = values @ np.linalg.inv(root).T
    return values[:events], is_signal[:events], values[events:]


def _kde_speed(events: int, variables: int) -> Row:
    values, _, points = _whitened(events, 1000 if events < 100_000 else 300, variables)
    scipy = gaussian_kde(values.T)
    ours = pytmva.KDE(scipy.factor, tolerance=1e-3).fit(values)
    sklearn = KernelDensity(bandwidth=scipy.factor, rtol=1e-3).fit(values)
    error = abs(np.expm1(ours.log_density(points) - scipy.logpdf(points.T))).max()
    own, *others = median_seconds(
        lambda: ours.density(points), lambda: scipy(points.T), lambda: sklearn.score_samples(points)
    )
    best, name = min(zip(others, ("scipy", "scikit-learn"), strict=True))
    work = f"KDE of {events} events in {variables}-D, error {error:.0e}"
    row = speedup(work, own * 1e6 / len(points), name, best * 1e6 / len(points), 10, "µs")
    return row._replace(met=row.met and error <= 1e-3)


def _knn_speed(events: int, variables: int) -> Row:
    values, is_signal, points = _whitened(events, 2000, variables)
    values, points = values.astype(np.float32), points.astype(np.float32)
    model = train(array_loader((values, is_signal)), "KNN", "nkNN=20:ScaleFrac=0:!UseWeight").model
    sklearn = KNeighborsClassifier(20).fit(values, is_signal)
    same = np.isclose(model.predict(points), sklearn.predict_proba(points)[:, 1]).mean() > 0.995
    own, other = median_seconds(
        lambda: model.predict(points), lambda: sklearn.predict_proba(points)
    )
    work = f"KNN, 20 of {events} events in {variables}-D"
    row = speedup(work, own * 1e6 / len(points), "scikit-learn", other * 1e6 / len(points), 2, "µs")
    return row._replace(met=row.met and same)
