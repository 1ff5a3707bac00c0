"""The exact solver, for the dual problem.

Each round solves it for a few hundred events, by sequential minimal optimisation with the choice
of pairs of Fan, Chen and Lin (2005), and then updates all events in one vectorised sum. So the only
matrix is that of those few. The unknowns are alpha times the label.
"""

import math

import numpy as np

from pytmva import log
from pytmva._arrays import Bools, Float32s, Float64s, Integers
from pytmva._jit import inner, kernel
from pytmva.errors import DataError
from pytmva.methods.svm.problem import Events, Solution
from pytmva.numerics.kernel_functions import Expansion, Kernel, kernel_matrix

_WORKING_SET = 512
_STEPS_PER_ROUND = 10 * _WORKING_SET
_FLAT = 1e-12  # the least curvature, for equal events and kernels that are not positive definite
_INDEX_BITS, _MAGNITUDE_BITS, _NO_KEY = 2**12 - 1, 2**63 - 1, -(2**63)
_GAP_LEFT = 0.1  # of a round's first gap; more precision would be undone by the next round


def solve_dual(
    events: Events, function: Kernel, cost: float, tolerance: float, passes: int
) -> Solution:
    bounds = events.labels * events.weights * cost
    lower, upper = np.minimum(bounds, 0), np.maximum(bounds, 0)
    coefficients = np.zeros(len(bounds))
    residuals = events.labels.copy()  # label minus output, without the offset
    recent: Integers = np.empty(0, np.intp)
    rounds = passes * math.ceil(2 * len(bounds) / _WORKING_SET)
    with log.progress("Solving the dual", 100) as advance:
        shown = 0
        for _ in range(rounds):
            rising = np.where(coefficients < upper, residuals, -np.inf)
            falling = np.where(coefficients > lower, residuals, np.inf)
            top, bottom = rising.max(), falling.min()
            if not top - bottom > 2 * tolerance:
                break
            done = int(100 * math.log(max(2 / (top - bottom), 1)) / -math.log(tolerance))
            advance(max(done - shown, 0))
            shown = max(done, shown)

            fresh = np.union1d(_largest(rising), _largest(-falling))
            chosen = np.union1d(fresh, recent)
            values, updated = events.values[chosen], coefficients[chosen]
            matrix = kernel_matrix(function, values, values)
            if not np.isfinite(matrix).all():
                raise DataError(
                    "The SVM's kernel overflows. Scale the variables, as VarTransform=G does."
                )
            gap = max(tolerance, _GAP_LEFT * (top - bottom))
            _optimise(
                matrix,
                matrix.diagonal().astype(np.float64),
                updated,
                residuals[chosen],
                lower[chosen],
                upper[chosen],
                gap,
            )
            changes = updated - coefficients[chosen]
            coefficients[chosen], moved = updated, changes != 0
            residuals -= Expansion.of(function, values[moved], changes[moved]).at(events.values)
            recent = _still_free(
                chosen, fresh, (lower[chosen] < updated) & (updated < upper[chosen])
            )

    free, support = (lower < coefficients) & (coefficients < upper), coefficients != 0
    offset = residuals[free].mean() if free.any() else (top + bottom) / 2
    return Solution(
        events.values[support], coefficients[support], float(offset), top - bottom <= 2 * tolerance
    )


def _largest(values: Float64s) -> Integers:
    count = min(_WORKING_SET // 4, len(values))
    return np.argpartition(-values, count - 1)[:count]


def _still_free(chosen: Integers, fresh: Integers, free: Bools) -> Integers:
    """Keep events off their bounds for the next round, newest first, or it would zigzag."""
    candidates = chosen[free]
    return candidates[np.argsort(~np.isin(candidates, fresh), kind="stable")][:_WORKING_SET]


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
    bits = np.float64(value).view(np.int64)
    return (bits ^ ((bits >> 63) & _MAGNITUDE_BITS)) & ~_INDEX_BITS | index
