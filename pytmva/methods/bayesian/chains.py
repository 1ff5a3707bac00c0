"""Markov chains over a network's weights and their groups' widths.

An iteration is a Gibbs step, which changes the widths alone, and a trajectory, which can change
each width together with its weights. The first is fast where the data say much about a group, and
the second where they say little. In regression, the Gibbs step draws the targets' noise too.
"""

import math
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Float32s, Float64s, Integers
from pytmva.methods.bayesian.prior import Prior
from pytmva.methods.bayesian.trajectory import Likelihood, Particle, follow
from pytmva.methods.networks.passes import loss_and_gradient, total_loss
from pytmva.methods.networks.problem import Events
from pytmva.numerics.intrinsics import LANES

_FIRST_STEP = 0.05
_DIVERGENCE = 1000.0  # a gain in energy that only an unstable trajectory has
_JITTER = (0.5, 1.5)  # so that no trajectory keeps closing on itself, or failing in a stiff spot
_MASS_BATCHES, _MASS_BATCH = 16, 64
_MASS_SHARE = 0.75  # of the burn-in. The rest fits the step to the final masses.
_HEAT = 0.25
_NOISE_EVENTS = 8192  # that a chain on batches measures the noise on
_NOISE_PRIOR = 1e-4  # counts as one event with this squared error, so no noise is ever 0


class Settings(NamedTuple):
    steps: int
    """In a trajectory."""
    burn_in: int
    acceptance: float = 0.0
    """What an `ExactChain` aims at."""
    batch_size: int = 0
    """Of a `BatchChain`."""
    infers_noise: bool = False
    """Each target scatters about the output as a Gaussian of unknown width."""


class Move(NamedTuple):
    loss: float
    """Minus the log-likelihood, for each effective event."""
    step_size: float
    accepted: bool
    diverged: bool


class Chain:
    """Only the iterations of the burn-in adapt, so that the rest obey one fixed rule.

    Event weights count as if their sum were the effective number of events. So scaled, the
    log-likelihood curves as much as its slope varies, as that of unweighted events does.
    """

    def __init__(
        self,
        prior: Prior,
        events: Events,
        settings: Settings,
        weights: Float32s,
        random: np.random.Generator,
    ) -> None:
        self._prior, self._events, self._settings, self._random = prior, events, settings, random
        self._work = prior.architecture.workspace()
        self._undrawn: Integers = np.empty(0, np.int64)
        self._iteration, self._step_size = 0, _FIRST_STEP
        self.weights, self.widths = weights, prior.draw_widths(weights, random)
        self._draw_noise()
        self._masses = self._curvatures()

    @property
    def noise(self) -> Float64s:
        """The present standard deviation of each target about the output."""
        return 1 / np.sqrt(self._prior.architecture.precisions, dtype=np.float64)

    def advance(self) -> Move:
        move = self._move()
        move = move._replace(loss=move.loss + float(np.log(self.noise).sum()))
        self.widths = self._prior.draw_widths(self.weights, self._random)
        self._draw_noise()
        self._iteration += 1
        if self._iteration < _MASS_SHARE * self._settings.burn_in:
            self._masses += (self._curvatures() - self._masses) * 4 / (self._iteration + 7)
        return move

    def outputs(self, rows: Integers) -> Float32s:
        """Return the last layer's values (events, nodes) for at most one block of events."""
        architecture = self._prior.architecture
        total_loss(architecture, self.weights, self._events.drawing_table, rows, self._work)
        last, panels = architecture.layers[-1], self._work.panels
        values = panels.reshape(len(panels), -1, LANES)[:, last["value_row"] :][:, : last["nodes"]]
        return values.transpose(0, 2, 1).reshape(-1, last["nodes"])[: len(rows)].copy()

    def _draw_noise(self) -> None:
        """Draw each target's precision from its distribution given the weights."""
        if not self._settings.infers_noise:
            return
        events, architecture = self._events, self._prior.architecture
        table, rows = events.table, np.arange(len(events))
        if self._settings.batch_size:
            table, rows = events.drawing_table, self._draw(1, _NOISE_EVENTS)[0]
        losses = [
            total_loss(architecture._replace(precisions=one), self.weights, table, rows, self._work)
            for one in np.eye(len(architecture.precisions), dtype=np.float32)
        ]
        squares = np.abs(losses) * 2 * events.effective_count / len(rows) + _NOISE_PRIOR
        precisions = self._random.chisquare(events.effective_count + 1, len(squares)) / squares
        noisy = architecture._replace(precisions=precisions.astype(np.float32))
        self._prior = self._prior._replace(architecture=noisy)

    def _move(self) -> Move:
        raise NotImplementedError

    def _travel(
        self, likelihood: Likelihood, step: float, width_step: float, most_gain: float
    ) -> tuple[Float32s, float, float, float]:
        """Return the weights at the end of a new trajectory, and then what `follow` does."""
        groups, (of_weights, of_widths) = self._prior.groups, self._masses**-0.5
        position = np.concatenate([self.weights / self.widths[groups], np.log(self.widths)])
        particle = Particle(
            position,
            self._random.standard_normal(len(position)),
            np.concatenate([(step * of_weights)[groups], width_step * of_widths]),
            np.empty_like(position),
            np.empty_like(self.weights),
            np.empty_like(self.weights),
        )
        steps = self._settings.steps
        return particle.weights, *follow(
            self._prior, likelihood, particle, self._work, steps, most_gain
        )

    def _draw(self, batches: int, size: int) -> Integers:
        """Return random rows of the drawing table, which go through all events before repeating."""
        count = batches * size
        if len(self._undrawn) < count:
            epochs = range(math.ceil(count / len(self._events)))
            drawn = [self._events.draw(len(self._events), self._random) for _ in epochs]
            self._undrawn = np.concatenate([self._undrawn, *drawn])
        rows, self._undrawn = self._undrawn[:count], self._undrawn[count:]
        return rows.reshape(batches, size)

    def _curvatures(self) -> Float64s:
        """Return the mean curvature along each group's weights, and along its width.

        As masses, they make all coordinates swing about equally fast.
        """
        prior, table = self._prior, self._events.drawing_table
        slopes = np.empty((_MASS_BATCHES, len(self.weights)), np.float32)
        batches = self._draw(_MASS_BATCHES, min(_MASS_BATCH, math.ceil(len(table) / _MASS_BATCHES)))
        for rows, slope in zip(batches, slopes, strict=True):
            loss_and_gradient(prior.architecture, self.weights, table, rows, self._work, slope, 0)
        # Nodes can trade roles as the chain runs, so the weights of a group share a mass.
        of_weights = prior.group_sums(slopes.var(axis=0, dtype=np.float64)) / prior.sizes
        of_widths = np.var([prior.group_sums(slope * self.weights) for slope in slopes], axis=0)
        scale = self._events.effective_count / batches.shape[1]
        return np.array(
            [1 + scale * of_weights * self.widths**2, 2 * prior.strength + scale * of_widths]
        )


class ExactChain(Chain):
    """Every step uses all events, and a Metropolis test removes the errors of the steps."""

    def _move(self) -> Move:
        events, count = self._events, self._events.effective_count
        likelihood = Likelihood(events.table, np.arange(len(events))[None], count / len(events))
        step = self._step_size * self._random.uniform(*_JITTER)
        proposal, loss, new_loss, gain = self._travel(likelihood, step, step, _DIVERGENCE)
        chance = math.exp(min(0.0, -gain))
        if accepted := self._random.random() < chance:
            self.weights, loss = proposal, new_loss
        if self._iteration < self._settings.burn_in:
            target = self._settings.acceptance
            excess = (chance - target) / math.sqrt(target * (1 - target))
            self._step_size *= math.exp(min(max(excess, -3), 3) / (self._iteration + 4) ** 0.7)
        return Move(loss / count, step, accepted, gain == math.inf)


class BatchChain(Chain):
    """Every step uses a random batch, so its cost does not grow with the sample.

    The batches' noise heats the motion, and no test can take that back. So the step is one that
    adds at most about `_HEAT` to a temperature of 1. It cannot travel far, so start at a mode.
    """

    def _move(self) -> Move:
        count, (steps, burn_in, _, size, _) = self._events.effective_count, self._settings
        step = min(self._step_size, math.sqrt(_HEAT * size / (count * steps)))
        batches = self._draw(steps + 1, size)
        likelihood = Likelihood(self._events.drawing_table, batches, count / size)
        most_gain = _DIVERGENCE + count * (1 + 20 / size)  # more than batches differ by
        # Heat would drive the widths ever higher, so they stay put.
        proposal, loss, new_loss, gain = self._travel(likelihood, step, 0.0, most_gain)
        if accepted := gain < math.inf:
            self.weights, loss = proposal, new_loss
        elif self._iteration < burn_in:
            self._step_size = step / 2
        return Move(loss / count, step, accepted, not accepted)
