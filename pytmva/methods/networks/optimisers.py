"""One phase of training: descent along the gradients of batches, or BFGS on all events."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pytmva._arrays import Array, Float32s, Float64s
from pytmva._jit import compiled_for
from pytmva._stopping import stop_if_asked
from pytmva._threads import slices
from pytmva.errors import PytmvaError, warn
from pytmva.methods.networks.architecture import Architecture
from pytmva.methods.networks.batches import Batches, batch_gradient, batches_of
from pytmva.methods.networks.monitor import Monitor
from pytmva.methods.networks.plan import Phase
from pytmva.methods.networks.problem import Events
from pytmva.methods.networks.regulator import Regulator, update_epochs
from pytmva.methods.networks.updates import OPTIMISERS, Rule, State, take_steps

_WORK_PER_CALL = 2**31  # events times parameters: a fraction of a second, for Ctrl-C
_WARM_UP = 0.1  # the share of one cycle in which the rate rises
_LATE = 0.95  # from this share of the epochs on, TMVA's rate decays faster
_DIVERGED = 10  # times the first loss
_LARGEST_WEIGHT = 1e6  # inputs are standardised, so only a divergence passes it
_MOST_RECOVERIES = 10


@dataclass
class Run:
    architecture: Architecture
    events: Events
    phase: Phase
    monitor: Monitor
    regulator: Regulator | None
    random: np.random.Generator

    def train(self, parameters: Float32s) -> None:
        """The result is the monitor's best network."""
        self.monitor.start_phase()
        if self.phase.optimiser == "BFGS":
            with batches_of(len(self.events), self.architecture, self.events.table) as batches:
                self._bfgs(batches, parameters)
        else:
            rule = self._rule()
            table = self.events.drawing_table
            with batches_of(rule.batch_size, self.architecture, table) as batches:
                self._descend(batches, rule, parameters)

    @property
    def _penalties(self) -> Float64s:
        if self.regulator:
            return self.regulator.penalties
        return np.zeros(self.architecture.n_parameters)

    def _rule(self) -> Rule:
        phase, architecture = self.phase, self.architecture
        is_weight = np.zeros(architecture.n_parameters, np.float32)
        for layer, matrix in zip(
            architecture.layers, architecture.matrices(is_weight), strict=True
        ):
            matrix[:, :-1] = not layer["epsilon"]
        return Rule(
            OPTIMISERS.index(phase.optimiser),
            min(phase.batch_size, len(self.events)),
            float(phase.momentum),
            float(phase.l1),
            float(phase.shrinkage),
            is_weight,
            (2 * phase.l2 * is_weight + self._penalties).astype(np.float32),
        )

    def _descend(self, batches: Batches, rule: Rule, parameters: Float32s) -> None:
        phase, size = self.phase, rule.batch_size
        n_steps = len(self.events) // size
        calls = slices(n_steps, max(1, _WORK_PER_CALL // (size * len(parameters))))
        updates = update_epochs(phase.epochs, phase.regulator_updates)
        first_loss = batch_gradient(batches, parameters, self.events.draw(size, self.random), 0)
        usual_loss = abs(self.events.weights).mean() * len(self.architecture.precisions)
        limit = _DIVERGED * max(first_loss / size, usual_loss)
        state, steps, epoch, recoveries = State.at(parameters), 0, 0, 0
        examples = np.empty(0, np.int64), np.empty(0, np.float32), 0, 0
        step_through = compiled_for(take_steps, batches, rule, state, *examples)
        while epoch < phase.epochs:
            rows = self.events.draw(n_steps * size, self.random)
            seed, loss = int(self.random.integers(2**62)), 0.0
            rates = np.minimum(_rates(phase, epoch, n_steps) / 10**recoveries, 1e30).astype("f4")
            for part in calls:
                stop_if_asked()
                own = rows[part.start * size :], rates[part], steps + part.start, seed
                loss += step_through(batches, rule, state, *own) / len(rows)
            if not (
                loss < (limit / _DIVERGED if recoveries else limit)
                and abs(state.parameters).max() < _LARGEST_WEIGHT
            ):
                recoveries += 1
                if recoveries > _MOST_RECOVERIES:
                    raise PytmvaError(
                        f"The network's training diverges, even at a rate of {rates[0]:g}. "
                        "Lower the LearningRate, the Momentum or the WeightDecay."
                    )
                state, steps = State.at(parameters), 0
                continue
            steps, epoch = steps + n_steps, epoch + 1
            parameters = (state.average if phase.averages else state.parameters).copy()
            if self.monitor.stops_after_epoch(phase, parameters, loss):
                break
            if self.regulator and epoch in updates:
                self.regulator.update(parameters, self.random)
                rule = self._rule()
        if recoveries:
            warn(
                f"The network's training diverged at LearningRate={phase.rate:g}, "
                f"and went on at {phase.rate / 10**recoveries:g}."
            )

    def _bfgs(self, batches: Batches, parameters: Float32s) -> None:
        from scipy.optimize import minimize  # slow to import

        phase, rows = self.phase, np.arange(len(self.events))
        x, penalties = parameters.astype(np.float64), self._penalties
        stopped, loss = False, math.nan
        calls = slices(len(rows), max(1, _WORK_PER_CALL // len(x)))

        def objective(x: Float64s) -> tuple[float, Array]:
            nonlocal loss
            total, gradient, narrow = 0.0, np.zeros(len(x)), x.astype(np.float32)
            for part in calls:
                stop_if_asked()
                total += batch_gradient(batches, narrow, rows[part], 0)
                gradient += batches.gradients[0]
            loss, slope = total / len(rows), gradient / len(rows) + penalties * x
            return loss + float(penalties @ np.square(x)) / 2, slope

        def after_step(intermediate_result: Any) -> None:
            nonlocal stopped
            parameters = intermediate_result.x.astype(np.float32)
            if stopped := self.monitor.stops_after_epoch(phase, parameters, loss):
                raise StopIteration

        updates = update_epochs(phase.epochs, phase.regulator_updates)
        for start, stop in itertools.pairwise([0, *updates, phase.epochs]):
            if self.regulator and start:
                self.regulator.update(x.astype(np.float32), self.random)
                penalties = self._penalties
            limits = {"maxiter": stop - start, "maxfun": 2**31 - 1, "ftol": 0, "gtol": 0}
            options = {"maxcor": phase.memory, **limits}
            x = minimize(
                objective, x, method="L-BFGS-B", jac=True, callback=after_step, options=options
            ).x
            if stopped:
                break
        objective(x)  # it may have converged between two tests
        self.monitor.test(x.astype(np.float32), loss)


def _rates(phase: Phase, epoch: int, steps: int) -> Float64s:
    """Return the learning rate for each step of an epoch."""
    if phase.one_cycle:
        done = (epoch + (np.arange(steps) + 0.5) / steps) / phase.epochs
        return phase.rate * np.minimum(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
    late = max(0, epoch - max(0, int(_LATE * phase.epochs) - 1))
    decay = (1 - phase.rate_decay) ** (epoch - late) * (1 - math.sqrt(phase.rate_decay)) ** late
    return np.full(steps, phase.rate * decay)
