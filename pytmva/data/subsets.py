"""Some of a large sample's rows, for figures that do not need them all."""

import numpy as np

from pytmva._arrays import Array, Bools
from pytmva.data.sample import Sample
from pytmva.numerics.statistics import effective_count


def some_rows(members: Bools, most: int) -> Array:
    """Return the flagged rows, or `most` of them at random; the same ones every time."""
    rows = np.flatnonzero(members)
    if len(rows) > most:
        rows = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
    return rows


def some_weighty_rows(members: Bools, weights: Array, most: int) -> Array:
    """Like `some_rows`, of those with a weight; but all of them if the signs would cancel."""
    rows = some_rows(members := members & (weights != 0), most)
    return rows if weights[rows].sum(dtype=np.float64) > 0 else np.flatnonzero(members)


def rows_worth(sample: Sample, events: int) -> Bools:
    """Mark random rows of each class that are as precise as so many unweighted events, or all."""
    random, chosen = np.random.default_rng(0), np.zeros(len(sample), bool)
    for number in range(sample.classes.max() + 1):
        rows = np.flatnonzero((sample.classes == number) & (sample.weights != 0))
        if len(rows) > events and (worth := effective_count(sample.weights[rows])) > events:
            rows = random.choice(rows, round(len(rows) * events / worth), replace=False)
        chosen[rows] = True
    return chosen
