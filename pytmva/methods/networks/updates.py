"""The rules by which a batch's gradient changes the parameters."""

import math
from typing import Literal, NamedTuple, get_args

import numpy as np
from numba import float32, int64

from pytmva._arrays import Float32s, Integers
from pytmva._jit import inlined, kernel
from pytmva.methods.networks.batches import Batches, batch_gradient
from pytmva.methods.networks.one_event import event_gradient
from pytmva.numerics.hashing import random_bits

Optimiser = Literal["SGD", "ADAM", "RMSPROP", "ADAGRAD", "ADADELTA"]
OPTIMISERS: tuple[Optimiser, ...] = get_args(Optimiser)

_SGD, _ADAM, _RMSPROP, _ADAGRAD = range(4)
_RECENCY = 8  # the average of the parameters spans about the last 1 in so many steps
_FLOOR = float32(1e-15)  # keeps the sums for idle nodes from decaying into slow subnormal numbers


class Rule(NamedTuple):
    optimiser: int
    batch_size: int
    momentum: float
    """For SGD and RMSProp."""
    l1: float
    shrinkage: float
    """AdamW's weight decay, which bypasses the optimiser."""
    is_weight: Float32s
    """1 for the parameters that `l1` and `shrinkage` apply to, else 0."""
    l2: Float32s
    """For each parameter, the multiple of it that is added to its gradient."""


class State(NamedTuple):
    parameters: Float32s
    average: Float32s
    velocity: Float32s
    squares: Float32s

    @classmethod
    def at(cls, parameters: Float32s) -> "State":
        return cls(parameters.copy(), parameters.copy(), *np.zeros((2, len(parameters)), "f4"))


@kernel
def take_steps(
    batches: Batches,
    rule: Rule,
    state: State,
    rows: Integers,
    rates: Float32s,
    steps_before: int,
    seed: int,
) -> float:
    """Take a step for each learning rate and batch of rows. Return the sum of their losses."""
    loss, size = 0.0, rule.batch_size
    parameters, average, gradient = state.parameters, state.average, batches.gradients[0]
    architecture, is_single = batches.architecture, size == 1
    for layer in architecture.layers:
        is_single &= layer.dropout == 0 and layer.epsilon == 0
    for index in range(len(rates)):
        step, batch = steps_before + index + 1, rows[index * size : (index + 1) * size]
        if is_single:
            event, panel = batches.events[batch[0]], batches.panels[0, 0]
            loss += event_gradient(architecture, parameters, event, panel, gradient)
        else:
            loss += batch_gradient(batches, parameters, batch, int64(random_bits(seed, step)))
        _regularise(rule, parameters, gradient, rates[index])
        _update(rule, state, gradient, rates[index], step)
        newest = float32(_RECENCY / (step + _RECENCY - 1))
        for i in range(len(parameters)):
            average[i] += newest * (parameters[i] - average[i])
    return loss


@inlined
def _regularise(rule: Rule, parameters: Float32s, gradient: Float32s, rate: float) -> None:
    """Turn the gradient of a batch's sum into that of its mean plus the penalties."""
    share, l1 = float32(1 / rule.batch_size), float32(rule.l1)
    shrinkage = float32(rate * rule.shrinkage)
    for i in range(len(parameters)):
        w, chosen = parameters[i], rule.is_weight[i]
        penalty = rule.l2[i] * w + chosen * math.copysign(l1, w)
        gradient[i] = share * gradient[i] + penalty + _FLOOR
        parameters[i] = w - chosen * shrinkage * w


@inlined
def _update(rule: Rule, state: State, gradient: Float32s, rate: float, step: int) -> None:
    """The constants are TMVA's."""
    parameters, _, velocity, squares = state
    momentum = float32(rule.momentum)
    if rule.optimiser == _SGD:
        for i in range(len(gradient)):
            velocity[i] = momentum * velocity[i] + gradient[i]
            parameters[i] -= rate * velocity[i]
    elif rule.optimiser == _ADAM:
        unbiased = float32(rate * math.sqrt(1 - 0.999**step) / (1 - 0.9**step))
        for i in range(len(gradient)):
            velocity[i] += float32(0.1) * (gradient[i] - velocity[i])
            squares[i] += float32(0.001) * (gradient[i] * gradient[i] - squares[i])
            parameters[i] -= unbiased * velocity[i] / (np.sqrt(squares[i]) + float32(1e-7))
    elif rule.optimiser == _RMSPROP:
        for i in range(len(gradient)):
            squares[i] += float32(0.1) * (gradient[i] * gradient[i] - squares[i])
            velocity[i] = momentum * velocity[i] + gradient[i] / np.sqrt(squares[i] + float32(1e-7))
            parameters[i] -= rate * velocity[i]
    elif rule.optimiser == _ADAGRAD:
        for i in range(len(gradient)):
            squares[i] += gradient[i] * gradient[i]
            parameters[i] -= rate * gradient[i] / np.sqrt(squares[i] + float32(1e-8))
    else:  # Adadelta, whose `velocity` holds the mean square of the changes
        for i in range(len(gradient)):
            squares[i] += float32(0.05) * (gradient[i] * gradient[i] - squares[i])
            ratio = (velocity[i] + float32(1e-8)) / (squares[i] + float32(1e-8))
            change = gradient[i] * np.sqrt(ratio)
            velocity[i] += float32(0.05) * (change * change - velocity[i])
            parameters[i] -= rate * change
