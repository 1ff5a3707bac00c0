"""Permutation importance: the ROC area that a model loses when a variable is scrambled."""

import math
from collections.abc import Callable

import numpy as np

from pytmva._arrays import Array, Bools, Float32s, Float64s
from pytmva.numerics.roc import CutScan


def permutation_importance(
    predict: Callable[[Float32s], Float64s],
    values: Float32s,
    is_signal: Bools,
    weights: Array,
    events: int,
) -> Float64s:
    """Score at most `events` of the events once as they are, and once for each variable.

    Return a row for each variable: the loss, and its error.
    """
    random = np.random.default_rng(0)
    rows, shares = drawn_events(is_signal, weights, events, random)
    values, is_signal = values[rows], is_signal[rows]
    # Each class gets an even sweep through both, so that no trace of the class is left by chance.
    sizes = np.cumsum(np.abs(shares))
    counts = np.count_nonzero(is_signal), np.count_nonzero(~is_signal)
    sweeps = [(random.permutation(count) + 0.5) / count for count in counts]
    donors = sizes.searchsorted(sizes[-1] * np.concatenate(sweeps))

    def placements(inputs: Float32s) -> Float64s:
        scores = np.nan_to_num(predict(inputs))
        scan = CutScan.of(scores, is_signal, shares)
        at = scan.places(scores) - 1
        return np.where(is_signal, *(each[at] for each in scan.placements()))

    intact, results = placements(values), []
    for column in range(values.shape[1]):
        scrambled = values.copy()
        scrambled[:, column] = values[donors, column]
        losses = intact - placements(scrambled)
        # Both classes got the same values, so only the spread at a given value is an error.
        order = np.lexsort((scrambled[:, column], is_signal))
        variance = np.square(shares[order][1:] * np.diff(losses[order])).sum() / 2
        results.append((np.sum(shares * losses) / 2, math.sqrt(variance)))
    return np.array(results)


def drawn_events(
    is_signal: Bools, weights: Array, events: int, random: np.random.Generator
) -> tuple[Array, Float64s]:
    """Return about `events` rows, signal first, and weights that add up to 1 in each class."""
    drawn = [_drawn(members, weights, events // 2, random) for members in (is_signal, ~is_signal)]
    rows, shares = map(np.concatenate, zip(*drawn, strict=True))
    return rows, shares


def _drawn(
    members: Bools, weights: Array, count: int, random: np.random.Generator
) -> tuple[Array, Float64s]:
    """Return at most `count` rows, the heavy ones first, and weights that make up for the rest."""
    rows = np.flatnonzero(members & (weights != 0))
    shares = weights[rows].astype(np.float64)
    if len(rows) > count:  # priority sampling
        priorities = np.abs(shares) / (1 - random.random(len(rows)))
        order = np.argpartition(-priorities, count)
        kept, threshold = np.sort(order[:count]), priorities[order[count]]
        raised = np.copysign(np.maximum(np.abs(shares[kept]), threshold), shares[kept])
        if raised.sum() <= 0:  # the signs all but cancel, and need more events
            return _drawn(members, weights, 2 * count, random)
        rows, shares = rows[kept], raised
    return rows, shares / shares.sum()
