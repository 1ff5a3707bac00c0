"""Fitting a Gaussian mixture to weighted events by expectation and maximisation."""

import math
from collections.abc import Callable
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Array, Float32s, Float64s
from pytmva._jit import kernel
from pytmva._threads import parallel_map, slices
from pytmva.methods.densities.clusters import Clustering
from pytmva.methods.densities.components import Prior
from pytmva.numerics.search_tree import coordinate
from pytmva.numerics.statistics import add_wide, effective_count, moments
from pytmva.predictors.mixture_density import MixtureDensity

MAX_COMPONENTS = 256

_MOST_STEPS = 200
_NEGLIGIBLE = 1e-10  # of an event's largest share
_SETTLED = 1e-3  # a change in sums, to which a typical event adds 1
_BORDERLINE = 64  # events
_VALUES_PER_PIECE = 2**15
_WIDE = 64  # variables, from which nearly every event belongs to one component alone
_TASKS = 32  # each of which holds a matrix for every component

_Claims = Callable[[Float32s], Float64s]
"""From events to the logarithms of the components' claims on them, with a row for each."""


class _Sums(NamedTuple):
    """The log likelihood, and each component's sums of weight, of x, and of x xᵀ."""

    likelihood: float
    totals: Float64s
    firsts: Float64s
    seconds: Float64s


def fit_mixture(
    values: Array,
    weights: Array,
    start: int | MixtureDensity,
    seed: int,
    least_gain: float = 1e-3,
    *,
    sharp: bool = False,
    centred: bool = False,
) -> MixtureDensity:
    """Start from a mixture or a number of components, and stop when a step adds `least_gain`.

    The gain is in the mean log density. A component that is left without weight is dropped.
    With `sharp`, one that has enough events may be far narrower than the sample. A `centred`
    start, from k-means, seldom leaves a cluster unresolved, but leads away from narrow peaks.
    """
    random, values = np.random.default_rng(seed), np.require(values, np.float32, ("C", "W"))
    weights = weights.astype(np.float64) * (effective_count(weights) / weights.sum(dtype=float))
    sizes, width = abs(weights), values.shape[1]
    points, origin, units = np.empty_like(values), np.zeros(width), np.zeros(width)
    _standardise(values, sizes / sizes.sum(), values[sizes.argmax()], origin, units, points)
    count = len(start.shares) if isinstance(start, MixtureDensity) else start
    size = 8 * width if width > _WIDE else max(128, 2 * width, _VALUES_PER_PIECE // (count * width))
    pieces = slices(len(points), size)
    tasks = [pieces[first::_TASKS] for first in range(min(_TASKS, len(pieces)))]

    def summed(claims: _Claims, events: Float32s) -> _Sums:
        def of_task(task: list[slice]) -> _Sums:
            return reduce(_added, (_sums(claims(events[r]), points[r], weights[r]) for r in task))

        return reduce(_added, parallel_map(of_task, tasks))

    def restored(shares: Float64s, means: Array, covariances: Float64s) -> MixtureDensity:
        covariances *= np.outer(units, units)
        return MixtureDensity(width, shares, means * units + origin, covariances)

    # In many variables, single events lie too far apart to stand for clusters.
    sums, is_signed = None, (weights < 0).any()
    if not isinstance(start, MixtureDensity) and (centred or width > _WIDE):
        distances = Clustering(points, sizes).k_means(count, random)
        sums = summed(_nearest, distances.T)
    if sums and not is_signed:
        overall = sums.seconds.sum(axis=0) / sizes.sum()
    else:
        overall = moments(points, sizes).covariance
    prior = Prior.of(overall, count, math.inf if is_signed else sizes.sum(), sharp)
    if sums:
        mixture = restored(*prior.maximised(*sums[1:]))
        if width > _WIDE and not sharp and _keeps_clusters(mixture, values, distances):
            return mixture
    elif isinstance(start, MixtureDensity):
        mixture = start
    else:
        means = Clustering(points, sizes).seeds(count, random)
        shares = np.full(len(means), 1 / len(means))
        mixture = restored(shares, means, np.array([prior.typical] * len(means)))
    before = -math.inf
    for _ in range(_MOST_STEPS):
        earlier, sums = sums, summed(mixture.log_terms, values)
        # Unchanged sums would only give the same mixture again. A sharp one hardly shows in them.
        if not sharp and earlier and _are_alike(earlier, sums):
            break
        mixture = restored(*prior.maximised(*sums[1:]))
        if sums.likelihood - before < least_gain * weights.sum():
            break
        before = sums.likelihood
    return mixture


def averaged(mixtures: list[MixtureDensity]) -> MixtureDensity:
    if len(mixtures) == 1:  # which keeps its factors
        return mixtures[0]
    return MixtureDensity(
        mixtures[0].n_inputs,
        np.concatenate([mixture.shares for mixture in mixtures]) / len(mixtures),
        np.concatenate([mixture.means for mixture in mixtures]),
        np.concatenate([mixture.covariances for mixture in mixtures]),
    )


@kernel
def _standardise(
    values: Float32s,
    shares: Float64s,
    heaviest: Float32s,
    origin: Float64s,
    units: Float64s,
    points: Float32s,
) -> None:
    """Measured from the `heaviest` event, a constant has exactly its value and no variance."""
    for i in range(len(values)):
        for j in range(len(origin)):
            step = np.float64(values[i, j]) - heaviest[j]
            origin[j] += shares[i] * step
            units[j] += shares[i] * step * step
    for j in range(len(origin)):
        variance = units[j] - origin[j] * origin[j]
        origin[j], units[j] = heaviest[j] + origin[j], math.sqrt(variance) if variance > 0 else 1
    for i in range(len(values)):
        for j in range(len(origin)):
            points[i, j] = coordinate((values[i, j] - origin[j]) / units[j])


def _nearest(distances: Float32s) -> Float64s:
    return np.where(distances.min(axis=1) == distances.T, 0, -np.inf)


def _keeps_clusters(mixture: MixtureDensity, values: Float32s, distances: Float32s) -> bool:
    """Tell whether even the events that lie nearest to another cluster stay wholly in their own.

    In many variables that is usual, as each event has shaped its own component.
    """
    if len(mixture.shares) != len(distances):
        return False
    nearest = np.sort(distances, axis=0)[:2]
    rows = (nearest[-1] - nearest[0]).argsort()[:_BORDERLINE]
    terms = mixture.log_terms(values[rows])
    claims = terms > terms.max(axis=0) + math.log(_SETTLED)
    return np.array_equal(claims, distances[:, rows] == nearest[0, rows])


def _are_alike(one: _Sums, other: _Sums) -> bool:
    a, b = (np.column_stack([sums.totals, sums.firsts]) for sums in (one, other))
    return a.shape == b.shape and abs(a - b).max() < _SETTLED


def _added(one: _Sums, other: _Sums) -> _Sums:
    return _Sums._make(map(add, one, other))


def _sums(logs: Float64s, points: Float32s, weights: Float64s) -> _Sums:
    count, width = len(logs), points.shape[1]
    largest = logs.max(axis=0)
    terms = np.exp(np.maximum(logs - largest, -100))
    total = terms.sum(axis=0)
    shares = terms * (weights / total)
    likelihood = float(weights @ (largest + np.log(total)))
    if width > _WIDE:
        firsts, seconds = np.zeros((count, width)), np.zeros((count, width, width))
        for k, rows in enumerate(terms > _NEGLIGIBLE):
            add_wide(points[rows], shares[k, rows], np.zeros(width), firsts[k], seconds[k])
    else:
        columns = points.T.astype(np.float64, order="C")
        products = (shares[:, None] * columns).reshape(-1, len(points)) @ columns.T
        firsts, seconds = shares @ columns.T, products.reshape(count, width, width)
    return _Sums(likelihood, shares.sum(axis=1), firsts, seconds)
