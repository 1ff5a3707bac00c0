"""Hamiltonian motion through the posterior, by the leapfrog rule.

The coordinates are each weight in units of its group's width, and then each width's logarithm.
"""

import math
from typing import NamedTuple

from pytmva._arrays import Float32s, Float64s, Integers
from pytmva._jit import inner, kernel
from pytmva._stopping import stop_if_asked
from pytmva.methods.bayesian.prior import Prior
from pytmva.methods.networks.architecture import Workspace
from pytmva.methods.networks.passes import loss_and_gradient

_WORK_PER_CALL = 2**31  # events times weights: a fraction of a second, for Ctrl-C


class Likelihood(NamedTuple):
    table: Float32s
    batches: Integers
    """Rows of the table for each step. They are used in turn, so one batch may serve for all."""
    scale: float
    """What turns a batch's loss into minus the log-likelihood."""


class Particle(NamedTuple):
    position: Float64s
    momentum: Float64s
    """In units of sqrt(mass)."""
    step_sizes: Float64s
    slope: Float64s
    """Of the potential. This and the two arrays below are filled in as the particle moves."""
    weights: Float32s
    gradient: Float32s


def follow(
    prior: Prior,
    likelihood: Likelihood,
    particle: Particle,
    work: Workspace,
    steps: int,
    most_gain: float,
) -> tuple[float, float, float]:
    """Move the particle. Return the loss at both ends, and the gain in energy.

    A trajectory that gains more than `most_gain` has diverged, and ends with an infinite gain.
    """
    stride = 1 + _WORK_PER_CALL // (likelihood.batches.shape[1] * len(particle.weights))
    ends = 0.0, 0.0, 0.0, 0.0
    for start in range(0, steps + 1, stride):
        stop_if_asked()
        span = start, min(start + stride, steps + 1), steps
        ends = _leap(prior, likelihood, particle, work, span, most_gain, ends)
        first_loss, first_energy, loss, energy = ends
        if not energy - first_energy < most_gain:
            return first_loss, loss, math.inf
    return first_loss, loss, energy - first_energy


@kernel
def _leap(
    prior: Prior,
    likelihood: Likelihood,
    particle: Particle,
    work: Workspace,
    span: tuple[int, int, int],
    most_gain: float,
    ends: tuple[float, float, float, float],
) -> tuple[float, float, float, float]:
    """Take some of the steps. `ends` are the loss and energy at the first and the latest."""
    position, momentum, step_sizes, slope, _, _ = particle
    (start, stop, steps), (first_loss, first_energy, loss, energy) = span, ends
    for step in range(start, stop):
        loss, energy = _potential(prior, likelihood, particle, work, step)
        before, after, drift = 0.5 * (step > 0), 0.5 * (step < steps), 1.0 * (step < steps)
        for i in range(len(position)):
            kick = step_sizes[i] * slope[i]
            present = momentum[i] - before * kick
            energy += present * present / 2
            momentum[i] = present - after * kick
            position[i] += drift * step_sizes[i] * momentum[i]
        if step == 0:
            first_loss, first_energy = loss, energy
        if not energy - first_energy < most_gain:
            break
    return first_loss, first_energy, loss, energy


@inner
def _potential(
    prior: Prior, likelihood: Likelihood, particle: Particle, work: Workspace, step: int
) -> tuple[float, float]:
    """Return minus the logarithms of the likelihood and of the posterior, and fill in the slope."""
    position, _, _, slope, weights, gradient = particle
    (table, batches, scale), groups, count = likelihood, prior.groups, len(weights)
    log_widths, widths = position[count:], slope[count:]  # borrowed until the slopes are known
    for group in range(len(widths)):
        widths[group] = math.exp(log_widths[group])
    for i in range(count):
        weights[i] = position[i] * widths[groups[i]]
    rows = batches[step % len(batches)]
    loss = scale * loss_and_gradient(prior.architecture, weights, table, rows, work, gradient, 0)
    energy = loss
    for i in range(count):
        energy += position[i] * position[i] / 2
        slope[i] = position[i] + scale * gradient[i] * widths[groups[i]]
    for group in range(len(widths)):
        ratio = (prior.typical_widths[group] / widths[group]) ** 2
        energy += prior.strength * (log_widths[group] + ratio / 2)
        slope[count + group] = prior.strength * (1 - ratio)
    for i in range(count):
        slope[count + groups[i]] += scale * gradient[i] * weights[i]
    return loss, energy
