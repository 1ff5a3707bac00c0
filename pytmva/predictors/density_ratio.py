"""s / (s + b) or each class's share, from densities in all the variables together."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from pytmva._arrays import Float32s, Float64s, require_finite
from pytmva._jit import inner, kernel
from pytmva.numerics.intrinsics import stack_space
from pytmva.numerics.search_tree import MAX_VARIABLES
from pytmva.predictors.base import Predictor, score_event, scores_events
from pytmva.predictors.kernel_density import KernelDensity
from pytmva.predictors.mixture_density import MixtureDensity

LogDensity = KernelDensity | MixtureDensity


class PackedRatio(NamedTuple):
    signal: Any
    background: Any
    box: Float32s


class PackedShares(NamedTuple):
    densities: Any
    """A tuple, with one for each class."""
    log_priors: Float64s
    box: Float32s


class DensityRatio(Predictor, frozen=True, tag="density_ratio"):
    signal: LogDensity
    background: LogDensity
    box: Float32s
    """The training range, shape (2, variables). Beyond it the densities say nothing, so an event
    there gets the score of the nearest point inside."""
    others: tuple[LogDensity, ...] = ()
    """In multiclass, `signal` and `background` are the first two classes, and these follow."""
    priors: tuple[float, ...] = ()
    """In multiclass, the classes' total weights."""

    @classmethod
    def of(
        cls, densities: Sequence[LogDensity], box: Float32s, priors: Iterable[float] = ()
    ) -> Self:
        first, second, *others = densities
        return cls(first.n_inputs, first, second, box, tuple(others), tuple(map(float, priors)))

    def __post_init__(self) -> None:
        require_finite("box", self.box, np.float32, 2, self.n_inputs)
        if self.n_inputs > MAX_VARIABLES or any(
            d.n_inputs != self.n_inputs for d in self.densities
        ):
            raise ValueError(
                f"the densities differ in their variables, or have over {MAX_VARIABLES}"
            )
        if self.priors or self.others:
            require_finite("priors", np.array(self.priors), np.float64, len(self.densities))
            if min(self.priors) <= 0 or len(set(map(type, self.densities))) > 1:
                raise ValueError("a prior is not positive, or the densities differ in kind")

    @property
    def densities(self) -> tuple[LogDensity, ...]:
        return self.signal, self.background, *self.others

    @property
    def n_outputs(self) -> int:
        return len(self.priors) or 1

    @cached_property
    def packed(self) -> PackedRatio | PackedShares:
        if self.priors:
            densities = tuple(density.packed for density in self.densities)
            return PackedShares(densities, np.log(self.priors), self.box)
        return PackedRatio(self.signal.packed, self.background.packed, self.box)

    def score(self, values: Float32s, out: Float64s) -> None:
        _score_events(self.packed, values, out)


@inner
def _move_inside(box: Float32s, event: Float32s, x: Any) -> None:
    for j in range(len(event)):
        x[j] = min(max(event[j], box[0, j]), box[1, j])


@inner
def _score_ratio(ratio: PackedRatio, event: Float32s, out: Float64s) -> None:
    x = stack_space(MAX_VARIABLES, np.float32)
    _move_inside(ratio.box, event, x)
    score_event(ratio.signal, x, out)
    log_signal = out[0]
    score_event(ratio.background, x, out)
    out[0] = 1 / (1 + math.exp(out[0] - log_signal))


@inner
def _score_shares(shares: PackedShares, event: Float32s, out: Float64s) -> None:
    x = stack_space(MAX_VARIABLES, np.float32)
    _move_inside(shares.box, event, x)
    largest, total = -math.inf, 0.0
    for k in range(len(out)):
        score_event(shares.densities[k], x, out[k:])
        out[k] += shares.log_priors[k]
        largest = max(largest, out[k])
    for k in range(len(out)):
        out[k] = math.exp(out[k] - largest)
        total += out[k]
    for k in range(len(out)):
        out[k] /= total


@kernel
def _score_events(packed: PackedRatio | PackedShares, values: Float32s, out: Float64s) -> None:
    for i in range(len(values)):
        score_event(packed, values[i], out[i])


scores_events(PackedRatio, _score_ratio)
scores_events(PackedShares, _score_shares)
