"""A support vector machine's decision function."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Float32s, Float64s, require
from pytmva._jit import inner, kernel
from pytmva.numerics.kernel_functions import (
    GAUSSIAN,
    POLYNOMIAL,
    SIGMOID,
    Expansion,
    Kernel,
    sum_at,
)
from pytmva.predictors.base import Predictor, scores_events

MAX_ORDER = 20


class PackedSupportVectors(NamedTuple):
    expansion: Expansion
    offset: float


class SupportVectors(Predictor, frozen=True, tag="support vectors"):
    """The logistic function of `Σ coefficients K(vectors, x) + offset`."""

    kernel: Kernel
    vectors: Float32s
    coefficients: Float64s
    offset: float

    def __post_init__(self) -> None:
        shape, scales, theta, order = self.kernel
        require("scales", scales, np.float32, self.n_inputs)
        require("vectors", self.vectors, np.float32, None, self.n_inputs)
        require("coefficients", self.coefficients, np.float64, len(self.vectors))
        if shape not in (GAUSSIAN, POLYNOMIAL, SIGMOID) or not 1 <= order <= MAX_ORDER:
            raise ValueError(f"the kernel is unknown, or its order is not from 1 to {MAX_ORDER}")
        if shape == GAUSSIAN and (scales < 0).any():
            raise ValueError("a Gaussian kernel's gamma is negative")
        numbers = scales, theta, self.vectors, self.coefficients, self.offset
        if not all(np.isfinite(part).all() for part in numbers):
            raise ValueError("a support vector or a parameter of the kernel is not finite")

    @property
    def n_outputs(self) -> int:
        return 1

    @cached_property
    def packed(self) -> PackedSupportVectors:
        expansion = Expansion.of(self.kernel, self.vectors, self.coefficients)
        return PackedSupportVectors(expansion, self.offset)

    def score(self, values: Float32s, out: Float64s) -> None:
        _score_events(self.packed, values, out)


@inner
def _score_event(machine: PackedSupportVectors, x: Float32s, out: Float64s) -> None:
    out[0] = 1 / (1 + math.exp(-sum_at(machine.expansion, x) - machine.offset))


@kernel
def _score_events(machine: PackedSupportVectors, values: Float32s, out: Float64s) -> None:
    for i in range(len(values)):
        _score_event(machine, values[i], out[i])


scores_events(PackedSupportVectors, _score_event)
