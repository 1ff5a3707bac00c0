"""Fitting a Gaussian mixture to weighted events by expectation and maximisation."""

import math
from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from pytmva._arrays import Array, Float64s
from pytmva._threads import parallel_map, slices
from pytmva.numerics.statistics import effective_count, is_positive, moments
from pytmva.predictors.mixture_density import MixtureDensity

MAX_COMPONENTS = 256

_MOST_STEPS, _CENTRING_STEPS = 200, 10
_EVENTS_OF_START = 25_000  # of a large sample, which take the first steps for it
_LEAST_VARIANCE = 1e-4  # of a component in any direction, as a share of the sample's
_LEAST_SHARP_VARIANCE = 1e-6
_NEGLIGIBLE = 1e-20  # of an event's largest share
_SETTLED = 1e-3  # a change in sums of squares, to which a typical event adds 1
_VALUES_PER_PIECE = 2**15
_WIDE = 64  # variables, from which it pays to leave zeros out of products
_TASKS = 32  # each of which holds a matrix for every component

_Claims = Callable[[Float64s], Float64s]
"""From events to the logarithms of the components' claims on them, with a row for each."""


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
    random = np.random.default_rng(seed)
    if isinstance(start, int) and len(rows := np.flatnonzero(weights > 0)) > 2 * _EVENTS_OF_START:
        rows = random.choice(rows, _EVENTS_OF_START, replace=False)
        some, finer = (values[rows], weights[rows]), least_gain / 5  # as its steps cost little
        start = fit_mixture(*some, start, seed, finer, sharp=sharp, centred=centred)
    overall = moments(values, abs(weights))
    widths = np.where(overall.variance > 0, np.sqrt(overall.variance), 1.0)
    points, width = (values - overall.mean) / widths, len(widths)
    weights = weights * (effective_count(weights) / weights.sum(dtype=np.float64))
    count = len(start.shares) if isinstance(start, MixtureDensity) else start
    # What a component of a few events would look like. It keeps them from collapsing.
    typical = _floored(overall.covariance / np.outer(widths, widths)) * count ** (-2 / width)
    size = max(128, 2 * width, _VALUES_PER_PIECE // (count * width))
    pieces = [(points[rows], weights[rows]) for rows in slices(len(points), size)]
    tasks = [pieces[first::_TASKS] for first in range(min(_TASKS, len(pieces)))]

    def sums(claims: _Claims) -> tuple[Array, ...]:
        return reduce(_added, parallel_map(partial(_summed, claims), tasks))

    before, earlier = -math.inf, np.empty(0)
    if isinstance(start, MixtureDensity):
        mixture = _rescaled(start, 1 / widths, -overall.mean / widths)
    elif centred or width > _WIDE:  # single events then lie too far apart to stand for clusters
        centres = _centres(points, abs(weights), count, random)
        _, totals, firsts, earlier = sums(partial(_nearest, centres))
        mixture = _maximised(totals, firsts, earlier, typical, sharp)
    else:
        means = _seeds(points, abs(weights), count, random)
        shares = np.full(len(means), 1 / len(means))
        mixture = MixtureDensity(width, shares, means, np.array([typical] * len(means)))
    for _ in range(_MOST_STEPS):
        likelihood, totals, firsts, seconds = sums(partial(_log_terms, mixture))
        # Unchanged sums would only give the same mixture again. A sharp one hardly shows in them.
        if not sharp and earlier.shape == seconds.shape and abs(seconds - earlier).max() < _SETTLED:
            break
        mixture = _maximised(totals, firsts, seconds, typical, sharp)
        if likelihood - before < least_gain * weights.sum():
            break
        before, earlier = float(likelihood), seconds
    return _rescaled(mixture, widths, overall.mean)


def _rescaled(mixture: MixtureDensity, factors: Float64s, shifts: Float64s) -> MixtureDensity:
    covariances = mixture.covariances * np.outer(factors, factors)
    return MixtureDensity(
        len(factors), mixture.shares, mixture.means * factors + shifts, covariances
    )


def averaged(mixtures: list[MixtureDensity]) -> MixtureDensity:
    return MixtureDensity(
        mixtures[0].n_inputs,
        np.concatenate([mixture.shares for mixture in mixtures]) / len(mixtures),
        np.concatenate([mixture.means for mixture in mixtures]),
        np.concatenate([mixture.covariances for mixture in mixtures]),
    )


def _centres(
    points: Float64s, sizes: Float64s, count: int, random: np.random.Generator
) -> Float64s:
    """Take some steps of k-means."""
    centres = _seeds(points, sizes, count, random)
    for _ in range(_CENTRING_STEPS):
        shares = (_nearest(centres, points) == 0) * sizes
        shares = shares[shares.any(axis=1)]
        centres = shares @ points / shares.sum(axis=1, keepdims=True)
    return centres


def _seeds(points: Float64s, sizes: Float64s, count: int, random: np.random.Generator) -> Float64s:
    """Draw distinct events, each likelier the further it lies from those drawn before."""
    chosen: list[Float64s] = []
    nearest = np.full(len(points), 4.0 * points.shape[1])  # the cap is for outliers
    while len(chosen) < count and (chances := sizes * nearest).any():
        chosen.append(points[random.choice(len(points), p=chances / chances.sum())])
        nearest = np.minimum(nearest, np.square(points - chosen[-1]).sum(axis=1))
    return np.array(chosen)


def _nearest(centres: Float64s, points: Float64s) -> Float64s:
    closeness = centres @ points.T - 0.5 * np.square(centres).sum(axis=1, keepdims=True)
    return np.where(closeness == closeness.max(axis=0), 0, -np.inf)


def _log_terms(mixture: MixtureDensity, points: Float64s) -> Float64s:
    pulls = _triangular_products(mixture.whiteners, np.ascontiguousarray(points.T))
    pulls -= mixture.whiteners @ mixture.means[:, :, None]
    return mixture.log_peaks[:, None] - 0.5 * np.einsum("kjn,kjn->kn", pulls, pulls)


def _summed(claims: _Claims, pieces: list[tuple[Float64s, Float64s]]) -> tuple[Array, ...]:
    return reduce(_added, (_sums(claims(points), points, weights) for points, weights in pieces))


def _added(one: tuple[Array, ...], other: tuple[Array, ...]) -> tuple[Array, ...]:
    return tuple(map(np.add, one, other))


def _sums(logs: Float64s, points: Float64s, weights: Float64s) -> tuple[Array, ...]:
    """Return the log likelihood, and each component's sums of weight, of x, and of x xᵀ."""
    width = points.shape[1]
    largest = logs.max(axis=0)
    terms = np.exp(np.maximum(logs - largest, -100))
    total = terms.sum(axis=0)
    shares = terms * (weights / total)
    likelihood = weights @ (largest + np.log(total))
    if width > _WIDE:  # nearly every event then belongs to one component alone
        members = zip(shares, terms > _NEGLIGIBLE, strict=True)
        seconds = np.array([_squares(points[rows], own[rows]) for own, rows in members])
    else:
        seconds = (shares[:, None] * points.T.copy()).reshape(-1, len(points)) @ points
    return likelihood, shares.sum(axis=1), shares @ points, seconds.reshape(-1, width, width)


def _triangular_products(lower: Float64s, columns: Float64s) -> Float64s:
    count, width, _ = lower.shape
    if width <= _WIDE:
        return (lower.reshape(-1, width) @ columns).reshape(count, width, -1)
    products = np.empty((count, *columns.shape))
    for rows in slices(width, _WIDE // 2):
        np.matmul(lower[:, rows, : rows.stop], columns[: rows.stop], out=products[:, rows])
    return products


def _squares(points: Float64s, weights: Float64s) -> Float64s:
    if (weights < 0).any():
        return points.T * weights @ points
    scaled = points * np.sqrt(weights)[:, None]
    return scaled.T @ scaled  # of which numpy works out only one triangle


def _maximised(
    totals: Array, firsts: Array, seconds: Array, typical: Float64s, sharp: bool
) -> MixtureDensity:
    kept = totals >= min(0.5, totals.max())  # in events
    totals, width = totals[kept], len(typical)
    means = firsts[kept] / totals[:, None]
    scatter = seconds[kept] - firsts[kept, :, None] * means[:, None, :]
    prior = width + 2  # events
    least = _LEAST_SHARP_VARIANCE if sharp else _LEAST_VARIANCE
    scatter = _floored(scatter + 2 * least * np.eye(width), least)  # so that few events pass
    if sharp:
        typical = _narrowed(typical, scatter / totals[:, None, None], totals / prior)
    covariances = (scatter + prior * typical) / (totals + prior)[:, None, None]
    return MixtureDensity(width, totals / totals.sum(), means, _floored(covariances, least))


def _narrowed(typical: Float64s, own: Float64s, evidence: Float64s) -> Float64s:
    """Return `typical` for each component, but at most about three times as wide as it is itself.

    That is withheld from one whose events are under four times the prior's, lest it collapse.
    """
    root = np.linalg.cholesky(typical)
    whitener = np.linalg.inv(root)
    ratios, axes = np.linalg.eigh(whitener @ own @ whitener.T)
    factors = np.maximum(10 * ratios, (4 / evidence[:, None]) ** 4).clip(max=1)
    axes = root @ axes
    return (axes * factors[:, None, :]) @ axes.swapaxes(-1, -2)


def _floored(matrices: Float64s, least: float = _LEAST_VARIANCE) -> Float64s:
    """Make symmetric matrices positive, which constants and signed weights can prevent."""
    if is_positive(matrices - least * np.eye(matrices.shape[-1])):  # far quicker than eigh
        return (matrices + matrices.swapaxes(-1, -2)) / 2
    variances, axes = np.linalg.eigh(matrices)
    scaled = axes * np.maximum(abs(variances), least)[..., None, :]
    return scaled @ axes.swapaxes(-1, -2)
