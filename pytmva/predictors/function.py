"""A user's formula, with a set of parameters for each output."""

from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Float32s, Float64s, Integers, require_finite
from pytmva.data.formula_steps import Step
from pytmva.numerics.dense import BLOCK
from pytmva.numerics.softmax import softmax_of_lanes
from pytmva.numerics.stack import stack_array
from pytmva.predictors.lanewise import Lanewise, scores_lanes
from pytmva.predictors.linear import PackedLinear
from pytmva.predictors.program import ROOM, PackedProgram, Program, run_lanes

_STACK = ROOM * BLOCK


class PackedFunction(NamedTuple):
    program: PackedProgram
    parameters: Float64s
    wholes: Integers
    softmax: bool


class Function(Lanewise, frozen=True, tag="function"):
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
    def packed(self) -> PackedFunction | PackedLinear:
        if not self.softmax and self.program.steps == _plain_sum(self.n_inputs):
            factors = self.parameters[:, 1 : 1 + self.n_inputs]
            return PackedLinear(factors.copy(), self.parameters[:, 0].copy())
        wholes = np.where(np.abs(self.parameters) < 2.0**63, self.parameters, 0).astype(np.int64)
        return PackedFunction(self.program.packed, self.parameters, wholes, self.softmax)


@cache
def _plain_sum(count: int) -> tuple[Step, ...]:
    """Return the steps of the default formula, (0)+(1)*x0+(2)*x1 and so on."""
    steps: list[Step] = [("SPECTATOR", 0)]
    for j in range(count):
        steps += ("SPECTATOR", j + 1), ("VARIABLE", j), ("MULTIPLY", 0), ("ADD", 0)
    return tuple(steps)


def _score_lanes(function: PackedFunction, x: Float32s, lanes: int, out: Float64s) -> None:
    real, whole = stack_array(_STACK, _STACK, np.float64), stack_array(_STACK, _STACK, np.int64)
    for k, parameters in enumerate(function.parameters):
        run_lanes(function.program, x, lanes, (parameters, function.wholes[k], 0), (real, whole))
        own = out[k * lanes :]
        for i in range(lanes):
            own[i] = real[i]
    if function.softmax:
        softmax_of_lanes(out, lanes)


scores_lanes(PackedFunction, _score_lanes)
