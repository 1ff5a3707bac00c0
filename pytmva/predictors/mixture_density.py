"""The logarithm of a weighted sum of Gaussians."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pytmva._arrays import Array, Float32s, Float64s, require_finite
from pytmva._jit import inlined, inner, kernel
from pytmva.numerics.dense import BLOCK
from pytmva.numerics.heap import heap_block, release
from pytmva.numerics.intrinsics import stack_space
from pytmva.numerics.lanes import centre, fill_lanes, lanes_for, store_block
from pytmva.numerics.search_tree import MAX_VARIABLES
from pytmva.numerics.stack import stack_array
from pytmva.numerics.triangles import inverse_in_bands, quadratic_forms
from pytmva.predictors.base import Predictor, scores_events


class PackedMixture(NamedTuple):
    means: Float64s
    whiteners: Float64s
    """The inverses of the Cholesky factors, in bands."""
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
        _ = self._roots  # raises a ValueError unless positive definite

    @property
    def n_outputs(self) -> int:
        return 1

    @cached_property
    def _roots(self) -> Array:
        """The transposes of the Cholesky factors."""
        return np.linalg.cholesky(self.covariances.swapaxes(1, 2), upper=True)

    @cached_property
    def packed(self) -> PackedMixture:
        widths = self._roots.diagonal(axis1=1, axis2=2)
        log_peaks = np.log(self.shares) - np.log(widths * math.sqrt(2 * math.pi)).sum(axis=1)
        return PackedMixture(self.means, inverse_in_bands(self._roots), log_peaks)

    def log_terms(self, values: Float32s) -> Float64s:
        """Return the logarithm of each term of the sum, with a row for each component."""
        terms = np.empty((len(self.shares), -(-len(values) // BLOCK) * BLOCK))
        _fill_terms(self.packed, values, BLOCK, terms)
        return terms[:, : len(values)]

    def score(self, values: Float32s, out: Float64s) -> None:
        _score_events(self.packed, values, lanes_for(len(values)), out)


@inlined
def _term(
    mixture: PackedMixture, k: int, x: Any, lanes: int, deviations: Float64s, out: Float64s
) -> None:
    centre(x, mixture.means[k], lanes, deviations)
    quadratic_forms(mixture.whiteners[k], True, deviations, lanes, out)
    for i in range(lanes):
        out[i] = mixture.log_peaks[k] - 0.5 * out[i]


@inlined
def _score_lanes(
    mixture: PackedMixture, x: Any, lanes: int, deviations: Float64s, out: Float64s
) -> None:
    terms, totals = stack_array(BLOCK, lanes, np.float64), stack_space(BLOCK, np.float64)
    for i in range(lanes):
        out[i], totals[i] = -np.inf, 0.0  # the largest term, and the sum in units of it
    for k in range(len(mixture.means)):
        _term(mixture, k, x, lanes, deviations, terms)
        for i in range(lanes):
            if terms[i] > out[i]:
                out[i], totals[i] = terms[i], 1 + totals[i] * math.exp(out[i] - terms[i])
            elif terms[i] > out[i] - 40:
                totals[i] += math.exp(terms[i] - out[i])
    for i in range(lanes):
        out[i] += math.log(totals[i])


@inner
def _score_event(mixture: PackedMixture, x: Any, out: Float64s) -> None:
    """Only a `DensityRatio` scores single events, and it limits the number of variables."""
    _score_lanes(mixture, x, 1, stack_array(MAX_VARIABLES, mixture.means.shape[1], np.float64), out)


@kernel
def _score_events(mixture: PackedMixture, values: Float32s, lanes: int, out: Float64s) -> None:
    width = values.shape[1]
    block, deviations = heap_block(width, np.float32), heap_block(width, np.float64)
    scores = stack_array(BLOCK, BLOCK, np.float64)
    for first in range(0, len(values), lanes):
        fill_lanes(values[first:], lanes, block)
        _score_lanes(mixture, block, lanes, deviations, scores)
        store_block(scores, out[first : first + lanes])
    release(block, deviations)


@kernel
def _fill_terms(mixture: PackedMixture, values: Float32s, lanes: int, out: Float64s) -> None:
    width = values.shape[1]
    block, deviations = heap_block(width, np.float32), heap_block(width, np.float64)
    for first in range(0, len(values), lanes):
        fill_lanes(values[first:], lanes, block)
        for k in range(len(out)):
            _term(mixture, k, block, lanes, deviations, out[k, first:])
    release(block, deviations)


scores_events(PackedMixture, _score_event)
