"""A logistic fit of a broken line, with a penalty on its bends.

Each height touches only two neighbours on either side, so Newton's steps solve a band of width 3.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from pytmva._arrays import Float64s
from pytmva._jit import inlined, inner, kernel
from pytmva.numerics.intrinsics import multiply_add
from pytmva.numerics.vector_math import exp64

_MOST_STEPS = 50
_SERIES = 2 / np.arange(27.0, 0, -2)  # of log((1 + t) / (1 - t)), in odd powers of t


class BrokenLines(NamedTuple):
    """One for each stiffness."""

    heights: Float64s
    losses: Float64s
    freedoms: Float64s
    """How many parameters the heights amount to."""


def fit_broken_lines(
    counts: Float64s, places: Float64s, segments: int, stiffnesses: Float64s, level: float
) -> BrokenLines:
    """The first fit starts from a `level` line, and each of the others from the one before.

    `counts` has a row for signal and one for background. `places` run from 0 to `segments`.
    """
    size, count = segments + 1, len(stiffnesses)
    lines = BrokenLines(np.empty((count, size)), np.empty(count), np.empty(count))
    points = np.empty((5, len(places)))
    points[:2], points[2] = counts, places
    _fit(points, stiffnesses, np.full((6, size), level), np.empty((size, 3)), *lines)
    return lines


@kernel
def _fit(
    points: Float64s,
    stiffnesses: Float64s,
    work: Float64s,
    band: Float64s,
    lines: Float64s,
    losses: Float64s,
    freedoms: Float64s,
) -> None:
    heights, gradient, own, shared, step, pull = (
        work[0], work[1], work[2], work[3], work[4], work[5]
    )  # fmt: skip
    size, loss = len(heights), _loss(points, heights, gradient, own, shared)
    for k, stiffness in enumerate(stiffnesses):
        line = lines[k]
        for left in range(_MOST_STEPS, -1, -1):
            for i in range(size):
                line[i], pull[i] = heights[i], gradient[i]
            _factorise(stiffness, heights, pull, own, shared, band)
            _solve(band, pull, step)
            gain = 0.0
            for i in range(size):
                gain += step[i] * pull[i]
            if not (left and gain >= 1e-4):
                break
            length, before = 2.0, loss + stiffness * _bending(heights)
            while length == 2 or loss + stiffness * _bending(heights) > before:
                length /= 2
                for i in range(size):
                    heights[i] = line[i] + length * step[i]
                loss = _loss(points, heights, gradient, own, shared)
        losses[k], freedoms[k] = loss, _freedom(band, own, shared)


@inner
def _loss(
    points: Float64s, heights: Float64s, gradient: Float64s, own: Float64s, shared: Float64s
) -> float:
    """Return minus the log-likelihood, and fill in the likelihood's gradient and information.

    That has `own` on the diagonal and `shared` beside it. `points` has rows for the signal, the
    background and the places, and two to work in.
    """
    signal, background, places, losses, chances = (
        points[0], points[1], points[2], points[3], points[4]
    )  # fmt: skip
    for k, place in enumerate(places):
        left, part = _segment(heights, place)
        chances[k] = heights[left] + part * (heights[left + uint64(1)] - heights[left])
    for k in range(len(places)):  # on its own, this is vectorised
        z, odds = chances[k], exp64(-abs(chances[k]))
        beyond = background[k] * max(z, 0.0) + signal[k] * max(-z, 0.0)
        losses[k] = (signal[k] + background[k]) * _log1p(odds) + beyond
        chances[k] = (1 if z > 0 else odds) / (1 + odds)
    for i in range(len(heights)):
        gradient[i] = own[i] = shared[i] = 0.0
    loss = 0.0
    for k, place in enumerate(places):
        left, part = _segment(heights, place)
        total, p = signal[k] + background[k], chances[k]
        excess, variance = signal[k] - total * p, total * p * (1 - p)
        loss += losses[k]
        gradient[left] += excess * (1 - part)
        gradient[left + uint64(1)] += excess * part
        own[left] += variance * (1 - part) * (1 - part)
        own[left + uint64(1)] += variance * part * part
        shared[left] += variance * part * (1 - part)
    return loss


@inlined
def _segment(heights: Float64s, place: float) -> tuple[int, float]:
    """Return the segment, and how far along it the place is."""
    left = min(int(place), len(heights) - 2)
    return uint64(left), place - left


@inlined
def _log1p(x: float) -> float:
    """For x from 0 to 1."""
    t, series = x / (2 + x), 0.0
    for power in range(len(_SERIES)):
        series = multiply_add(series, t * t, _SERIES[power])
    return t * series


@inner
def _bending(heights: Float64s) -> float:
    total = 0.0
    for i in range(len(heights) - 2):
        bend = heights[i] - 2 * heights[i + 1] + heights[i + 2]
        total += bend * bend / 2
    return total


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
    for i in range(size - 1):
        near, far = band[i, 1] / band[i, 0], band[i, 2] / band[i, 0]
        band[i + 1, 0] -= near * band[i, 1]
        band[i + 1, 1] -= near * band[i, 2]
        if i + 2 < size:
            band[i + 2, 0] -= far * band[i, 2]
        band[i, 1], band[i, 2] = near, far


@inner
def _solve(band: Float64s, right: Float64s, x: Float64s) -> None:
    due = later = 0.0  # what the rows so far take from the next two
    for i in range(len(x)):
        x[i] = right[i] - due
        due, later = later + band[i, 1] * x[i], band[i, 2] * x[i]
    one = two = 0.0  # the two items after this one
    for i in range(len(x) - 1, -1, -1):
        x[i] = x[i] / band[i, 0] - band[i, 1] * one - band[i, 2] * two
        one, two = x[i], one


@inner
def _freedom(band: Float64s, own: Float64s, shared: Float64s) -> float:
    """Return the trace of the information over the curvature.

    It needs the curvature's inverse only within the band, which Takahashi's recursion gives.
    """
    trace = one = between = two = 0.0  # the inverse, in the two rows after this one
    for i in range(len(own) - 1, -1, -1):
        near = -band[i, 1] * one - band[i, 2] * between
        far = -band[i, 1] * between - band[i, 2] * two
        one, between, two = 1 / band[i, 0] - band[i, 1] * near - band[i, 2] * far, near, one
        trace += own[i] * one + 2 * shared[i] * between
    return trace
