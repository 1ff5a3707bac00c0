"""Testing a network as it trains, to keep its best epoch and to know when to stop."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Float32s, Float64s
from pytmva._threads import parallel_map, slices
from pytmva.methods.networks.architecture import Architecture, Layer
from pytmva.methods.networks.passes import total_loss
from pytmva.methods.networks.plan import Phase, Plan
from pytmva.methods.networks.problem import Events, Problem
from pytmva.predictors.network import Network

_MOMENT_EVENTS = 4096  # that fix the means and variances of batch normalisations
_EVENTS_PER_TASK = 8192


class Best(NamedTuple):
    loss: float
    epoch: int
    parameters: Float32s
    network: Network


class Monitor:
    """Follows one training through its phases. Without validation, the last epoch is the best."""

    def __init__(self, plan: Plan, problem: Problem, advance: Callable[[int], None]) -> None:
        self._plan, self._problem, self._advance = plan, problem, advance
        self._architecture = Architecture.of(problem.n_inputs, plan.layers, plan.loss)
        self._rows: list[tuple[int, float, float]] = []
        self._epoch = self._phase_start = self._idle_tests = 0
        self._least = math.inf
        self._best: Best | None = None
        self.kept_epochs: list[int] = []
        """For each phase, how many of its epochs went into the best network."""

    @property
    def best(self) -> Best:
        assert self._best is not None
        return self._best

    def start_phase(self) -> None:
        self._phase_start, self._idle_tests = self._epoch, 0
        self.kept_epochs.append(0)

    def stops_after_epoch(self, phase: Phase, parameters: Float32s, training_loss: float) -> bool:
        self._advance(1)
        self._epoch += 1
        done = self._epoch - self._phase_start
        last = done == (phase.last_epoch or phase.epochs)
        if done % phase.test_rate and not last:
            return False
        loss = self.test(parameters, training_loss)
        gain = phase.gain * (abs(loss) if self._problem.restoring else 1)
        self._idle_tests = 0 if loss < self._least - gain else self._idle_tests + 1
        self._least = min(loss, self._least)
        return last or self._idle_tests == phase.patience

    def test(self, parameters: Float32s, training_loss: float) -> float:
        network, validation = self._network(parameters), self._problem.validation
        loss = self.mean_loss(network, validation) if validation else training_loss
        if self._rows and self._rows[-1][0] == self._epoch:
            self._rows.pop()
        self._rows.append((self._epoch, training_loss, loss))
        if self._best is None or not validation or self._plan.keeps_last or loss < self._best.loss:
            self._best = Best(loss, self._epoch, parameters.copy(), network)
            self.kept_epochs[-1] = self._epoch - self._phase_start
        return loss

    @property
    def history(self) -> dict[str, Float64s]:
        names = ["epoch", "training loss", *["validation loss"] * bool(self._problem.validation)]
        return dict(zip(names, np.array(self._rows).T, strict=False))

    def _network(self, parameters: Float32s) -> Network:
        architecture, training, moments = self._architecture, self._problem.training, None
        if architecture.normalises:
            random = np.random.default_rng(0)
            rows = training.draw(min(len(training), _MOMENT_EVENTS), random)
            work = architecture.workspace(len(rows))
            total_loss(architecture, parameters, training.drawing_table, rows, work)
            moments = work.moments
        return architecture.network(parameters, self._plan.output, moments)

    def mean_loss(self, network: Network, events: Events) -> float:
        layers = [Layer(layer.n_nodes, layer.activation) for layer in network.layers]
        architecture = Architecture.of(network.n_inputs, layers, self._plan.loss)
        parameters = np.concatenate([layer.weights for layer in network.layers], axis=None)
        table = events.table

        def loss_of(part: slice) -> float:
            rows = np.arange(part.start, part.stop)
            return total_loss(architecture, parameters, table, rows, architecture.workspace())

        return sum(parallel_map(loss_of, slices(len(events), _EVENTS_PER_TASK))) / len(events)
