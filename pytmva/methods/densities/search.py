"""A search over a few settings, where each trial is costly and its merit a little noisy."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from pytmva import log
from pytmva._arrays import Float64s

MOST_SEPARATE = 40
"""With more variables, a search for one setting each would cost too much and mostly fit noise."""
_COUNTS = (1, 2, 3, 5, 8, 13, 21, 34, 55)


def climb(
    merit: Callable[[Float64s], float],
    start: Float64s,
    directions: Float64s,
    steps: Sequence[float],
    limits: tuple[float, float],
    least_gain: float = 0.0,
) -> Float64s:
    """With each step size in turn, move along each direction for as long as the merit rises."""
    known: dict[tuple[float, ...], float] = {}

    def merit_at(place: Float64s) -> float:
        if (key := tuple(place.round(9))) not in known:
            known[key] = merit(place)
        return known[key]

    best = start
    with log.progress("Tuning on held-out events", len(steps) * len(directions)) as advance:
        for step, direction in product(steps, directions):
            for sign in 1, -1:
                while True:
                    trial = (best + sign * step * direction).clip(*limits)
                    if not merit_at(trial) > merit_at(best) + least_gain:
                        break
                    best = trial
            advance(1)
    return best


def best_factor(merit: Callable[[float], float], least: float, most: float) -> float:
    """Return the factor of highest merit, to within a fifth, searching outwards from 1."""
    limits = float(np.log2(least)), float(np.log2(most))
    start = np.zeros(1).clip(*limits)
    power = climb(lambda p: merit(2 ** p[0]), start, np.ones((1, 1)), (1, 0.5, 0.25), limits)
    return float(2 ** power[0])


def best_factors(
    merit: Callable[[Float64s], float], count: int, separate: bool, least_gain: float
) -> Float64s:
    """Return one factor for all bandwidths, or one each where that gains `least_gain`."""
    common = best_factor(lambda factor: merit(np.full(count, factor)), 1 / 32, 4)
    powers = np.full(count, np.log2(common))
    if separate and 1 < count <= MOST_SEPARATE:
        directions = np.vstack([np.eye(count), np.full(count, 0.25)])
        powers = climb(lambda p: merit(2**p), powers, directions, (1, 0.5), (-5, 5), least_gain)
    return 2**powers


def best_count(merit: Callable[[int], float]) -> int:
    """Return the best number of components. From 8 on, two worse ones end the search."""
    merits: dict[int, float] = {}
    with log.progress("Choosing the number of components", len(_COUNTS)) as advance:
        for count in _COUNTS:
            merits[count] = merit(count)
            best = max(merits, key=merits.__getitem__)
            if _COUNTS.index(count) - _COUNTS.index(best) >= 2 and count >= 8:
                break
            advance(1)
    return best
