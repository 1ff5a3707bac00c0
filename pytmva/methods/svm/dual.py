"""The exact solver, for the dual problem.

Each round solves it for a few hundred events, by sequential minimal optimisation with the choice
of pairs of Fan, Chen and Lin (2005), and then updates all events in one vectorised sum. So the only
matrix is that of those few. The unknowns are alpha times the label.
"""

import math
from typing import NamedTuple

import numpy as np

from pytmva import log
from pytmva._arrays import Array, Bools, Float32s, Float64s, Integers
from pytmva._jit import inner, kernel
from pytmva.errors import DataError
from pytmva.methods.svm.problem import Events, Solution
from pytmva.numerics.kernel_functions import Expansion, Kernel, kernel_matrix

_FRESH, _RETAINED = 512, 384  # events in a round
_LEAST_ROUNDS = 10  # in a pass
_STEPS_PER_ROUND = 10_000
_FLAT = 1e-12  # the least curvature, for equal events and kernels that are not positive definite
_INDEX_BITS, _MAGNITUDE_BITS, _NO_KEY = 2**12 - 1, 2**63 - 1, -(2**63)
_GAP_LEFT = 0.1  # of a round's first gap; more precision would be undone by the next round


class _State(NamedTuple):
    values: Float32s
    coefficients: Float64s
    residuals: Float64s
    """The output that just reaches the margin, minus the present one without the offset."""
    lower: Float64s
    upper: Float64s

    def part(self, rows: Array) -> "_State":
        arrays: list[Array] = [array[rows] for array in self]
        return _State(*arrays)

    @property
    def free(self) -> Bools:
        return (self.lower < self.coefficients) & (self.coefficients < self.upper)

    def pressures(self) -> tuple[Float64s, Float64s]:
        """Return the residuals of those that can rise, and fall. They part at the optimum."""
        return (
            np.where(self.coefficients < self.upper, self.residuals, -np.inf),
            np.where(self.coefficients > self.lower, self.residuals, np.inf),
        )

    def take_up(self, rows: Array, part: "_State", function: Kernel) -> Expansion:
        """Copy a part's coefficients, and return the change in the output."""
        changes = part.coefficients - self.coefficients[rows]
        self.coefficients[rows] = part.coefficients
        return Expansion.of(function, part.values[changes != 0], changes[changes != 0])


def solve_dual(
    events: Events, function: Kernel, cost: float, tolerance: float, passes: int
) -> Solution:
    bounds = events.labels * events.weights * cost
    goals = events.labels * events.margins
    state = _State(events.values, 0 * bounds, goals, bounds.clip(max=0), bounds.clip(min=0))
    rounds = max(_LEAST_ROUNDS, math.ceil(len(bounds) / _FRESH))
    with log.progress("Solving the dual", 100) as advance:
        shown = 0
        for remaining in range(passes, -1, -1):
            rising, falling = state.pressures()
            top, bottom = float(rising.max()), float(falling.min())
            converged = top - bottom <= 2 * tolerance
            if converged or not remaining:
                break
            done = max(shown, int(100 * math.log((top - bottom) / 2) / math.log(tolerance)))
            advance(done - shown)
            shown = done

            active = (rising >= bottom) | (falling <= top)  # the others have no reason to move
            part = state.part(active)
            _take_rounds(part, function, tolerance, rounds)
            change = state.take_up(active, part, function)
            state.residuals[active] = part.residuals
            state.residuals[~active] -= change.at(state.values[~active])

    offset = state.residuals[state.free].mean() if state.free.any() else (top + bottom) / 2
    support = state.part(state.coefficients != 0)
    return Solution(support.values, support.coefficients, float(offset), converged)


def _take_rounds(state: _State, function: Kernel, tolerance: float, rounds: int) -> None:
    """Take the worst events each time, with the latest that are off their bounds, or it zigzags."""
    last_chosen = np.zeros(len(state.values))
    for number in range(1, rounds + 1):
        rising, falling = state.pressures()
        gap = rising.max() - falling.min()
        if gap <= 2 * tolerance:
            return
        recent = np.flatnonzero(state.free)
        recent = recent[_largest(last_chosen[recent], _RETAINED)]
        for pressure in rising, -falling:
            last_chosen[_largest(pressure, _FRESH // 2)] = number
        chosen = last_chosen == number
        chosen[recent] = True

        part = state.part(np.flatnonzero(chosen))
        matrix = kernel_matrix(function, part.values, part.values)
        diagonal = matrix.diagonal().astype(np.float64)
        if not np.isfinite(diagonal).all():
            raise DataError("The SVM's kernel overflows. Scale the variables with a VarTransform.")
        _optimise(matrix, diagonal, *part[1:], max(tolerance, _GAP_LEFT * gap))
        state.residuals[:] -= state.take_up(chosen, part, function).at(state.values)


def _largest(values: Float64s, count: int) -> Integers:
    return (
        np.argpartition(values, -count)[-count:] if len(values) > count else np.arange(len(values))
    )


@kernel
def _optimise(
    matrix: Float32s,
    diagonal: Float64s,
    coefficients: Float64s,
    residuals: Float64s,
    lower: Float64s,
    upper: Float64s,
    gap: float,
) -> None:
    for _ in range(_STEPS_PER_ROUND):
        highest = lowest = best = _NO_KEY
        for k in range(len(residuals)):
            residual = residuals[k]
            highest = max(highest, _key(residual if coefficients[k] < upper[k] else -np.inf, k))
            lowest = max(lowest, _key(-residual if coefficients[k] > lower[k] else -np.inf, k))
        i = highest & _INDEX_BITS
        top, own, row = residuals[i], diagonal[i], matrix[i]
        if top - residuals[lowest & _INDEX_BITS] <= gap:
            return
        for k in range(len(residuals)):
            slope = max(top - residuals[k], 0.0) * (coefficients[k] > lower[k])
            best = max(best, _key(slope * slope / max(own + diagonal[k] - 2 * row[k], _FLAT), k))
        j = best & _INDEX_BITS
        step = (top - residuals[j]) / max(own + diagonal[j] - 2 * row[j], _FLAT)
        room_up, room_down = upper[i] - coefficients[i], coefficients[j] - lower[j]
        step = min(step, room_up, room_down)
        coefficients[i] = upper[i] if step == room_up else coefficients[i] + step
        coefficients[j] = lower[j] if step == room_down else coefficients[j] - step
        other = matrix[j]
        for k in range(len(residuals)):
            residuals[k] -= step * (np.float64(row[k]) - other[k])


@inner
def _key(value: float, index: int) -> int:
    """Return an integer that sorts like `value` and ends in `index`. Maxima of these vectorise."""
    bits = int(np.float64(value).view(np.int64))
    return (bits ^ ((bits >> 63) & _MAGNITUDE_BITS)) & ~_INDEX_BITS | index
