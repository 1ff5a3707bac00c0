"""RuleFit's model: a sum over boxes, and over the variables with their tails clipped."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import float32, uint64

from pytmva._arrays import Float32s, Float64s, Integers, require, require_finite
from pytmva._jit import inlined, inner, kernel
from pytmva.numerics.stack import stack_array
from pytmva.predictors.base import Predictor, scores_events

_BLOCK = 512


class PackedRules(NamedTuple):
    starts: Integers
    variables: Integers
    intervals: Float32s
    coefficients: Float64s
    ranges: Float64s
    slopes: Float64s
    offset: float


class Rules(Predictor, frozen=True, tag="rules"):
    """`offset`, the coefficient of each rule that holds, and `slopes @ clip(x, ranges)`."""

    starts: Integers
    """Rule r holds if the conditions from `starts[r]` up to `starts[r + 1]` all do."""
    variables: Integers
    intervals: Float32s
    """Each condition's lowest and highest value of its variable, both included."""
    coefficients: Float64s
    ranges: Float64s
    slopes: Float64s
    offset: float

    def __post_init__(self) -> None:
        require_finite("coefficients", self.coefficients, np.float64, None)
        require("starts", self.starts, np.int64, len(self.coefficients) + 1)
        if self.starts[0] != 0 or (self.starts[1:] <= self.starts[:-1]).any():
            raise ValueError("a rule has no conditions")
        require("variables", self.variables, np.int64, self.starts[-1])
        if ((self.variables < 0) | (self.variables >= self.n_inputs)).any():
            raise ValueError("a rule cuts on a variable that does not exist")
        require("intervals", self.intervals, np.float32, len(self.variables), 2)
        if np.isnan(self.intervals).any() or not np.isfinite(self.offset):
            raise ValueError("a cut or the offset is not a number")
        require_finite("ranges", self.ranges, np.float64, self.n_inputs, 2)
        require_finite("slopes", self.slopes, np.float64, self.n_inputs)

    @property
    def n_outputs(self) -> int:
        return 1

    @cached_property
    def packed(self) -> PackedRules:
        return PackedRules._make(getattr(self, name) for name in PackedRules._fields)

    def score(self, values: Float32s, out: Float64s) -> None:
        _score_events(self.packed, np.ascontiguousarray(values.T), out.reshape(-1))

    def holding(self, values: Float32s) -> Float32s:
        """Return, in the shape (rules, events), 1 where a rule holds and else 0."""
        table = np.empty((len(self.coefficients), len(values)), np.float32)
        _mark_all(self.packed, np.ascontiguousarray(values.T), table)
        return table


@inlined
def _linear_term(rules: PackedRules, j: int, x: float) -> float:
    return rules.slopes[j] * min(max(x, rules.ranges[j, 0]), rules.ranges[j, 1])


@inner
def _score_event(rules: PackedRules, x: Float32s, out: Float64s) -> None:
    total = rules.offset
    for rule in range(len(rules.coefficients)):
        holds = True
        for k in range(uint64(rules.starts[rule]), uint64(rules.starts[rule + 1])):
            value = x[uint64(rules.variables[k])]
            holds &= (value >= rules.intervals[k, 0]) & (value <= rules.intervals[k, 1])
        total += rules.coefficients[rule] * holds
    for j in range(len(x)):
        total += _linear_term(rules, j, x[j])
    out[0] = total


@inner
def _mark(rules: PackedRules, rule: int, columns: Float32s, first: int, holds: Float32s) -> None:
    """Test one rule on many events, which vectorises."""
    holds[:] = 1
    for k in range(rules.starts[rule], rules.starts[rule + 1]):
        x = columns[rules.variables[k]][first:]
        low, high = rules.intervals[k, 0], rules.intervals[k, 1]
        for i in range(len(holds)):
            holds[i] *= float32((x[i] >= low) & (x[i] <= high))


@kernel
def _mark_all(rules: PackedRules, columns: Float32s, table: Float32s) -> None:
    for rule in range(len(table)):
        _mark(rules, rule, columns, 0, table[rule])


@kernel
def _score_events(rules: PackedRules, columns: Float32s, out: Float64s) -> None:
    for first in range(0, len(out), _BLOCK):
        totals = out[first : first + _BLOCK]
        holds = stack_array(_BLOCK, len(totals), float32)
        totals[:] = rules.offset
        for rule in range(len(rules.coefficients)):
            coefficient = rules.coefficients[rule]
            if coefficient != 0:
                _mark(rules, rule, columns, first, holds)
                for i in range(len(totals)):
                    totals[i] += coefficient * holds[i]
        for j in range(len(columns)):
            for i in range(len(totals)):
                totals[i] += _linear_term(rules, j, columns[j, first + i])


scores_events(PackedRules, _score_event)
