"""The Bayesian network: the mean of networks that Hamiltonian Monte Carlo draws."""

from dataclasses import replace
from typing import cast

import numpy as np

from pytmva import log
from pytmva._arrays import Float32s
from pytmva._memory import require_memory
from pytmva.data.sample import TrainingData
from pytmva.errors import OptionError
from pytmva.methods.base import Fit, Method, Ranking
from pytmva.methods.bayesian import sampling
from pytmva.methods.bayesian.chains import BatchChain, Chain, ExactChain, Settings
from pytmva.methods.bayesian.prior import Prior
from pytmva.methods.bnn_options import BNNOptions
from pytmva.methods.mlp_options import MLPOptions
from pytmva.methods.networks.architecture import Architecture, Layer
from pytmva.methods.networks.fitting import fit_network
from pytmva.methods.networks.layouts import hidden_widths
from pytmva.methods.networks.plan import ending
from pytmva.methods.networks.problem import Problem
from pytmva.numerics.activations import Activation
from pytmva.predictors.ensemble import Ensemble
from pytmva.predictors.network import Network

MAX_WEIGHTS = 50_000_000
"""In all kept networks together."""

_PROBES = 64  # training events whose predictions show whether the chains have converged
_WORK_PER_CALL = 2**31  # events times weights: a fraction of a second, for Ctrl-C


def fit(data: TrainingData, options: BNNOptions) -> Fit:
    data = replace(data, validation=data.validation[:0])  # the prior does that sample's job
    options = options.for_task(data.task)
    problem = Problem.of(data, 0, options.balance, options.seed)
    events = problem.training
    options = options.sized(len(events), events.effective_count, data.task)
    length, burn_in, thinning, networks, steps = cast(
        tuple[int, ...],
        (options.length, options.burn_in, options.thinning, options.networks, options.steps),
    )
    activation = cast(Activation, options.neuron_type.lower())
    widths = hidden_widths(str(options.hidden_layers), problem.n_inputs)
    layers = [*(Layer(nodes, activation) for nodes in widths), Layer(data.n_outputs)]
    loss, output = ending(data.task, True, "sigmoid")
    architecture = Architecture.of(problem.n_inputs, layers, loss)
    if (count := architecture.n_parameters * networks) > MAX_WEIGHTS:
        raise OptionError(
            f"The {networks} networks have {count:,} weights; the limit is {MAX_WEIGHTS:,}."
        )

    each = architecture.n_parameters + (length - burn_in) * _PROBES * data.n_outputs
    way_out = "Lower NChains or ChainLength, or use fewer nodes."
    require_memory(4 * options.chains * each, f"{options.chains} chains", way_out)

    prior = Prior.of(architecture, options.prior_width, options.prior_strength)
    regression, size = data.task == "Regression", options.batch_size or 0
    settings = Settings(steps, burn_in, options.acceptance or 0, size, regression)
    random = np.random.default_rng(options.seed)

    def start(random: np.random.Generator) -> Chain:
        """From afar, an exact chain would take long to find a precise target's narrow peak."""
        at_mode = size or regression
        weights = _mode(data, problem, options, random) if at_mode else prior.draw_weights(random)
        return (BatchChain if size else ExactChain)(prior, events, settings, weights, random)

    chains = list(map(start, random.spawn(options.chains)))
    last = length - burn_in - 1
    kept = {(n % len(chains), last - n // len(chains) * thinning) for n in range(networks)}
    work = steps * (options.batch_size or len(events)) * architecture.n_parameters
    draws = sampling.run(
        chains,
        burn_in,
        length - burn_in,
        kept,
        events.draw(_PROBES, random),
        min(1 + _WORK_PER_CALL // work, 100),
    )
    scales = problem.restoring.scale if problem.restoring else ()
    units = [(target.label, scale) for target, scale in zip(data.targets, scales, strict=False)]
    history = sampling.history(draws, burn_in, units)
    sampling.report(history, len(chains) * (length - burn_in), exact=not options.batch_size)

    def member(weights: Float32s) -> Network:
        return problem.predictor(architecture.network(weights, output).layers, output)

    relevance = draws.widths.mean(axis=0)[: problem.n_inputs] * (problem.scaling.scale > 0)
    return Fit(
        Ensemble(problem.n_inputs, tuple(member(draws.weights[key]) for key in sorted(kept))),
        options,
        Ranking("width of weights", relevance),
        history,
    )


def _mode(
    data: TrainingData, problem: Problem, options: BNNOptions, random: np.random.Generator
) -> Float32s:
    """Return the weights of an MLP of the same shape, for standardised variables and targets."""
    events = problem.training
    targets = events.targets if problem.restoring else data.training.targets
    sample = replace(data.training, values=events.values, targets=targets)
    standardised = replace(data, training=sample)
    given = {
        "hidden_layers": options.hidden_layers,
        "neuron_type": options.neuron_type,
        "balance": options.balance,
        "seed": int(random.integers(1, 2**31)),
        "refit": False,
    }
    with log.styled(log.Style(silent=True)):
        network = cast(Network, fit_network(standardised, MLPOptions.from_given(given)).predictor)
    return np.concatenate([layer.weights for layer in network.layers], axis=None)


BNN = Method(BNNOptions, fit, tasks=("Classification", "Regression"))
