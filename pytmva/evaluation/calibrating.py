"""Fitting the map from a score to the probability of signal.

The log-odds are a broken line with a penalty on its bends, as strong as the events allow. The
result is then made to rise.
"""

import math
from collections.abc import Iterator
from operator import itemgetter

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression
from scipy.special import expit, logit, ndtri

from pytmva._arrays import Array, Float64s
from pytmva.evaluation.given import Labelled, numbers
from pytmva.numerics.broken_line import fit_broken_lines
from pytmva.numerics.roc import RocCurve
from pytmva.numerics.statistics import effective_count
from pytmva.predictors.calibration import Calibration

_KNOTS = np.linspace(0, 1, 200)
_STIFFNESSES = np.geomspace(1e6, 1e-2, 9)
_UNSEEN = 0.25  # events of each class that may have been missed, so that nothing is certain
_SEGMENTS = 40
_SATURATED = 1e-7
_COST_OF_FREEDOM = 1.5  # in log-likelihood for each parameter; Akaike's 1 often follows noise


def calibrate(
    scores: ArrayLike, is_signal: ArrayLike, weights: ArrayLike | None = None
) -> Calibration:
    """Calibrate any classifier, from its scores for events that it was not trained on."""
    return fit_calibration(Labelled.checked(numbers(scores, "the scores"), is_signal, weights))


def fit_calibration(events: Labelled) -> Calibration:
    roc = RocCurve.of(*events)
    distinct = roc.thresholds[:0:-1]
    passing = np.array([roc.signal_efficiency[::-1], roc.background_efficiency[::-1]])
    below = np.maximum.accumulate(1 - passing[:, 1:], axis=1)  # signed weights can step back
    below = np.minimum(np.maximum(below, 0), 1)
    sizes = np.array([effective_count(events.weights * members) for members in events.classes])
    chosen = _knots(below, len(events.values))
    knots = distinct[chosen]

    shares = _shared_out(knots, distinct, passing[:, :-1] - passing[:, 1:])
    mixture = (shares[0] + shares[1]) / 2 + 1e-12
    counts = sizes[:, None] * shares + _UNSEEN * mixture
    level = math.log(counts[0].sum() / counts[1].sum())
    fits = (_best_fit(places, counts, level) for places in _scales(knots, mixture))
    fitted = expit(min(fits, key=itemgetter(0))[1] - level)
    rising = isotonic_regression(fitted, weights=mixture).x
    # A stiff line runs on beyond the last event of a class, to odds that no such sample can show.
    least, most = _UNSEEN / sizes[0], 1 - _UNSEEN / sizes[1]
    rising = least + (most - least) * rising
    worth = float(4 / (1 / sizes).sum())
    return Calibration(knots, rising, 1 - rising, below[0, chosen], below[1, chosen], worth)


def _knots(below: Float64s, count: int) -> Array:
    """Choose scores at even steps of the classes' normal quantiles, to resolve all four tails."""
    signal, background = ndtri(below.clip(0.5 / count, 1 - 0.5 / count))
    ranks = signal + background
    chosen = np.zeros(len(ranks), bool)
    chosen[ranks.searchsorted(np.interp(_KNOTS, (0, 1), (ranks[0], ranks[-1])))] = chosen[-1] = True
    return chosen.nonzero()[0]


def _shared_out(knots: Float64s, scores: Float64s, weights: Float64s) -> Float64s:
    """Split each weight between the two nearest knots, and return the share that each knot gets.

    The scores are in order, which makes their search quick. Each class has a row of weights.
    """
    places = np.interp(scores, knots, np.arange(len(knots)))
    left, shares = places.astype(int), np.empty((2, len(knots)))
    for sums, own in zip(shares, weights, strict=True):
        moved = own * (places - left)
        sums[:] = np.bincount(left, own - moved, len(knots))
        sums[1:] += np.bincount(left, moved, len(knots))[:-1]
        if sums.min() < 0:  # take it from the neighbours, since dropping it would add weight
            sums[:] = np.diff(isotonic_regression(sums.cumsum()).x.clip(0, sums.sum()), prepend=0)
    return shares


def _scales(knots: Float64s, mixture: Float64s) -> Iterator[Float64s]:
    """Yield the knots' places on each scale along which the log-odds may be nearly straight."""
    yield ndtri((mixture.cumsum() - mixture / 2) / mixture.sum())
    yield knots
    for low in 0, -1:  # an output that is squashed into a range
        if low <= knots[0] and knots[-1] <= 1:
            yield logit(((knots - low) / (1 - low)).clip(_SATURATED, 1 - _SATURATED))
            break


def _best_fit(places: Float64s, counts: Float64s, level: float) -> tuple[float, Float64s]:
    """Return the cost and the log-odds of the broken line whose bends are penalised best."""
    corners = np.interp(places, (places[0], places[-1]), (0, _SEGMENTS))
    lines = fit_broken_lines(counts, corners, _SEGMENTS, _STIFFNESSES, level)
    costs = lines.losses + _COST_OF_FREEDOM * lines.freedoms
    best = costs.argmin()
    return costs[best], np.interp(corners, np.arange(_SEGMENTS + 1.0), lines.heights[best])
