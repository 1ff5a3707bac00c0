"""Whether Markov chains have converged. Draws have the shape (chains, iterations, quantities)."""

import numpy as np

from pytmva._arrays import Array, Float64s

LEAST_DRAWS = 4
"""Each half of a chain needs a variance."""


def r_hat(draws: Array) -> Float64s:
    """Return the spread of all draws over that within half a chain. It tends to 1 from above."""
    within, overall = _variances(_halves(draws))
    return np.sqrt(np.divide(overall, within, out=np.full_like(within, np.inf), where=within > 0))


def effective_samples(draws: Array) -> Float64s:
    """Return how many independent draws would give as precise a mean."""
    halves = _halves(draws)
    count, length = halves.shape[:2]
    within, overall = _variances(halves)
    spectrum = np.fft.rfft(halves - halves.mean(axis=1, keepdims=True), 2 * length, axis=1)
    covariances = np.fft.irfft(np.square(abs(spectrum)).mean(axis=0), axis=0)[:length] / length
    # Measured against the overall variance, chains that disagree stay correlated at every lag.
    correlations = 1 - (within - covariances) / np.where(overall > 0, overall, np.inf)
    correlations[0] = 1
    # Geyer's rule: sums of neighbours are positive and fall, so whatever does not is noise.
    pairs = correlations[: length - 1 : 2] + correlations[1::2]
    time = 2 * np.minimum.accumulate(pairs.clip(min=0)).sum(axis=0) - 1
    return count * length / np.maximum(time, 1 / np.log10(count * length))


def _halves(draws: Array) -> Float64s:
    """Cut each chain in two, so that a drift shows as a disagreement."""
    half = draws.shape[1] // 2
    return np.concatenate([draws[:, :half], draws[:, -half:]], dtype=np.float64)


def _variances(chains: Float64s) -> tuple[Float64s, Float64s]:
    within, length = chains.var(axis=1, ddof=1).mean(axis=0), chains.shape[1]
    return within, within * (1 - 1 / length) + chains.mean(axis=1).var(axis=0, ddof=1)
