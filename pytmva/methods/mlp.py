"""The multilayer perceptron, and TMVA's two older ones as bookings of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from pytmva import log
from pytmva.methods.base import Method
from pytmva.methods.mlp_options import MLPOptions
from pytmva.methods.networks.fitting import fit_network
from pytmva.methods.several_tasks import ALL_TASKS
from pytmva.options import option


@dataclass(frozen=True, kw_only=True)
class TMlpANNOptions(MLPOptions):
    """ROOT's TMultiLayerPerceptron: sigmoid nodes, and a linear output fitted by least squares."""

    learning_method: (
        Literal["Stochastic", "Batch", "SteepestDescent", "RibierePolak", "FletcherReeves", "BFGS"]
        | None
    ) = option(
        "LearningMethod",
        None,
        "Stochastic and Batch are BP in its two modes. The methods that search along a line all "
        "train by BFGS.",
        tmva="Stochastic",
    )

    @classmethod
    def from_given(cls, given: Mapping[str, Any], tmva_defaults: bool = False) -> Self:
        implied: dict[str, Any] = {"neuron_type": "sigmoid", "estimator": "MSE"}
        if tmva_defaults:
            implied |= {"epochs": 200, "validation_fraction": 0.5}
        method = given.get("learning_method")
        if method in ("Stochastic", "Batch"):
            implied |= {"method": "BP", "mode": "batch" if method == "Batch" else "sequential"}
        elif method is not None:
            implied["method"] = "BFGS"
            if method != "BFGS":
                log.info(f"LearningMethod={method} trains by BFGS, which converges sooner.")
        options = super().from_given({**implied, **given}, tmva_defaults)
        return replace(options, learning_method=None)


@dataclass(frozen=True, kw_only=True)
class CFMlpANNOptions(MLPOptions):
    """The Clermont-Ferrand network, whose nodes are tanh(x / 2)."""

    @classmethod
    def from_given(cls, given: Mapping[str, Any], tmva_defaults: bool = False) -> Self:
        implied = {"neuron_type": "tanh", **({"epochs": 3000} if tmva_defaults else {})}
        return super().from_given({**implied, **given}, tmva_defaults)


MLP = Method(MLPOptions, fit_network, tasks=ALL_TASKS)
TMLP_ANN = Method(TMlpANNOptions, fit_network)
CF_MLP_ANN = Method(CFMlpANNOptions, fit_network)
