"""From a plan and training data to a fitted network."""

import math
from dataclasses import replace
from itertools import chain, repeat

import numpy as np

from pytmva import log
from pytmva._arrays import Float32s
from pytmva._memory import require_memory
from pytmva.data.sample import Task, TrainingData
from pytmva.errors import OptionError
from pytmva.methods.base import Fit, HeldOut, Ranking
from pytmva.methods.networks.architecture import Architecture
from pytmva.methods.networks.monitor import Monitor
from pytmva.methods.networks.optimisers import Run
from pytmva.methods.networks.options import NetworkOptions
from pytmva.methods.networks.plan import Phase, Plan
from pytmva.methods.networks.problem import Problem
from pytmva.methods.networks.regulator import MAX_REGULATED, Regulator
from pytmva.methods.networks.starts import first_parameters
from pytmva.predictors.network import Dense, Network

MAX_WEIGHTS = 50_000_000

_ERROR_RATE = 0.1  # that the rule for the sample's size aims at
_SCALES = 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 1.0


def fit_network(data: TrainingData, booked: NetworkOptions) -> Fit:
    """Train each candidate, and keep the best. Their plans differ only in their phases."""
    candidates = [(each.plan(data), each) for each in booked.for_task(data.task).candidates(data)]
    plan, options = candidates[0]
    linear = plan.layers[-1].activation == "linear"  # any other is meant for the targets' range
    if plan.keeps_last and not (linear and plan.loss == "cross-entropy"):
        raise OptionError(
            "OutputScale needs two classes, the cross-entropy and a linear last layer."
        )
    problem = Problem.of(data, plan.hold_out, options.balance, options.seed, linear)
    _check_size(plan, problem, data.task)
    tried = candidates if problem.validation else candidates[:1]
    attempts = [(*candidate, n) for candidate in tried for n in range(1 + (options.restarts or 0))]
    monitors = [_train(plan, problem, [options.seed, n]) for plan, options, n in attempts]
    judged = [_loss_and_scale(monitor, problem, options.output_scale) for monitor in monitors]
    winner = int(np.argmin([loss for loss, _ in judged]))
    (plan, options, n), monitor = attempts[winner], monitors[winner]
    best, history = monitor.best, monitor.history
    options = replace(options, output_scale=judged[winner][1])
    if problem.validation and not plan.keeps_last:
        log.info(
            f"The validation loss is lowest at epoch {best.epoch} of {history['epoch'][-1]:g}."
        )
    held_out = None
    if problem.held is not None:
        layers = _scaled(best.network, options.output_scale, problem).layers
        held_out = HeldOut(problem.held, problem.predictor(layers, plan.output))
    refits = options.refit and problem.validation and best.epoch
    phase = plan.phases[0]
    if refits and problem.restoring and phase.optimiser == "BFGS" and not phase.regulator_updates:
        # On a precise target, a second run can lag far behind the first at the same epoch.
        log.info("Going on from that epoch, with all training events.")
        onwards = phase._replace(epochs=math.ceil(plan.hold_out * best.epoch), patience=None)
        plan, problem = plan._replace(phases=(onwards,)), problem.reunited(data)
        best = _train(plan, problem, [options.seed, n], best.parameters).best
    elif refits:
        log.info("Training again up to that epoch, on all training events.")
        phases = tuple(
            phase._replace(last_epoch=kept, patience=None)
            for phase, kept in zip(plan.phases, monitor.kept_epochs, strict=True)
            if kept
        )
        problem = Problem.of(data, 0, options.balance, options.seed, linear)
        best = _train(plan._replace(phases=phases), problem, [options.seed, n]).best

    layers = _scaled(best.network, options.output_scale, problem).layers
    strengths = np.square(layers[0].weights[:, :-1], dtype=np.float64).sum(axis=0)
    return Fit(
        problem.predictor(layers, plan.output),
        options,
        Ranking("squared weights", strengths * (problem.scaling.scale > 0)),
        history,
        held_out,
        parameters=len(best.parameters),
    )


def _loss_and_scale(
    monitor: Monitor, problem: Problem, scale: float | None
) -> tuple[float, float | None]:
    """Return the validation loss under an `OutputScale`, and that, which 0 leaves to be chosen."""
    if scale is None or not (events := problem.validation):
        return monitor.best.loss, 1.0 if scale == 0 else scale
    return min(
        (monitor.mean_loss(_scaled(monitor.best.network, each, problem), events), each)
        for each in ([scale] if scale else _SCALES)
    )


def _scaled(network: Network, scale: float | None, problem: Problem) -> Network:
    """Scale the log-odds about those of the classes' weights."""
    if scale is None:
        return network
    (*earlier, last), events = network.layers, problem.training
    share = np.average(events.targets.ravel(), weights=events.weights)
    weights = last.weights * np.float32(scale)
    weights[:, -1] += (1 - scale) * math.log(share / (1 - share))
    return Network(network.n_inputs, (*earlier, Dense(weights, last.activation)), network.output)


def _train(
    plan: Plan, problem: Problem, seed: list[int], parameters: Float32s | None = None
) -> Monitor:
    random = np.random.default_rng(seed)
    with log.progress("Epochs", sum(p.last_epoch or p.epochs for p in plan.phases)) as advance:
        monitor = Monitor(plan, problem, advance)
        for phase in plan.phases:
            shares = chain(phase.dropout, repeat(0.0))
            layers = [layer._replace(dropout=next(shares)) for layer in plan.layers]
            architecture = Architecture.of(problem.n_inputs, layers, plan.loss)
            _require_room(architecture, phase, len(problem.training))
            if parameters is None:
                parameters = first_parameters(architecture, plan.start, random)
            regulator = None
            if phase.regulator_updates:
                regulator = Regulator(architecture, problem, plan.loss.endswith("squared error"))
            Run(architecture, problem.training, phase, monitor, regulator, random).train(parameters)
            parameters = monitor.best.parameters
    return monitor


def _require_room(architecture: Architecture, phase: Phase, events: int) -> None:
    """Beside the weights, an optimiser keeps several numbers for each, and BFGS its last steps."""
    count, way_out = architecture.n_parameters, "Use fewer nodes"
    size = count * (40 + 16 * phase.memory)
    if phase.memory:
        way_out += ", or lower ResetStep"
    if architecture.normalises:  # then a whole batch passes through the layers together
        size += 8 * min(phase.batch_size, events) * int(architecture.layers["nodes"].sum())
        way_out += ", or lower BatchSize"
    require_memory(size, f"A network of {count:,} weights", f"{way_out}.")


def _check_size(plan: Plan, problem: Problem, task: Task) -> None:
    """Apply our limit, and to a classifier the rule of Baum and Haussler (1989)."""
    widths = [layer.nodes for layer in plan.layers if not layer.epsilon]
    weights = sum(map(math.prod, zip([problem.n_inputs, *widths], widths, strict=False)))
    regulated = any(phase.regulator_updates for phase in plan.phases)
    if weights > (limit := MAX_REGULATED if regulated else MAX_WEIGHTS):
        raise OptionError(
            f"The network has {weights:,} weights; "
            f"the limit is {limit:,}{' with UseRegulator' * regulated}."
        )
    needed = weights / _ERROR_RATE * (math.log(sum(widths) / _ERROR_RATE) if len(widths) > 2 else 1)
    shape = "-".join(map(str, [problem.n_inputs, *widths]))
    if task != "Regression" and (count := problem.training.effective_count) < needed:
        log.info(
            f"By the Baum-Haussler rule the sample is too small: a {shape} network needs about "
            f"{needed:,.0f} events, and there are {count:,.0f} in effect. It relies on early "
            "stopping and regularisation, so check it for overtraining."
        )
