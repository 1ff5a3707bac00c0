"""TMVA's regulator: penalties on groups of weights, whose strengths maximise the evidence.

The method is MacKay's. Each group's prior gets the precision
gamma / |w|**2, where gamma counts the group's weights that the events determine.
"""

import numpy as np

from pytmva._arrays import Array, Float32s, Float64s, Integers
from pytmva._jit import kernel
from pytmva.methods.networks.architecture import Architecture, Workspace
from pytmva.methods.networks.passes import loss_and_gradient
from pytmva.methods.networks.problem import Problem

MAX_REGULATED = 20_000
"""The most weights, as the curvature takes a row of them for each event."""

_MOST_UPDATES = 15
_LEAST_INTERVAL = 5  # epochs
_EVENTS = 2048  # that estimate the curvature
_PRECISIONS = 1e-3, 1e5
_FIRST_PRECISION = 1.0
_FIRST_NOISE = 0.2  # the variance of a target about the output
_LEAST_CLASS_NOISE, _LEAST_TARGET_NOISE = 1e-3, 1e-7


class Regulator:
    """The groups are the weights that leave each input, and those of each later layer."""

    def __init__(self, architecture: Architecture, problem: Problem, squared_error: bool) -> None:
        self._architecture, self._events = architecture, problem.training
        self._squared_error = squared_error
        self._least_noise = _LEAST_TARGET_NOISE if problem.restoring else _LEAST_CLASS_NOISE
        self._groups = np.zeros(architecture.n_parameters, np.int64)
        first, *later = architecture.matrices(self._groups)
        first[:] = np.arange(first.shape[1])
        for index, matrix in enumerate(later):
            matrix[:] = first.shape[1] + index
        self._precisions = np.full(architecture.n_parameters, _FIRST_PRECISION)
        self._noise = _FIRST_NOISE if squared_error else 1.0

    @property
    def penalties(self) -> Float64s:
        """The multiple of each parameter that is added to the gradient of the mean loss."""
        return self._precisions * self._noise / self._events.effective_count

    def update(self, parameters: Float32s, random: np.random.Generator) -> None:
        events, architecture = self._events, self._architecture
        rows = events.draw(min(len(events), _EVENTS), random)
        slopes = np.empty((len(rows), len(parameters)), np.float32)
        work = architecture.workspace(1)
        loss = _event_gradients(architecture, parameters, events.drawing_table, rows, work, slopes)
        if self._squared_error:
            self._noise = max(
                2 * loss / (len(rows) * len(architecture.precisions)), self._least_noise
            )
        # The products of these rows sum to the Fisher information, in units of the prior's.
        scaled = slopes * (
            np.sqrt(events.effective_count / len(rows) / self._precisions) / self._noise
        )
        determined = np.bincount(self._groups, _determined_shares(scaled))
        sizes = np.bincount(self._groups, np.square(parameters, dtype=np.float64))
        self._precisions = (determined / (sizes + 1e-30)).clip(*_PRECISIONS)[self._groups]


def update_epochs(epochs: int, limit: int) -> range:
    """Return the epochs after which to update. Any earlier, all weights would seem needless."""
    interval = max(_LEAST_INTERVAL, epochs // _MOST_UPDATES)
    return range(max(interval, epochs // 3), epochs, interval)[:limit]


def _determined_shares(rows: Array) -> Float64s:
    """Return the diagonal of F / (F + 1) for F = rows.T @ rows, by way of the smaller product."""
    count, size = rows.shape
    if size <= count:
        return 1 - np.linalg.inv(rows.T @ rows + np.eye(size)).diagonal()
    return (rows * np.linalg.solve(rows @ rows.T + np.eye(count), rows)).sum(axis=0)


@kernel
def _event_gradients(
    architecture: Architecture,
    parameters: Float32s,
    events: Float32s,
    rows: Integers,
    work: Workspace,
    out: Float32s,
) -> float:
    loss = 0.0
    for i in range(len(rows)):
        loss += loss_and_gradient(
            architecture, parameters, events, rows[i : i + 1], work, out[i], 0
        )
    return loss
