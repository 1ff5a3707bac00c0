"""s / (s + b), from a density of each class in all the variables together."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pytmva._arrays import Float32s, Float64s
from pytmva._jit import inner, kernel
from pytmva.numerics.intrinsics import stack_space
from pytmva.numerics.search_tree import MAX_VARIABLES
from pytmva.predictors.base import Predictor, score_event, scores_events
from pytmva.predictors.kernel_density import KernelDensity
from pytmva.predictors.mixture_density import MixtureDensity
from pytmva.predictors.stored_events import require_finite

LogDensity = KernelDensity | MixtureDensity


class PackedRatio(NamedTuple):
    signal: Any
    background: Any
    box: Float32s


class DensityRatio(Predictor, frozen=True, tag="density_ratio"):
    signal: LogDensity
    background: LogDensity
    box: Float32s
    """The training range, shape (2, variables). Beyond it the densities say nothing, so an event
    there gets the score of the nearest point inside."""

    def __post_init__(self) -> None:
        require_finite("box", self.box, np.float32, 2, self.n_inputs)
        if not self.signal.n_inputs == self.background.n_inputs == self.n_inputs <= MAX_VARIABLES:
            raise ValueError(
                f"the densities differ in their variables, or have over {MAX_VARIABLES}"
            )

    @property
    def n_outputs(self) -> int:
        return 1

    @cached_property
    def packed(self) -> PackedRatio:
        return PackedRatio(self.signal.packed, self.background.packed, self.box)

    def score(self, values: Float32s, out: Float64s) -> None:
        _score_events(self.packed, values, out)


@inner
def _score_event(ratio: PackedRatio, event: Float32s, out: Float64s) -> None:
    x = stack_space(MAX_VARIABLES, np.float32)
    for j in range(len(event)):
        x[j] = min(max(event[j], ratio.box[0, j]), ratio.box[1, j])
    score_event(ratio.signal, x, out)
    log_signal = out[0]
    score_event(ratio.background, x, out)
    out[0] = 1 / (1 + math.exp(out[0] - log_signal))


@kernel
def _score_events(ratio: PackedRatio, values: Float32s, out: Float64s) -> None:
    for i in range(len(values)):
        _score_event(ratio, values[i], out[i])


scores_events(PackedRatio, _score_event)
