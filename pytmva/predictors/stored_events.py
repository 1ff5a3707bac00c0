"""What the predictors that keep their training events share."""

import numpy as np

from pytmva._arrays import Array, Float32s, Integers, require
from pytmva.numerics.search_tree import MAX_VARIABLES
from pytmva.predictors.base import Predictor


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
    def n_outputs(self) -> int:
        return 1


def slot_weights(weights: Float32s, order: Integers) -> Float32s:
    """Return the weight in each slot of a search tree, with 0 where the last leaf is padded."""
    return weights[order] * (np.arange(len(order)) < len(weights))


def require_finite(name: str, array: Array, dtype: type, *shape: int | None) -> None:
    require(name, array, dtype, *shape)
    if not np.isfinite(array).all():
        raise ValueError(f"'{name}' is not finite")
