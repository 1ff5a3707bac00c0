"""A support vector machine's decision function."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Float32s, Float64s, require_finite
from pytmva._jit import kernel
from pytmva.numerics.kernel_functions import (
    GAUSSIAN,
    POLYNOMIAL,
    SIGMOID,
    Basis,
    Expansion,
    Kernel,
    sums_at,
)
from pytmva.predictors.base import COSTLY_TASK, Predictor, scores_events

MAX_ORDER = 20


class PackedSupportVectors(NamedTuple):
    basis: Basis
    coefficients: Float64s
    """Those of an `Expansion` for each output."""
    offsets: Float64s
    logistic: bool


class SupportVectors(Predictor, frozen=True, tag="support vectors"):
    """The logistic function of `Σ coefficients K(vectors, x) + offset`."""

    kernel: Kernel
    vectors: Float32s
    coefficients: Float64s
    offset: float
    target_offsets: tuple[float, ...] = ()
    """With any, there is no logistic function. Each target adds its own to `offset`, and has a row
    of `coefficients`."""

    def __post_init__(self) -> None:
        shape, scales, theta, order = self.kernel
        require_finite("scales", scales, np.float32, self.n_inputs)
        require_finite("vectors", self.vectors, np.float32, None, self.n_inputs)
        rows = [self.n_outputs] if self.target_offsets else []
        require_finite("coefficients", self.coefficients, np.float64, *rows, len(self.vectors))
        if shape not in (GAUSSIAN, POLYNOMIAL, SIGMOID) or not 1 <= order <= MAX_ORDER:
            raise ValueError(f"the kernel is unknown, or its order is not from 1 to {MAX_ORDER}")
        if shape == GAUSSIAN and (scales < 0).any():
            raise ValueError("a Gaussian kernel's gamma is negative")
        if not np.isfinite([theta, self.offset, *self.target_offsets]).all():
            raise ValueError("the offset or a parameter of the kernel is not finite")

    @property
    def least_task(self) -> int:
        return COSTLY_TASK

    @property
    def n_outputs(self) -> int:
        return len(self.target_offsets) or 1

    @cached_property
    def packed(self) -> PackedSupportVectors:
        rows = np.atleast_2d(self.coefficients)
        expansions = [Expansion.of(self.kernel, self.vectors, row) for row in rows]
        return PackedSupportVectors(
            expansions[0].basis,
            np.stack([expansion.coefficients for expansion in expansions]),
            self.offset + np.array(self.target_offsets or [0.0]),
            not self.target_offsets,
        )

    def score(self, values: Float32s, out: Float64s) -> None:
        _score_events(self.packed, values.reshape(-1), out.reshape(-1))


@kernel
def _score_events(machine: PackedSupportVectors, events: Float32s, out: Float64s) -> None:
    """The events lie end to end, as do their outputs."""
    count = len(machine.offsets)
    for j in range(count):
        own = out[j::count]
        sums_at(Expansion(machine.basis, machine.coefficients[j]), events, own)
        for i in range(len(own)):
            total = own[i] + machine.offsets[j]
            own[i] = 1 / (1 + math.exp(-total)) if machine.logistic else total


scores_events(PackedSupportVectors, _score_events)
