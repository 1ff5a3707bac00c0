"""The options of the Bayesian network, and what the sample suggests for those not given."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from pytmva.data.sample import Task
from pytmva.errors import OptionError
from pytmva.methods.base import report_idle
from pytmva.methods.networks import defaults
from pytmva.methods.networks.layouts import hidden_widths
from pytmva.methods.networks.options import SeededOptions
from pytmva.numerics.convergence import LEAST_DRAWS
from pytmva.options import given_or, option

_EXACT_UP_TO = 20_000
_BATCH = 256
_NETWORKS = 100
_ACCEPTANCE = 0.9
_REGRESSION_ACCEPTANCE = 0.97  # its posterior gets stiffer in places than the burn-in has seen
_MOST_ITERATIONS = 500_000  # in all chains, as each leaves a record


@dataclass(frozen=True, kw_only=True)
class BNNOptions(SeededOptions):
    hidden_layers: str | None = option(
        "HiddenLayers",
        None,
        "The nodes in each hidden layer, such as N+5,N for N variables. Grows with the sample.",
    )
    neuron_type: Literal["SiLU", "tanh", "sigmoid", "ReLU", "radial", "linear"] = option(
        "NeuronType", "SiLU", "The function of the hidden nodes."
    )
    chains: int = option(
        "NChains", 4, "The number of chains, which run on threads.", at_least=1, at_most=256
    )
    length: int | None = option(
        "ChainLength",
        None,
        "The iterations of each chain, burn-in included. Shrinks as the sample grows, but leaves "
        "room for the networks that are to be kept.",
        at_least=LEAST_DRAWS,
    )
    burn_in: int | None = option(
        "BurnIn",
        None,
        "The first iterations, which adapt the step size and are discarded: a third of the chain.",
        at_least=0,
    )
    thinning: int | None = option(
        "Thinning",
        None,
        "The iterations from one kept network to the next. As many as the chains allow.",
        at_least=1,
    )
    networks: int | None = option(
        "NNetworks",
        None,
        f"How many networks are kept, from the ends of the chains: {_NETWORKS}, or all there are.",
        at_least=2,
        at_most=10_000,
    )
    steps: int | None = option(
        "LeapfrogSteps",
        None,
        "The steps in each iteration's trajectory. Grows with the sample.",
        at_least=1,
        at_most=10_000,
    )
    acceptance: float | None = option(
        "TargetAcceptance",
        None,
        f"The share of trajectories that the step size is adapted to accept: {_ACCEPTANCE}, or in "
        f"regression {_REGRESSION_ACCEPTANCE}.",
        above=0,
        below=1,
    )
    batch_size: int | None = option(
        "BatchSize",
        None,
        "The events in each step. 0 takes all, and samples exactly; that is the default up to "
        f"{_EXACT_UP_TO:,} events, and {_BATCH} beyond.",
        at_least=0,
        at_most=16_384,
    )
    prior_width: float = option(
        "PriorWidth",
        1.0,
        "The typical size of a bias, and of a node's weighted sum of inputs of size 1.",
        at_least=1e-3,
        at_most=100,
    )
    prior_strength: float = option(
        "PriorStrength",
        4.0,
        "How many weights' worth of evidence holds each group to PriorWidth.",
        at_least=1,
        at_most=1e6,
    )

    @classmethod
    def from_given(cls, given: Mapping[str, Any], tmva_defaults: bool = False) -> Self:
        options = super().from_given(given, tmva_defaults)
        hidden_widths(options.hidden_layers or "", None)
        options._scheduled(LEAST_DRAWS)  # so that a chain that is too short is refused at booking
        return options

    def sized(self, events: int, effective_events: float, task: Task) -> Self:
        """Settle every option. `events` sets the cost, and `effective_events` the information."""
        batch_size = self.batch_size
        if batch_size is None:
            batch_size = 0 if events <= _EXACT_UP_TO else _BATCH
        if batch_size:
            report_idle(["TargetAcceptance"] if self.acceptance else [])
            layers, steps, length = defaults.hidden_layers(int(effective_events)), 256, 120
        else:
            # The stiffest motion speeds up as the root of the sample, so steps must get shorter.
            steps = min(max(round(0.8 * effective_events**0.5), 12), 100)
            layers, length = (16, 16), min(max(2_400_000 // events, 200), 1500)
        acceptance = _REGRESSION_ACCEPTANCE if task == "Regression" else _ACCEPTANCE
        return replace(
            self._scheduled(length),
            hidden_layers=given_or(self.hidden_layers, ",".join(map(str, layers))),
            steps=self.steps or steps,
            acceptance=None if batch_size else self.acceptance or acceptance,
            batch_size=batch_size,
        )

    def _scheduled(self, usual_length: int) -> Self:
        """Settle the chains' length, and which of their networks are kept."""
        wanted = math.ceil((self.networks or _NETWORKS) / self.chains) * (self.thinning or 1)
        usual_burn_in = usual_length // 3
        draws = max(usual_length - usual_burn_in, wanted, LEAST_DRAWS)
        length = self.length or given_or(self.burn_in, max(usual_burn_in, draws // 2)) + draws
        if length * self.chains > _MOST_ITERATIONS:
            raise OptionError(
                f"{self.chains} chains of length {length:,} pass the limit of "
                f"{_MOST_ITERATIONS:,} iterations in all."
            )
        burn_in = given_or(self.burn_in, length // 3)
        if (draws := length - burn_in) < LEAST_DRAWS:
            raise OptionError(
                f"ChainLength={length} must exceed BurnIn={burn_in} by {LEAST_DRAWS} at least."
            )
        available = self.chains * (draws // (self.thinning or 1))
        networks = self.networks or max(2, min(_NETWORKS, available))
        if networks > available:
            raise OptionError(
                f"{networks} networks cannot be kept: NChains={self.chains}, ChainLength={length}, "
                f"BurnIn={burn_in} and Thinning={self.thinning or 1} give {available}."
            )
        thinning = self.thinning or draws // math.ceil(networks / self.chains)
        return replace(self, length=length, burn_in=burn_in, thinning=thinning, networks=networks)
