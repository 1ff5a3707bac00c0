"""A logistic fit of a broken line, with a penalty on its bends.

Each height touches only two neighbours on either side, so Newton's steps solve a band of width 3.
"""

import math

import numpy as np

from pytmva._arrays import Float64s
from pytmva._jit import inner, kernel

_MOST_STEPS = 50


def fit_broken_line(
    counts: Float64s, places: Float64s, stiffness: float, heights: Float64s
) -> tuple[float, float]:
    """Improve `heights` in place. Return the loss, and how many parameters they amount to.

    `counts` has a row for signal and one for background. `places` run from 0 to the last height.
    """
    work, band = np.empty((5, len(heights))), np.empty((len(heights), 3))
    return _fit(counts, places, stiffness, heights, work, band)


@kernel
def _fit(
    counts: Float64s,
    places: Float64s,
    stiffness: float,
    heights: Float64s,
    work: Float64s,
    band: Float64s,
) -> tuple[float, float]:
    gradient, step, trial, own, shared = work[0], work[1], work[2], work[3], work[4]
    size, objective = len(heights), _objective(counts, places, stiffness, heights)
    for _ in range(_MOST_STEPS):
        _derivatives(counts, places, heights, gradient, own, shared)
        _factorise(stiffness, heights, gradient, own, shared, band)
        gain = 0.0
        for i in range(size):
            step[i] = gradient[i]
        _solve(band, step)
        for i in range(size):
            gain += step[i] * gradient[i]
        if not gain >= 1e-4:
            break
        length, before = 2.0, objective
        while length == 2 or objective > before:
            length /= 2
            for i in range(size):
                trial[i] = heights[i] + length * step[i]
            objective = _objective(counts, places, stiffness, trial)
        for i in range(size):
            heights[i] = trial[i]

    freedom = 0.0  # the trace of the information over the curvature
    for j in range(size):
        for i in range(size):
            step[i] = own[j] if i == j else shared[min(i, j)] if abs(i - j) == 1 else 0.0
        _solve(band, step)
        freedom += step[j]
    return _objective(counts, places, 0.0, heights), freedom


@inner
def _at(heights: Float64s, place: float) -> tuple[int, float, float]:
    """Return the segment, how far along it the place is, and the line's height there."""
    left = min(int(place), len(heights) - 2)
    part = place - left
    return left, part, heights[left] + part * (heights[left + 1] - heights[left])


@inner
def _objective(counts: Float64s, places: Float64s, stiffness: float, heights: Float64s) -> float:
    total = 0.0
    for k in range(len(places)):
        z = _at(heights, places[k])[2]
        total += (counts[0, k] + counts[1, k]) * math.log1p(math.exp(-abs(z)))
        total += counts[1, k] * z if z > 0 else -counts[0, k] * z
    for i in range(len(heights) - 2):
        bend = heights[i] - 2 * heights[i + 1] + heights[i + 2]
        total += stiffness * bend * bend / 2
    return total


@inner
def _derivatives(
    counts: Float64s,
    places: Float64s,
    heights: Float64s,
    gradient: Float64s,
    own: Float64s,
    shared: Float64s,
) -> None:
    """Of the log-likelihood. Its information has `own` on the diagonal and `shared` beside it."""
    for i in range(len(heights)):
        gradient[i] = own[i] = shared[i] = 0.0
    for k in range(len(places)):
        left, part, z = _at(heights, places[k])
        total, p = counts[0, k] + counts[1, k], 1 / (1 + math.exp(-z))
        excess, variance = counts[0, k] - total * p, total * p * (1 - p)
        gradient[left] += excess * (1 - part)
        gradient[left + 1] += excess * part
        own[left] += variance * (1 - part) * (1 - part)
        own[left + 1] += variance * part * part
        shared[left] += variance * part * (1 - part)


@inner
def _factorise(
    stiffness: float,
    heights: Float64s,
    gradient: Float64s,
    own: Float64s,
    shared: Float64s,
    band: Float64s,
) -> None:
    """Add the penalty, and leave the curvature's L D L' in `band`, with D in the first column."""
    size = len(heights)
    for i in range(size):
        band[i, 0], band[i, 1], band[i, 2] = own[i] + 1e-6, shared[i], 0.0
    for i in range(size - 2):
        bend = heights[i] - 2 * heights[i + 1] + heights[i + 2]
        for a in range(3):
            factor = stiffness * (-2 if a == 1 else 1)
            gradient[i + a] -= factor * bend
            for b in range(a, 3):
                band[i + a, b - a] += factor * (-2 if b == 1 else 1)
    for i in range(size):
        for a in range(1, min(3, size - i)):
            ratio = band[i, a] / band[i, 0]
            for b in range(a, 3):
                band[i + a, b - a] -= ratio * band[i, b]
            band[i, a] = ratio


@inner
def _solve(band: Float64s, x: Float64s) -> None:
    size = len(x)
    for i in range(size):
        for a in range(1, min(3, size - i)):
            x[i + a] -= band[i, a] * x[i]
    for i in range(size - 1, -1, -1):
        x[i] /= band[i, 0]
        for a in range(1, min(3, size - i)):
            x[i] -= band[i, a] * x[i + a]
