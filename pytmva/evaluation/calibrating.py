"""Fitting the map from a score to the probability of signal.

The log-odds are a broken line with a penalty on its bends, as strong as the events allow. The
result is then made to rise.
"""

from collections.abc import Iterator
from operator import itemgetter

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression
from scipy.special import expit, logit, ndtri

from pytmva._arrays import Array, Float64s
from pytmva.evaluation.given import Labelled, numbers
from pytmva.numerics.broken_line import fit_broken_line
from pytmva.numerics.roc import RocCurve
from pytmva.numerics.statistics import effective_count
from pytmva.predictors.calibration import Calibration

_KNOTS = 200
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
    below = [
        np.maximum.accumulate(1 - passing[-2::-1]).clip(0, 1)  # signed weights can step back
        for passing in (roc.signal_efficiency, roc.background_efficiency)
    ]
    sizes = np.array([effective_count(events.weights[members]) for members in events.classes])
    chosen = _knots(below, len(events.values))
    knots = distinct[chosen]

    shares = np.array(
        [_shared_out(knots, events.values[m], events.weights[m]) for m in events.classes]
    )
    mixture = shares.mean(axis=0) + 1e-12
    counts = sizes[:, None] * shares + _UNSEEN * mixture
    fits = (fit for places in _scales(knots, mixture) for fit in _fits(places, counts))
    _, log_odds = min(fits, key=itemgetter(0))
    fitted = expit(log_odds - np.log(counts[0].sum() / counts[1].sum()))
    rising = isotonic_regression(fitted, weights=mixture).x
    # A stiff line runs on beyond the last event of a class, to odds that no such sample can show.
    least, most = _UNSEEN / sizes[0], 1 - _UNSEEN / sizes[1]
    rising = least + (most - least) * rising
    return Calibration(knots, rising, 1 - rising, below[0][chosen], below[1][chosen], events.worth)


def _knots(below: list[Float64s], count: int) -> Array:
    """Choose scores at even steps of the classes' normal quantiles, to resolve all four tails."""
    least = 0.5 / count
    ranks = ndtri(below[0].clip(least, 1 - least)) + ndtri(below[1].clip(least, 1 - least))
    chosen = ranks.searchsorted(np.linspace(ranks[0], ranks[-1], _KNOTS))
    return np.union1d(chosen, [len(ranks) - 1])


def _shared_out(knots: Float64s, scores: Float64s, weights: Float64s) -> Float64s:
    """Split each weight between the two nearest knots, and return the share that each knot gets."""
    part, left = np.modf(np.interp(scores, knots, np.arange(len(knots))))
    sums = np.bincount(left.astype(int), weights * (1 - part), len(knots))
    sums[1:] += np.bincount(left.astype(int), weights * part, len(knots))[:-1]
    if sums.min() < 0:  # take it from the neighbours, since dropping it would add weight
        sums = np.diff(isotonic_regression(sums.cumsum()).x.clip(0, sums.sum()), prepend=0)
    return sums / sums.sum()


def _scales(knots: Float64s, mixture: Float64s) -> Iterator[Float64s]:
    """Yield the knots' places on each scale along which the log-odds may be nearly straight."""
    yield ndtri((mixture.cumsum() - mixture / 2) / mixture.sum())
    yield knots
    for low in 0, -1:  # an output that is squashed into a range
        if low <= knots[0] and knots[-1] <= 1:
            yield logit(((knots - low) / (1 - low)).clip(_SATURATED, 1 - _SATURATED))
            break


def _fits(places: Float64s, counts: Float64s) -> Iterator[tuple[float, Float64s]]:
    """Yield the cost and the log-odds of a broken line, as its bends are penalised ever less."""
    corners = np.interp(places, places[[0, -1]], [0, _SEGMENTS])
    heights = np.full(_SEGMENTS + 1, np.log(counts[0].sum() / counts[1].sum()))
    for stiffness in _STIFFNESSES:
        loss, freedom = fit_broken_line(counts, corners, stiffness, heights)
        log_odds = np.interp(corners, np.arange(_SEGMENTS + 1.0), heights)
        yield loss + _COST_OF_FREEDOM * freedom, log_odds
