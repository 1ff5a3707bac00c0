"""Storing close events as one, so that a kernel's cost follows its cells and not its events."""

from itertools import chain

import numpy as np

from pytmva._arrays import Array, Float32s, Float64s
from pytmva.methods.densities.trials import Events

MERGED_FROM = 50_000
"""The training events from which a method merges, unless it is told whether to."""

_FURTHEST = 2.0**62  # cells


def merged(events: Events, sides: Array) -> Events:
    """Put the events of one class and sign that share a cell at their centre of weight."""
    kinds = events.members.argmax(axis=1), events.weights < 0
    random, keys = np.random.default_rng(0), np.zeros(len(events.values), np.int64)
    for part in chain(map(_steps, events.values.T, sides), kinds):
        keys += part.astype(np.int64) * (2 * random.integers(2**62) + 1)  # a hash, which wraps
    _, firsts, cells = np.unique(keys, return_index=True, return_inverse=True)
    weights = events.weights.astype(np.float64)
    totals = np.bincount(cells, weights)

    def means(table: Float32s) -> Float32s:
        columns = [np.bincount(cells, weights * column) / totals for column in table.T]
        return np.column_stack(columns).astype(np.float32)

    return Events(
        means(events.values), totals.astype(np.float32), events.members[firsts], means(events.truth)
    )


def _steps(column: Float32s, side: float) -> Float64s:
    wide = column.astype(np.float64)
    return np.rint((wide - np.median(wide)) / side).clip(-_FURTHEST, _FURTHEST)
