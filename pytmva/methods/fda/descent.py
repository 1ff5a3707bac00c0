"""Levenberg and Marquardt's descent within limits.

scipy's own takes neither negative weights nor cross-entropy, so it solves only each step.
"""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.optimize import lsq_linear
from scipy.special import log_softmax, softmax

from pytmva._arrays import Float32s, Float64s
from pytmva._threads import slices
from pytmva.predictors.function import Function

_TOLERANCE = 1e-10  # of the loss
_NUDGE = 1e-6
_DAMPINGS = 10.0 ** np.arange(-12, 7, 2)
_BLOCK = 8192


class Objective(NamedTuple):
    """The mean squared error of one output, or with several the cross-entropy of their softmax."""

    function: Function
    values: Float32s
    truth: Float64s
    weights: Float64s
    limits: Float64s

    def outputs(self, parameters: Float64s, rows: slice = slice(None)) -> Float64s:
        out = np.empty(self.truth[rows].shape)
        replace(self.function, parameters=parameters).score(self.values[rows], out)
        return out

    def loss(self, parameters: Float64s) -> float:
        out = self.outputs(parameters)
        losses = (
            -self.truth * log_softmax(out, 1) if len(parameters) > 1 else (out - self.truth) ** 2
        )
        total = float(self.weights @ losses.sum(axis=1))
        return total if np.isfinite(total) else np.inf

    def slopes(self, parameters: Float64s, nudges: Float64s) -> tuple[Float64s, Float64s]:
        """Return the gradient, and Gauss and Newton's curvature, up to a common factor."""
        outputs, count = parameters.shape
        gradient, curvature = np.zeros((outputs, count)), np.zeros((outputs, count) * 2)
        total = np.abs(self.weights).sum()
        for rows in slices(len(self.values), _BLOCK):
            out, weights = self.outputs(parameters, rows), self.weights[rows] / total
            nudged = [self.outputs(parameters + nudges * unit, rows) for unit in np.eye(count)]
            jacobians = ((nudged - out) / nudges.T[:, None]).transpose(2, 0, 1)
            out = softmax(out, 1) if outputs > 1 else out
            for k, own in enumerate(jacobians):
                gradient[k] += own @ (weights * (out[:, k] - self.truth[rows, k]))
                for m, other in enumerate(jacobians):
                    bend = out[:, k] * ((k == m) - out[:, m]) if outputs > 1 else 1
                    curvature[k, :, m] += own * (weights * bend) @ other.T
        return gradient.ravel(), curvature.reshape(gradient.size, -1)


def descend(objective: Objective, start: Float64s, most_steps: int) -> tuple[float, Float64s]:
    """Return the loss and the parameters (outputs, parameters) at a minimum near `start`."""
    low, high = np.tile(objective.limits, (len(start), 1)).T
    point, loss, sizes, level = start.ravel(), objective.loss(start), np.ones(start.size), 0
    spread = float(objective.truth.std()) or 1.0
    for _ in range(most_steps):
        nudges = _NUDGE * np.maximum(np.abs(point), sizes) * np.where(point < high, 1, -1)
        gradient, curvature = objective.slopes(*(a.reshape(start.shape) for a in (point, nudges)))
        free = (curvature.diagonal() != 0) & (low < high)
        if not (free.any() and np.isfinite(curvature).all() and np.isfinite(gradient).all()):
            break
        # In these units every parameter moves the output alike, whatever the variables' units.
        units = np.abs(curvature.diagonal()[free]) ** -0.5
        sizes[free] = np.minimum(spread * units, (high - low)[free])
        bends, axes = np.linalg.eigh(curvature[np.ix_(free, free)] * units * units[:, None])
        pull = -(gradient[free] * units) @ axes / spread
        room = [(end - point)[free] / (spread * units) for end in (low, high)]
        before = loss
        for level in range(max(level - 1, 0), len(_DAMPINGS)):  # noqa: B020
            roots = np.sqrt(np.abs(bends) + _DAMPINGS[level])
            step = lsq_linear((axes * roots).T, pull / roots, room, "bvls").x
            trial = point.copy()
            trial[free] = (point[free] + step * spread * units).clip(low[free], high[free])
            if np.isfinite(trial).all():
                found = objective.loss(trial.reshape(start.shape))
                if found < loss:
                    point, loss = trial, found
                    break
        if not before - loss > _TOLERANCE * abs(loss):
            break
    return loss, point.reshape(start.shape)
