"""The logarithm of a weighted sum of Gaussians."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pytmva._arrays import Float32s, Float64s
from pytmva._jit import inner, kernel
from pytmva.predictors.base import Predictor, scores_events
from pytmva.predictors.stored_events import require_finite


class PackedMixture(NamedTuple):
    means: Float64s
    whiteners: Float64s
    """The inverses of the Cholesky factors."""
    log_peaks: Float64s


class MixtureDensity(Predictor, frozen=True, tag="mixture_density"):
    shares: Float64s
    means: Float64s
    covariances: Float64s

    def __post_init__(self) -> None:
        require_finite("shares", self.shares, np.float64, None)
        count, width = len(self.shares), self.n_inputs
        require_finite("means", self.means, np.float64, count, width)
        require_finite("covariances", self.covariances, np.float64, count, width, width)
        if not (count and (self.shares > 0).all()):
            raise ValueError("a mixture has no component, or one whose share is not positive")
        np.linalg.cholesky(self.covariances)  # raises a ValueError unless positive definite

    @property
    def n_outputs(self) -> int:
        return 1

    @cached_property
    def packed(self) -> PackedMixture:
        roots = np.linalg.cholesky(self.covariances)
        widths = roots.diagonal(axis1=1, axis2=2)
        whiteners = np.linalg.inv(roots / widths[:, :, None]) / widths[:, None, :]
        log_peaks = np.log(self.shares) - np.log(widths * math.sqrt(2 * math.pi)).sum(axis=1)
        return PackedMixture(self.means, whiteners, log_peaks)

    def score(self, values: Float32s, out: Float64s) -> None:
        _score_events(self.packed, values, out)


@inner
def _score_event(mixture: PackedMixture, x: Any, out: Float64s) -> None:
    largest, total = -np.inf, 0.0
    for k in range(len(mixture.means)):
        term = mixture.log_peaks[k]
        for i in range(mixture.means.shape[1]):
            pull = 0.0
            for j in range(i + 1):
                pull += mixture.whiteners[k, i, j] * (x[j] - mixture.means[k, j])
            term -= 0.5 * pull * pull
        if term > largest:
            largest, total = term, 1 + total * math.exp(largest - term)
        elif term > largest - 40:
            total += math.exp(term - largest)
    out[0] = largest + math.log(total)


@kernel
def _score_events(mixture: PackedMixture, values: Float32s, out: Float64s) -> None:
    for i in range(len(values)):
        _score_event(mixture, values[i], out[i])


scores_events(PackedMixture, _score_event)
