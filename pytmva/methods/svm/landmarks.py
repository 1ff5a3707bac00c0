"""The approximate solver for large samples: kernels on some landmarks only (Nyström's method).

Every event still counts in the loss. The hinge's corner is rounded off, so that Newton's method can
solve the primal problem. A step takes two sums over all events, and no matrix of them is kept.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from pytmva import log
from pytmva._arrays import Float32s, Float64s, Integers
from pytmva._memory import require_memory
from pytmva._threads import parallel_map, slices
from pytmva.methods.svm.problem import Events, Solution
from pytmva.numerics.kernel_functions import Expansion, Kernel, kernel_matrix

_ROUNDING = 0.25  # the half-width of the hinge's corner
_LEAST_EIGENVALUE = 1e-7  # of the largest; a float32 kernel resolves no less
_CURVATURE_EVENTS = 10  # for each landmark
_ROWS_PER_TASK = 2048
_MOST_STEPS = 50


class _Loss(NamedTuple):
    costs: Float64s
    labels: Float64s
    margins: Float64s

    def pulls(self, outputs: Float64s) -> Float64s:
        """Return minus the slope at each event, which the dual calls alpha times the label."""
        inside = (self.margins + _ROUNDING - self.labels * outputs) / (2 * _ROUNDING)
        return self.costs * self.labels * inside.clip(0, 1)

    def curvatures(
        self, outputs: Float64s, most: int, random: np.random.Generator
    ) -> tuple[Integers, Float64s]:
        """Return about `most` events with curvatures that stand for those of all.

        Events away from the corner get a little too, or the first steps would have none to go by.
        """
        distances = np.maximum(abs(self.labels * outputs - self.margins) / _ROUNDING, 1)
        curvatures = self.costs / (2 * _ROUNDING) / distances**6
        chances = np.minimum(curvatures * most / curvatures.sum(), 1)
        rows = np.flatnonzero(random.random(len(chances)) < chances)
        return rows, curvatures[rows] / chances[rows]


def solve_on_landmarks(
    events: Events,
    function: Kernel,
    cost: float,
    tolerance: float,
    passes: int,
    count: int,
    seed: int,
) -> Solution:
    random = np.random.default_rng(seed)
    chosen = random.choice(len(events.labels), min(count, len(events.labels)), replace=False)
    size = 4 * 8 * len(chosen) ** 2  # the kernel matrix, its eigenvectors, and room to find them
    require_memory(size, f"{len(chosen):,} landmarks", "Lower NLandmarks.")
    landmarks = events.values[np.sort(chosen)]
    eigenvalues, axes = np.linalg.eigh(
        kernel_matrix(function, landmarks, landmarks).astype(np.float64)
    )
    kept = eigenvalues > _LEAST_EIGENVALUE * abs(eigenvalues).max()
    basis = axes[:, kept] / np.sqrt(eigenvalues[kept])  # in which the margin's norm is Euclidean

    loss = _Loss(cost * events.weights, events.labels, events.margins)
    penalised = np.append(np.ones(basis.shape[1]), 0)  # the offset comes last, and is free
    unknowns, outputs = np.zeros(len(penalised)), np.zeros(len(events.labels))
    converged, steps = False, min(passes, _MOST_STEPS)
    with log.progress("Newton steps", steps) as advance:
        for _ in range(steps):
            pulls = loss.pulls(outputs)
            pulling = pulls != 0
            sums = Expansion.of(function, events.values[pulling], pulls[pulling]).at(landmarks)
            gradient = penalised * unknowns - np.append(sums @ basis, pulls.sum())

            rows, weights = loss.curvatures(outputs, _CURVATURE_EVENTS * len(landmarks), random)
            hessian = _feature_products(function, events.values[rows], weights, landmarks, basis)
            direction = -np.linalg.solve(hessian + np.diag(penalised), gradient)

            change = Expansion.of(function, landmarks, basis @ direction[:-1]).at(events.values)
            change += direction[-1]
            length = _step_length(loss, outputs, change, unknowns[:-1], direction[:-1])
            unknowns += length * direction
            outputs += length * change
            advance(1)
            if converged := bool(length * np.sqrt(np.mean(np.square(change))) < tolerance):
                break
    return Solution(landmarks, basis @ unknowns[:-1], float(unknowns[-1]), converged)


def _step_length(
    loss: _Loss, outputs: Float64s, change: Float64s, normal: Float64s, direction: Float64s
) -> float:
    """Find the least of the objective along a line."""

    def slope(length: float) -> float:
        of_margin = (normal + length * direction) @ direction
        return float(of_margin - loss.pulls(outputs + length * change) @ change)

    if slope(0) >= 0:
        return 0.0
    longest = 1.0
    while slope(longest) < 0:
        longest *= 4
    return brentq(slope, 0, longest, rtol=1e-3)


def _feature_products(
    function: Kernel, values: Float32s, weights: Float64s, landmarks: Float32s, basis: Float64s
) -> Float64s:
    """Return the weighted products of the events' features, the last of which is constant."""
    narrow = basis.astype(np.float32)
    features = np.ones((len(values), basis.shape[1] + 1), np.float32)

    def fill(rows: slice) -> None:
        features[rows, :-1] = kernel_matrix(function, values[rows], landmarks) @ narrow

    parallel_map(fill, slices(len(values), _ROWS_PER_TASK))
    features *= np.sqrt(weights)[:, None]
    return (features.T @ features).astype(np.float64)
