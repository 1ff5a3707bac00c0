"""A user's formula, with a set of parameters for each output."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Float32s, Float64s, Integers, require_finite
from pytmva._jit import inner, kernel
from pytmva.predictors.base import Predictor, scores_events
from pytmva.predictors.program import PackedProgram, Program, run


class PackedFunction(NamedTuple):
    program: PackedProgram
    parameters: Float64s
    wholes: Integers
    softmax: bool


class Function(Predictor, frozen=True, tag="function"):
    """The program reads the parameters in place of spectators."""

    program: Program
    parameters: Float64s
    """Shape (outputs, parameters)."""
    softmax: bool

    def __post_init__(self) -> None:
        require_finite("parameters", self.parameters, np.float64, None, None)
        if not len(self.parameters):
            raise ValueError("the formula has no outputs")
        self.program.check(self.n_inputs, self.parameters.shape[1])

    @property
    def n_outputs(self) -> int:
        return len(self.parameters)

    @cached_property
    def packed(self) -> PackedFunction:
        wholes = np.where(np.abs(self.parameters) < 2.0**63, self.parameters, 0).astype(np.int64)
        return PackedFunction(self.program.packed, self.parameters, wholes, self.softmax)

    def score(self, values: Float32s, out: Float64s) -> None:
        _score_events(self.packed, values, out)


@inner
def _score_event(function: PackedFunction, x: Float32s, out: Float64s) -> None:
    largest = -np.inf
    for k in range(len(out)):
        out[k] = run(function.program, x, function.parameters[k], function.wholes[k])
        largest = max(largest, out[k])
    if function.softmax:
        total = 0.0
        for k in range(len(out)):
            out[k] = math.exp(out[k] - largest)
            total += out[k]
        for k in range(len(out)):
            out[k] /= total


@kernel
def _score_events(function: PackedFunction, values: Float32s, out: Float64s) -> None:
    for i in range(len(values)):
        _score_event(function, values[i], out[i])


scores_events(PackedFunction, _score_event)
