"""What the predictors that keep their training events share."""

import numpy as np

from pytmva._arrays import Float32s, Float64s, Integers, require_finite
from pytmva._jit import inner
from pytmva.numerics.search_tree import MAX_VARIABLES
from pytmva.predictors.base import COSTLY_TASK, Predictor


class StoredEvents(Predictor, frozen=True):
    points: Float32s
    weights: Float32s

    def __post_init__(self) -> None:
        if not 1 <= self.n_inputs <= MAX_VARIABLES:
            raise ValueError(f"it has {self.n_inputs} variables; the limit is {MAX_VARIABLES}")
        require_finite("points", self.points, np.float32, None, self.n_inputs)
        require_finite("weights", self.weights, np.float32, len(self.points))
        if not (self.weights > 0).any():
            raise ValueError("it stores no event of positive weight")

    @property
    def least_task(self) -> int:
        return COSTLY_TASK

    @property
    def n_outputs(self) -> int:
        return 1


@inner
def finish_means(total: float, ranges: Float32s, shares: bool, out: Float64s) -> None:
    """Turn weighted sums into means within `ranges`. Signed weights can give any mean, or none."""
    whole = 0.0
    for j in range(len(out)):
        low, high = ranges[0, j], ranges[1, j]
        out[j] = min(max(out[j] / total, low), high) if total > 0 else (low + high) / 2
        whole += out[j]
    for j in range(len(out) if shares else 0):
        out[j] /= whole


def slot_weights(weights: Float32s, order: Integers) -> Float32s:
    """Return the weight in each slot of a search tree, with 0 where the last leaf is padded."""
    return weights[order] * (np.arange(len(order)) < len(weights))
