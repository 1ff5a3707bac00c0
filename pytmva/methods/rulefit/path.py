"""Friedman and Popescu's gradient-directed path, on the squared error of a sum clipped to ±1.

Events whose sum lies beyond ±1 have no gradient. Over the others the loss is a quadratic form in
the coefficients, so a step needs no pass over the events. Which events those are is looked up now
and then, and the form is corrected for the ones that have crossed.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numba import float32

from pytmva._arrays import Float32s, Float64s
from pytmva._jit import kernel
from pytmva.methods.rulefit.terms import Events, Terms

_GROWTH = 1.6  # of the number of steps from one look at the events to the next
_MOST_STEPS_AT_ONCE = 1000


class Quadratic(NamedTuple):
    """The weighted sums of the terms' products with each other, and with the label."""

    products: Float32s
    pulls: Float64s

    @classmethod
    def of(cls, terms: Terms, events: Events) -> "Quadratic":
        size = len(terms.means)
        form = cls(np.zeros((size, size), np.float32), np.zeros(size))
        form.add(terms, events)
        return form

    def add(self, terms: Terms, events: Events) -> None:
        for sign, add in (1, np.add), (-1, np.subtract):
            values, labels, weights = events.at(sign * events.weights > 0)
            roots = np.sqrt(sign * weights)
            for rows, table in terms.tables(values):
                table *= roots[rows].astype(np.float32)
                add(self.products, table @ table.T, out=self.products)  # numpy sums one triangle
                add(
                    self.pulls,
                    table @ (roots[rows] * labels[rows]).astype(np.float32),
                    out=self.pulls,
                )


def sums(terms: Terms, coefficients: Float64s, events: Events) -> Float64s:
    out = np.empty((len(events.values), 1))
    terms.summed(coefficients).score(events.values, out)
    return out[:, 0]


def follow(
    terms: Terms, events: Events, start: Quadratic, threshold: float, step: float, n_steps: int
) -> Iterator[tuple[int, Float64s]]:
    """Yield the steps taken and the coefficients, at ever wider intervals, from all 0 on."""
    form = Quadratic(start.products.copy(), start.pulls.copy())
    coefficients, counted = np.zeros(len(form.pulls)), np.ones(len(events.values), bool)
    taken, room = 0, np.empty((2, len(coefficients)), np.float32)
    while taken < n_steps:
        count = min(1 + int(taken * (_GROWTH - 1)), _MOST_STEPS_AT_ONCE, n_steps - taken)
        gradient = form.pulls - form.products @ coefficients.astype(np.float32)
        _descend(form.products, gradient, coefficients, threshold, 2 * step, count, *room)
        taken += count
        yield taken, coefficients.copy()
        within = np.abs(sums(terms, coefficients, events)) < 1
        crossed = within != counted
        form.add(terms, events.at(crossed, np.where(within[crossed], 1, -1)))
        counted = within


@kernel
def _descend(
    products: Float32s,
    gradient: Float64s,
    coefficients: Float64s,
    threshold: float,
    step: float,
    count: int,
    move: Float32s,
    change: Float32s,
) -> None:
    for _ in range(count):
        largest = 0.0
        for k in range(1, len(gradient)):
            largest = max(largest, abs(gradient[k]))
        change[:] = 0
        for k in range(len(gradient)):
            moves = k == 0 or abs(gradient[k]) >= threshold * largest  # the constant always does
            move[k] = size = float32(gradient[k] * moves)
            if moves:
                row = products[k]
                for m in range(len(change)):
                    change[m] += size * row[m]
        slope = curvature = 0.0
        for k in range(len(gradient)):
            slope += move[k] * gradient[k]
            curvature += move[k] * change[k]
        if not curvature > 0:
            return
        length = min(step, slope / curvature)  # never past the lowest point, so it cannot diverge
        for k in range(len(gradient)):
            coefficients[k] += length * move[k]
            gradient[k] -= length * change[k]
