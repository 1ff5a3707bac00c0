"""How much of what the variables say about the signal fraction survives in a binned score."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pytmva._arrays import Array, Float64s
from pytmva._threads import serial_blas
from pytmva.errors import DataError, OptionError
from pytmva.evaluation.calibrating import fit_calibration
from pytmva.evaluation.equal_bins import MOST_BINS, EqualBins, edges_for
from pytmva.evaluation.estimate import Estimate
from pytmva.evaluation.extraction import contrast
from pytmva.evaluation.given import (
    Labelled,
    Reference,
    is_booked,
    numbers,
    probabilities,
    reference_scores,
    whole_number,
)

_BLOCKS = 20


class Compression(NamedTuple):
    efficiency: Estimate
    """The ratio of the two below. A fit needs 1 / efficiency times the events to be as precise."""
    information: float
    """Fisher's information about the signal fraction, for one event, in the binned score."""
    full_information: float
    """That in the variables, as far as `against` knows it."""
    against: str
    """'the true discriminant', or 'the best model at hand', which can only flatter the score."""


@serial_blas()
def compression_efficiency(
    reference: Reference,
    *,
    truth: ArrayLike | None = None,
    best: Any = None,
    signal_fraction: float = 0.5,
    bins: int | ArrayLike = 20,
) -> Compression:
    """Compare a binned score with the true D(x) of the same events, or else with the `best` model.

    The reference is a booked method, or `(scores, is_signal)` or `(scores, is_signal, weights)`.
    `best` is a booked method or its scores. `bins` is edges, or a number of equally filled bins.
    """
    if (truth is None) == (best is None):
        raise OptionError("Give either truth, the true D(x), or best, the best model at hand.")
    if not 0 < signal_fraction < 1:
        raise OptionError(f"A signal fraction lies between 0 and 1, unlike {signal_fraction}.")
    events = reference_scores(reference)
    shares = events.shares / 2
    if np.ndim(bins) == 0:
        binning = EqualBins.of(events.values, shares, whole_number(bins, "bins", 1, MOST_BINS))
    else:
        binning = EqualBins(np.nextafter(edges_for(events.values, bins)[1:-1], -np.inf))
    places = binning.places(events.values)

    if truth is not None:  # which says more of an event's class than its label does
        d = signal = probabilities(truth, "truth", len(shares))
    else:
        rival = events._replace(values=_scores_of(best, events))
        d, signal = (
            fit_calibration(rival).probability(rival.values),
            events.is_signal.astype(np.float64),
        )

    def both(weights: Float64s) -> tuple[float, float]:
        return _informations(places, signal, d, weights / weights.sum(), signal_fraction)

    kept, full = both(shares)
    if not full > 1e-9:
        raise DataError("There is no information to keep: the classes cannot be told apart.")
    # The jackknife gives the error, and removes what the noise in the bins adds.
    blocks = np.random.default_rng(0).permutation(len(shares)) % _BLOCKS
    ratios = np.array([np.divide(*both(shares * (blocks != block))) for block in range(_BLOCKS)])
    ratio = float(_BLOCKS * kept / full - (_BLOCKS - 1) * ratios.mean())
    return Compression(
        Estimate(ratio, float(ratios.std() * (_BLOCKS - 1) ** 0.5)),
        ratio * full,
        full,
        "the best model at hand" if truth is None else "the true discriminant",
    )


def _scores_of(best: Any, events: Labelled) -> Float64s:
    if not is_booked(best):
        return numbers(best, "best", len(events.values))
    own = reference_scores(best)
    if not (
        np.array_equal(own.is_signal, events.is_signal)
        and np.array_equal(own.weights, events.weights)
    ):
        raise DataError("The best model must have the same test events as the reference.")
    return own.values


def _informations(
    places: Array, signal: Float64s, d: Float64s, shares: Float64s, fraction: float
) -> tuple[float, float]:
    """Return the integral of (s - b)² / (f s + (1 - f) b) over the bins, and over the events."""
    s, b = (np.bincount(places, shares * part).clip(min=0) for part in (signal, 1 - signal))
    s, b = s / s.sum(), b / b.sum()
    mixed = fraction * s + (1 - fraction) * b
    binned = (np.square(s - b)[mixed > 0] / mixed[mixed > 0]).sum()
    # For the right D this is the integral, and the error from a wrong one is of second order.
    slope = contrast(d, fraction)
    own, other = (shares * part / (shares @ part) for part in (signal, 1 - signal))
    full = 2 * (own - other) @ slope - (fraction * own + (1 - fraction) * other) @ slope**2
    return float(binned), float(full)
