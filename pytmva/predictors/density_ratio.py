"""s / (s + b) or each class's share, from densities in all the variables together."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from pytmva._arrays import Float32s, Float64s, require_finite
from pytmva._jit import inlined, inner, kernel
from pytmva.numerics.intrinsics import stack_space
from pytmva.numerics.search_tree import MAX_VARIABLES
from pytmva.numerics.softmax import softmax_of_lanes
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
    def least_task(self) -> int:
        return self.signal.least_task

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
        inside, logs = np.empty_like(values), np.empty((len(self.densities), len(values), 1))
        _move_all_inside(self.box, values, inside)
        for density, own in zip(self.densities, logs, strict=True):
            density.score(inside, own)
        if isinstance(self.packed, PackedShares):
            _finish_shares(self.packed.log_priors, logs, out)
        else:
            _finish_ratios(logs, out)


@inlined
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
    out[0] = _ratio(log_signal, out[0])


@inlined
def _ratio(log_signal: float, log_background: float) -> float:
    return 1 / (1 + math.exp(log_background - log_signal))


@inner
def _score_shares(shares: PackedShares, event: Float32s, out: Float64s) -> None:
    x = stack_space(MAX_VARIABLES, np.float32)
    _move_inside(shares.box, event, x)
    for k in range(len(out)):
        score_event(shares.densities[k], x, out[k:])
    _to_shares(shares.log_priors, out)


@inner
def _to_shares(log_priors: Float64s, out: Float64s) -> None:
    for k in range(len(out)):
        out[k] += log_priors[k]
    softmax_of_lanes(out, 1)


@kernel
def _move_all_inside(box: Float32s, values: Float32s, inside: Float32s) -> None:
    for i in range(len(values)):
        _move_inside(box, values[i], inside[i])


@kernel
def _finish_ratios(logs: Float64s, out: Float64s) -> None:
    for i in range(len(out)):
        out[i, 0] = _ratio(logs[0, i, 0], logs[1, i, 0])


@kernel
def _finish_shares(log_priors: Float64s, logs: Float64s, out: Float64s) -> None:
    for i in range(len(out)):
        for k in range(len(logs)):
            out[i, k] = logs[k, i, 0]
        _to_shares(log_priors, out[i])


scores_events(PackedRatio, _score_ratio)
scores_events(PackedShares, _score_shares)
