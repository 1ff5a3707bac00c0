"""The classes' shares among the k nearest training events, or their mean targets."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from pytmva.data.sample import TrainingData
from pytmva.errors import OptionError
from pytmva.methods.base import Fit, Method, report_idle
from pytmva.methods.densities.search import best_factor
from pytmva.methods.densities.trials import Events, LocalOptions, Trials
from pytmva.methods.several_tasks import ALL_TASKS
from pytmva.numerics.search_tree import MAX_NEIGHBOURS
from pytmva.options import option
from pytmva.predictors.neighbours import Neighbours, trimmed, weighting_of


@dataclass(frozen=True, kw_only=True)
class KNNOptions(LocalOptions):
    k: int | None = option(
        "nkNN",
        None,
        "The number of neighbours. By default, the best on held-out events.",
        at_least=1,
        at_most=MAX_NEIGHBOURS,
        tmva=20,
    )
    scale_fraction: float = option(
        "ScaleFrac",
        0.8,
        "Divide each variable by the width of this central share of the events. 0 keeps the "
        "variables' own units, and makes None the default VarTransform.",
        at_least=0,
        at_most=1,
    )
    use_kernel: bool = option(
        "UseKernel",
        True,
        "Let nearer neighbours count more. Off by default if nkNN is given.",
        tmva=False,
    )
    kernel: Literal["Poln", "Gaus"] = option(
        "Kernel",
        "Poln",
        "(1 - r³)³ out to the last neighbour, or a Gaussian as wide as the neighbours' spread.",
        tmva="Gaus",
    )
    sigma_factor: float = option("SigmaFact", 1.0, "A factor on the Gaussian's width.", above=0)
    use_weights: bool = option(
        "UseWeight", True, "Use the neighbours' weights and the kernel. Otherwise count them."
    )
    trim: bool = option("Trim", False, "Keep only as many events of each class as the rarest has.")
    use_lda: bool = option("UseLDA", False, "Must be off: there is no local linear discriminant.")
    without_effect = ("BalanceDepth", "TreeOptDepth")

    def __post_init__(self) -> None:
        if self.use_lda:
            raise OptionError("KNN has no UseLDA, which crashes TMVA too. Try UseKernel.")

    @classmethod
    def from_given(cls, given: Mapping[str, Any], tmva_defaults: bool = False) -> Self:
        implied: dict[str, Any] = {}
        if "k" in given and not {"kernel", "sigma_factor"} & set(given):
            implied["use_kernel"] = False  # a kernel would leave far fewer than k that count
        if given.get("scale_fraction") == 0:
            implied["transformations"] = "None"
        return super().from_given({**implied, **given}, tmva_defaults)

    def for_share(self, share: float) -> Self:
        return replace(self, k=self.k and max(1, round(self.k * share)))


def fit(data: TrainingData, options: KNNOptions) -> Fit:
    options = options.for_task(data.task)
    trials = Trials(data, options.seed)
    weighting = weighting_of(options.use_weights, options.use_kernel, options.kernel)
    report_idle(["Trim"] if options.trim and data.task == "Regression" else [])

    def stored(events: Events) -> Events:
        return events.at(trimmed(events.members)) if options.trim else events

    def build(events: Events, k: int) -> Neighbours:
        values, weights, _, truth = stored(events)
        return Neighbours(
            values.shape[1],
            values,
            weights,
            truth,
            min(k, len(values)),
            options.scale_fraction,
            weighting,
            options.sigma_factor,
            signed=True,
            shares=data.task == "Multiclass",
        )

    def scaled(factor: float, events: Events) -> int:
        """The best k grows about as the square root of the sample."""
        return int(np.clip(round(factor * len(events.values) ** 0.5), 1, MAX_NEIGHBOURS))

    def merit(factor: float) -> float:
        return trials.merit(lambda events: build(events, scaled(factor, events)))

    available = len(stored(trials.events).values)
    if options.k and options.k > available:
        raise OptionError(f"nkNN={options.k} is more than the {available} training events.")
    k = options.k or min(scaled(best_factor(merit, 1 / 16, 16), trials.events), available)
    ranking = trials.ranking(lambda events: build(events, k))
    return Fit(build(trials.events, k), replace(options, k=k), ranking)


KNN = Method(KNNOptions, fit, tasks=ALL_TASKS)
