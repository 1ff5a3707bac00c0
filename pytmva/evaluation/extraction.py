"""How much signal a mixed sample holds, and what that signal looks like.

Each event gets a weight, a function of its score, whose mean is 1 for signal and 0 for background.
Its mean over the mixed sample is then the signal fraction, whatever the function. Ours is the
sWeight (Pivk and Le Diberder), which makes this as precise as an unbinned likelihood fit.
"""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import hist
import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from pytmva._arrays import Float64s
from pytmva._threads import serial_blas
from pytmva.errors import DataError, OptionError, suggest, warn
from pytmva.evaluation.calibrating import fit_calibration
from pytmva.evaluation.equal_bins import edges_for, filled
from pytmva.evaluation.estimate import Estimate
from pytmva.evaluation.given import (
    Labelled,
    Reference,
    event_weights,
    is_booked,
    numbers,
    probabilities,
    reference_scores,
)
from pytmva.evaluation.shape_tests import independence, mixture_fits
from pytmva.numerics.statistics import effective_count

_ROUNDS = 4
_LEAST_EVENTS = 10  # of a class that the weights are tuned for; with fewer, single events rule
_LEAST_SEPARATION = 3  # in standard errors, between the classes of the reference
_ALARM = 1e-3


def signal_weight(d: ArrayLike, k: float) -> Float64s:
    """Return p(S|x), from the probability `d` for equal priors and the ratio `k` = p(S) / p(B)."""
    if not 0 < k < math.inf:
        raise OptionError(f"k, the ratio of signal to background, must be above 0, not {k}.")
    equal = probabilities(np.ravel(d), "d").reshape(np.shape(d))
    return k * equal / (k * equal + (1 - equal))


class Recovered(NamedTuple):
    """The distributions of a variable in a mixed sample. They add up to that of the sample."""

    signal: hist.Hist[Any]
    background: hist.Hist[Any]
    independence: dict[str, float]
    """For each class, the p-value that the variable is independent of the score, as it must be."""


@dataclass(frozen=True)
class SignalFit:
    fraction: Estimate
    """It is not held between 0 and 1, which would bias it."""
    signal_yield: Estimate
    """In the weights of the mixed sample. Its error counts the sample's size as random."""
    p_value: float
    """That the scores are a mixture of the two classes of the reference at all."""
    sweights: Float64s = field(repr=False)
    """For each event, to be multiplied by its own weight."""
    probabilities: Float64s = field(repr=False)
    """For each event, p(S|x) at the fitted fraction."""
    _scores: Float64s = field(repr=False)
    _weights: Float64s = field(repr=False)
    _reference: Labelled = field(repr=False)
    _columns: dict[str, Any] = field(repr=False)
    _variance_slope: float = field(repr=False)

    def interval(self, level: float = 0.6827) -> tuple[float, float]:
        """Return the fractions from 0 to 1 that agree with the sample, at this confidence level.

        Like Wilson's interval, it allows for an error that changes with the fraction.
        """
        if not 0 < level < 1:
            raise OptionError(f"A confidence level lies between 0 and 1, unlike {level}.")
        z = float(ndtri((1 + level) / 2))
        shift = z * z * self._variance_slope / 2
        centre, reach = self.fraction.value + shift, math.hypot(z * self.fraction.error, shift)
        return min(max(centre - reach, 0), 1), min(max(centre + reach, 0), 1)

    def histograms(self, bins: int | ArrayLike = 40) -> dict[str, hist.Hist[Any]]:
        """Return the scores of the mixed sample, and of each class at its fitted yield."""
        scores, shares = self._reference.values, self._reference.shares * self._weights.sum()
        edges = edges_for(np.append(scores, self._scores), bins)
        signal, background = self._reference.classes
        share = self.fraction.value
        return {
            "mixed": filled(edges, "score", self._scores, self._weights),
            "signal": filled(edges, "score", scores[signal], shares[signal] * share),
            "background": filled(
                edges, "score", scores[background], shares[background] * (1 - share)
            ),
        }

    def weighted(
        self, values: ArrayLike, bins: int | ArrayLike = 40, label: str = ""
    ) -> hist.Hist[Any]:
        """Return the signal's distribution of an input, or of a function of the inputs."""
        column = numbers(values, "the values", len(self._scores))
        return filled(edges_for(column, bins), label, column, self._weights * self.probabilities)

    def sweighted(
        self,
        values: ArrayLike,
        in_reference: str | ArrayLike,
        bins: int | ArrayLike = 40,
        label: str = "",
    ) -> Recovered:
        """Return each class's distribution of a variable that is not an input, such as a mass.

        `in_reference` is the same variable for the events of the reference: its values, or the
        label of a booked method's spectator. It serves to check the independence.
        """
        column = numbers(values, "the values", len(self._scores))
        if isinstance(in_reference, str):
            if in_reference not in self._columns:
                raise OptionError(
                    f"The reference has no spectator {in_reference!r}; it has "
                    f"{list(self._columns)}.{suggest(in_reference, self._columns)}"
                )
            label, in_reference = label or in_reference, self._columns[in_reference]
        scores, _, weights = self._reference
        known = numbers(in_reference, "in_reference", len(scores))
        p_values = {
            name: independence(known[members], scores[members], weights[members])
            for name, members in zip(("signal", "background"), self._reference.classes, strict=True)
        }
        for name, p_value in p_values.items():
            if p_value < _ALARM:
                warn(
                    f"In the {name}, {label or 'the variable'} depends on the score "
                    f"(p = {p_value:.1g}), so sWeights distort its distribution."
                )
        edges, signal = edges_for(column, bins), self._weights * self.sweights
        return Recovered(
            filled(edges, label, column, signal),
            filled(edges, label, column, self._weights - signal),
            p_values,
        )


@serial_blas()
def fit_signal_fraction(
    reference: Reference, mixed: Any, weights: ArrayLike | None = None
) -> SignalFit:
    """Fit the share of signal in `mixed`. The errors include the finite size of the reference.

    The reference shows how each class scores: a booked method, whose test sample is used, or
    `(scores, is_signal)` or `(scores, is_signal, weights)`. `mixed` holds scores; for a booked
    method it may also be events, as `model.predict` takes them.
    """
    known, columns = reference_scores(reference), {}
    if is_booked(reference):
        trained = reference.trained  # type: ignore[union-attr]
        labels = (spectator.label for spectator in trained.dataset.data.spectators)
        columns = dict(zip(labels, trained.dataset.test.spectators, strict=True))
        if not (isinstance(mixed, np.ndarray) and mixed.ndim == 1 and not mixed.dtype.names):
            mixed = trained.model.predict(mixed)
    scores = numbers(mixed, "the scores of the mixed sample")
    own = event_weights(weights, len(scores))
    if not (total := own.sum()) > 0:
        raise DataError(f"The weights of the mixed sample add up to {total:g}.")

    calibration = fit_calibration(known)
    d, known_d = calibration.probability(scores), calibration.probability(known.values)
    size = effective_count(own)
    sizes = np.array([effective_count(known.weights[members]) for members in known.classes])
    fraction = 0.5
    for _ in range(_ROUNDS):
        tuned = _noisy_share(fraction, size, sizes)
        signal, background = (
            _Mean.of(contrast(known_d[m], tuned), known.weights[m]) for m in known.classes
        )
        gap = signal.value - background.value
        if not gap > 1e-9 + _LEAST_SEPARATION * math.sqrt(signal.variance + background.variance):
            raise DataError(
                "The reference does not show that signal scores higher than background, so it "
                "cannot tell the signal fraction. It needs more events or a better classifier."
            )
        sweights = (contrast(d, tuned) - background.value) / gap
        fraction = float(own @ sweights / total)

    templates = (fraction**2 * signal.variance + (1 - fraction) ** 2 * background.variance) / gap**2
    inside = min(max(fraction, 0), 1)
    return SignalFit(
        Estimate(fraction, math.sqrt(_Mean.of(sweights, own).variance + templates)),
        Estimate(
            fraction * float(total),
            math.sqrt(np.square(own * sweights).sum() + templates * total**2),
        ),
        mixture_fits(known, scores, own),
        sweights,
        signal_weight(d, inside / (1 - inside))
        if 0 < inside < 1
        else np.full(len(d), float(inside)),
        scores,
        own,
        known,
        columns,
        ((signal.spread - background.spread) / gap**2 + 1 - 2 * inside) / size,
    )


class _Mean(NamedTuple):
    value: float
    variance: float
    """Of the mean."""
    spread: float
    """The variance of single events."""

    @classmethod
    def of(cls, values: Float64s, weights: Float64s) -> "_Mean":
        shares = weights / weights.sum()
        mean = float(shares @ values)
        squares = np.square(values - mean)
        return cls(mean, float(shares**2 @ squares), max(float(shares @ squares), 0))


def contrast(d: Float64s, fraction: float) -> Float64s:
    """Return (s - b) / (f s + (1 - f) b), the slope of an event's log-likelihood."""
    return (2 * d - 1) / (fraction * d + (1 - fraction) * (1 - d))


def _noisy_share(fraction: float, size: float, sizes: Float64s) -> float:
    """Return the signal's share of the noise in the mixed sample and the reference together."""
    least = min(_LEAST_EVENTS / min(size, sizes.min()), 0.5)
    shares = np.clip([fraction, 1 - fraction], least, 1 - least)
    noise = shares / size + shares**2 / sizes
    return float(noise[0] / noise.sum())
