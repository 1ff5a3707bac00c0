"""Function discriminant analysis: a user's formula, with its parameters fitted."""

import re
from dataclasses import replace

import numpy as np

from pytmva import log
from pytmva._arrays import Float64s
from pytmva.data.formula.parametric import PARAMETER, parametric_steps
from pytmva.data.formula_steps import OPERANDS, Op
from pytmva.data.sample import TrainingData
from pytmva.errors import DataError, OptionError
from pytmva.methods.base import Fit, Method
from pytmva.methods.fda.descent import Objective, descend
from pytmva.methods.fda.options import FDAOptions
from pytmva.methods.several_tasks import ALL_TASKS
from pytmva.methods.truth import ideal_outputs
from pytmva.predictors.function import Function
from pytmva.predictors.program import Program
from pytmva.transforms.requests import parse_chain

_SCOUTING_EVENTS, _SCOUTING_STEPS = 2000, 15
_MOST_STEPS = 200
_FINALISTS = 3
_LEADING_CONSTANT = re.compile(rf"{PARAMETER.pattern} *[+-]")


def fit(data: TrainingData, options: FDAOptions) -> Fit:
    sample, n_inputs = data.training[data.training.weights != 0], len(data.variables)
    text = options.formula or "(0)" + "".join(f"+({j + 1})*x{j}" for j in range(n_inputs))
    options = replace(options, formula=text)
    limits = options.limits()
    function = _function(text, n_inputs, np.zeros((1, len(limits))), softmax=False)
    if not function.program.columns(Op.SPECTATOR):
        raise OptionError("The Formula has no parameter to fit. They are written (0), (1), ...")

    truth = ideal_outputs(data, sample).astype(np.float64)
    weights = sample.weights.astype(np.float64)
    groups = sample.classes * (data.task == "Classification")  # two classes count alike
    weights /= np.bincount(groups, weights)[groups]
    scaling = np.empty((data.n_outputs, 0))
    if data.task == "Regression" and (units := _target_units(truth, weights, options)):
        truth, scaling = (truth - units[0]) / units[1], np.column_stack(units)
        text = f"({len(limits)})+({len(limits) + 1})*({text})"

    together = data.task == "Multiclass"
    with np.errstate(all="ignore"):  # a trial that overflows is simply a bad one
        parameters = np.concatenate(
            [
                _best(Objective(function, sample.values, part, weights, limits), options)
                for part in np.hsplit(truth, 1 if together else data.n_outputs)
            ]
        )
    if together and _is_linear(function.program):
        parameters = _centred(parameters, *limits.T)
    names = data.class_names if together else [target.label for target in data.targets]
    rows = [
        {"Parameter": f"({k})"} | dict(zip(names or ["Value"], column.tolist(), strict=False))
        for k, column in enumerate(parameters.T)
    ]
    stuck = ((parameters[..., None] == limits).any(axis=(0, 2))) & (limits[:, 0] < limits[:, 1])
    if stuck.any():
        log.info(f"At a limit of ParRanges: {', '.join(f'({k})' for k in np.flatnonzero(stuck))}.")
    predictor = _function(text, n_inputs, np.hstack([parameters, scaling]), together)
    return Fit(
        predictor, options, tables={"Fitted parameters": rows}, parameters=predictor.parameters.size
    )


def _function(text: str, n_inputs: int, parameters: Float64s, softmax: bool) -> Function:
    program = Program(text, parametric_steps(text, n_inputs, parameters.shape[1]))
    return Function(n_inputs, program, parameters, softmax)


def _centred(parameters: Float64s, low: Float64s, high: Float64s) -> Float64s:
    """A softmax ignores what all classes share, so the fit leaves that part to drift."""
    shared = parameters.mean(axis=0).clip(parameters.max(0) - high, parameters.min(0) - low)
    return (parameters - shared).clip(low, high)


def _target_units(
    truth: Float64s, weights: Float64s, options: FDAOptions
) -> tuple[Float64s, Float64s] | None:
    """Return the targets' origins and units, where ported ranges would not fit their own."""
    steps = parse_chain(options.transformations)
    # In TMVA, N acts on the targets too.
    if any(s.kind == "N" and ("(" not in s.text or "_T_" in s.selection) for s in steps):
        low, high = truth.min(axis=0), truth.max(axis=0)
        return (high + low) / 2, np.where(high > low, (high - low) / 2, 1)
    # Our D, unlike TMVA's, centres the variables, which moves a constant term to the target's mean.
    has_constant = _LEADING_CONSTANT.match(options.formula or "")
    if options.ranges and has_constant and any(step.kind == "D" for step in steps):
        return weights @ truth, np.ones(truth.shape[1])
    return None


def _best(objective: Objective, options: FDAOptions) -> Float64s:
    starts = _starts(objective.limits, objective.truth.shape[1], options)
    if _is_linear(objective.function.program):  # then there is only one minimum
        starts = starts[:1]
    else:
        function, values, truth, weights, limits = objective
        rows = np.random.default_rng(options.seed).permutation(len(values))[:_SCOUTING_EVENTS]
        few = Objective(function, values[rows], truth[rows], weights[rows], limits)
        with log.progress("Fitting", len(starts)) as advance:
            for start in starts:
                start[:] = descend(few, start, _SCOUTING_STEPS)[1]
                advance(1)
        starts = starts[np.argsort([objective.loss(start) for start in starts])[:_FINALISTS]]
    ends = (descend(objective, start, _MOST_STEPS) for start in starts)
    loss, parameters = min(ends, key=lambda end: end[0])
    if not np.isfinite(loss):
        raise DataError(
            "The Formula is NaN or too large for some training events, at all parameters that "
            "were tried. Change it, or ParRanges."
        )
    return parameters


def _starts(limits: Float64s, n_outputs: int, options: FDAOptions) -> Float64s:
    """Return the point nearest to 0, and then points that are spread within the limits."""
    random, (low, high) = np.random.default_rng(options.seed), limits.T
    shape = options.n_starts, n_outputs, len(limits)
    places = random.permuted(np.broadcast_to(np.arange(shape[0])[:, None, None], shape), axis=0)
    even = low + (high - low) * (places + random.random(shape)) / shape[0]
    nearest = np.clip(0, low, high)
    # Wide limits say little about where the parameters lie, so every other point stays near 0.
    near = nearest + random.normal(size=shape) * 10 ** random.uniform(-2, 1, (shape[0], 1, 1))
    spread = np.isfinite(even) & (np.arange(shape[0]) % 2 == 1)[:, None, None]
    starts = np.where(spread, even, near.clip(low, high))
    starts[0] = nearest
    return starts


def _is_linear(program: Program) -> bool:
    """Follow each value's degree in the parameters, where 2 stands for anything above 1."""
    degrees: list[int] = []
    for name, _ in program.steps:
        op = Op[name]
        operands = [degrees.pop() for _ in range(OPERANDS[op])]  # the last one first
        if op in (Op.ADD, Op.SUBTRACT, Op.NEGATE) or (op == Op.DIVIDE and not operands[0]):
            degrees.append(max(operands))
        elif op == Op.MULTIPLY:
            degrees.append(sum(operands))
        else:
            degrees.append(2 * any(operands) + (op == Op.SPECTATOR))
    return degrees[0] <= 1


FDA = Method(FDAOptions, fit, tasks=ALL_TASKS)
