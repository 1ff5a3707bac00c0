"""A user's formula, with a set of parameters for each output."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Float32s, Float64s, Integers, require_finite
from pytmva._jit import allocating_kernel, inner
from pytmva.numerics.dense import BLOCK, fill_block
from pytmva.numerics.lanes import new_block, store_block
from pytmva.numerics.softmax import softmax_in_place
from pytmva.predictors.base import Predictor, scores_events
from pytmva.predictors.program import ROOM, PackedProgram, Program, run, run_lanes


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
        _score_events(self.packed, values, BLOCK, out)


@inner
def _score_event(function: PackedFunction, x: Float32s, out: Float64s) -> None:
    for k in range(len(out)):
        out[k] = run(function.program, x, function.parameters[k], function.wholes[k])
    if function.softmax:
        softmax_in_place(out)


@allocating_kernel
def _score_events(function: PackedFunction, values: Float32s, lanes: int, out: Float64s) -> None:
    block, scores = new_block(values.shape[1]), np.empty(out.shape[1] * BLOCK)
    real, whole = np.empty(ROOM * BLOCK), np.empty(ROOM * BLOCK, np.int64)
    for first in range(0, len(values), BLOCK):
        fill_block(values[first:], block)
        for k, parameters in enumerate(function.parameters):
            shared = parameters, function.wholes[k], 0
            run_lanes(function.program, block, lanes, shared, (real, whole))
            own = scores[k * lanes :]
            for i in range(lanes):
                own[i] = real[i]
        store_block(scores, out[first:])
    for i in range(len(out) if function.softmax else 0):
        softmax_in_place(out[i])


scores_events(PackedFunction, _score_event)
