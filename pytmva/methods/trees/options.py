"""The options that every tree method shares."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from pytmva._arrays import Float32s
from pytmva.data.sample import Task, TrainingData
from pytmva.errors import OptionError
from pytmva.methods.base import MethodOptions, report_idle
from pytmva.numerics.statistics import balanced_count
from pytmva.options import declarations, option, tidy

Separation = Literal[
    "GiniIndex",
    "CrossEntropy",
    "GiniIndexWithLaplace",
    "MisClassificationError",
    "SDivSqrtSPlusB",
    "RegressionVariance",
]
NegativeWeights = Literal[
    "Pray", "InverseBoostNegWeights", "PairNegWeightsGlobal", "IgnoreNegWeightsInTraining"
]

_TMVA_REGRESSION: dict[str, Any] = {"max_depth": 50, "min_node_size": 0.2}


@dataclass(frozen=True, kw_only=True)
class TreeOptions(MethodOptions):
    max_depth: int | None = option(
        "MaxDepth", None, "The most cuts from root to leaf.", at_least=1, tmva=3
    )
    min_node_size: float | None = option(
        "MinNodeSize",
        None,
        "The smallest leaf, as a percentage of the tree's events.",
        above=0,
        below=50,
        percent=True,
        tmva=5.0,
    )
    n_cuts: int = option(
        "nCuts",
        20,
        "The least number of trial cuts on a variable; never fewer than 255 are tried. "
        "With -1 or 0, every value is.",
        at_least=-1,
    )
    separation: Separation = option(
        "SeparationType",
        "GiniIndex",
        "What a cut should reduce. In regression it is always RegressionVariance.",
    )
    yes_no_leaves: bool = option(
        "UseYesNoLeaf", False, "A leaf votes +1 or -1. Otherwise it gives its purity.", tmva=True
    )
    purity_limit: float = option(
        "NodePurityLimit", 0.5, "A leaf votes +1 above this purity.", above=0, below=1
    )
    randomised: bool = option(
        "UseRandomisedTrees", False, "Each node tries only a random subset of the variables."
    )
    n_candidates: int | None = option(
        "UseNvars",
        None,
        "The size of that subset. Unset or 0, it is about the root of their number; for a "
        "RandomForest in regression, three quarters of them.",
        at_least=0,
    )
    poisson_candidates: bool = option(
        "UsePoissonNvars", False, "Take UseNvars as the mean of a Poisson number.", tmva=True
    )
    fisher_cuts: bool = option(
        "UseFisherCuts", False, "Nodes may also cut on a Fisher discriminant of their events."
    )
    fisher_correlation: float = option(
        "MinLinCorrForFisher",
        0.8,
        "Variables enter it if, in either class, they are this correlated with another.",
        at_least=0,
        at_most=1,
    )
    fisher_exclusive: bool = option(
        "UseExclusiveVars", False, "Variables that enter it are not tried alone."
    )
    prune_method: Literal["NoPruning", "CostComplexity", "ExpectedError"] = option(
        "PruneMethod", "NoPruning", "How a grown tree is cut back, from the bottom up."
    )
    prune_strength: float = option(
        "PruneStrength",
        -1.0,
        "CostComplexity: the percentage of pruning steps taken. ExpectedError: the standard "
        "errors added to a node's error rate. If negative, it is chosen on the validation sample.",
        tmva=0.0,
    )
    pruning_fraction: float = option(
        "PruningValFraction",
        0.25,
        "The share of training events that choose the strength, if there is no validation sample.",
        above=0,
        below=1,
        tmva=0.5,
    )
    preselect: bool = option(
        "DoPreselection", False, "First cut away ranges of a variable that hold only one class."
    )
    negative_weights: NegativeWeights = option(
        "NegWeightTreatment",
        "Pray",
        "Use negative weights as they are, let AdaBoost shrink them where it would grow others, "
        "cancel them against their neighbours, or leave those events out.",
        aliases=dict.fromkeys(
            ["IgnoreNegWeights", "NoNegWeightsInTraining"], "IgnoreNegWeightsInTraining"
        ),
        tmva="InverseBoostNegWeights",
    )
    keep_class_weights: bool = option(
        "SkipNormalization", False, "Keep the classes' weights as the DataLoader gives them."
    )
    signal_to_background: float = option(
        "SigToBkgFraction",
        1.0,
        "Otherwise, scale two classes to this ratio. More are made equal.",
        above=0,
        at_most=1e30,
    )
    calibration_fraction: float | None = option(
        "CalibrationFraction",
        None,
        "The share of training events that are held out to calibrate the probability, if nothing "
        "else is. From 20,000 events it is 5%, and at most 5000. With 0, saving trains a twin.",
        at_least=0,
        below=1,
        tmva=0.0,
    )
    seed: int = option("Seed", 1, "The seed of every random choice.", at_least=0)

    least_events: int = option("nEventsMin", 0, "", retired="It overrides MinNodeSize: use that.")
    most_nodes: int = option("NNodesMax", 0, "", retired="It overrides MaxDepth: use that.")

    given: frozenset[str] = field(default=frozenset(), compare=False)
    """The attributes that the user set, since some defaults must wait for the task."""
    tmva_defaults: bool = False
    task: Task | None = None

    @classmethod
    def from_given(cls, given: Mapping[str, Any], tmva_defaults: bool = False) -> Self:
        options = super().from_given(given, tmva_defaults).resolved(given, tmva_defaults)
        return replace(options, given=frozenset(given), tmva_defaults=tmva_defaults)

    def resolved(self, given: Mapping[str, Any], tmva_defaults: bool) -> Self:
        """Settle what follows from other options."""
        changes: dict[str, Any] = {}
        if self.most_nodes > 0:
            changes["max_depth"] = next(d for d in itertools.count(1) if 3**d >= self.most_nodes)
        if self.negative_weights == "IgnoreNegWeightsInTraining":
            changes["ignore_negative_weights"] = True
        return replace(self, **changes)

    def for_task(self, task: Task) -> Self:
        """Settle what follows from the task, and report the options that are left with no use."""
        if task == self.task:
            return self
        options = self._adapted_to(task)
        idle = options.unused() & self.given
        report_idle(
            declared.name
            for declared in declarations(type(self))
            if declared.attribute in idle and (value := getattr(self, declared.attribute))
            if value != declared.default
        )
        return options

    def _adapted_to(self, task: Task) -> Self:
        options = replace(self, task=task)
        if task != "Classification":
            options = replace(options, yes_no_leaves=False, fisher_cuts=False, preselect=False)
        if task != "Regression":
            return options
        if options.prunes and self.prune_method == "ExpectedError":
            raise OptionError(
                "PruneMethod=ExpectedError counts events of the wrong class, and regression has "
                "none. Use PruneMethod=CostComplexity."
            )
        if self.separation != "RegressionVariance" and "separation" in self.given:
            report_idle(["SeparationType"])
        tmvas = _TMVA_REGRESSION.items() if self.tmva_defaults else ()
        changes = {name: value for name, value in tmvas if name not in self.given}
        return replace(options, separation="RegressionVariance", **changes)

    def sized(self, data: TrainingData, max_depth: int, least_events: float) -> Self:
        """Settle what follows from the sample. The last two arguments are the method's defaults."""
        events, variables = data.training.values.shape
        size = self.min_node_size or tidy(100 * least_events / events)
        if self.least_events > 0:
            size = 100 * self.least_events / events
        share = self.calibration_fraction
        if share is None and not len(data.validation) and self._calibrates:
            share = _calibration_share(data)
        return replace(
            self,
            max_depth=self.max_depth or max_depth,
            min_node_size=min(size, 49.9),
            n_candidates=min(self.n_candidates or int(variables**0.5 + 0.6), variables),
            calibration_fraction=share,
        )

    def for_share(self, share: float) -> Self:
        return replace(self, calibration_fraction=0.0)  # a twin is not calibrated in its turn

    def unused(self) -> set[str]:
        """Return the attributes that the other options leave with nothing to act on."""
        classes, two_classes = self.task != "Regression", self.task in (None, "Classification")
        conditions = {
            ("n_candidates", "poisson_candidates"): self.randomised,
            ("fisher_correlation", "fisher_exclusive"): self.fisher_cuts,
            ("prune_method",): not self.randomised,
            ("prune_strength",): self.prunes,
            ("pruning_fraction",): self.pruning_hold_out,
            ("calibration_fraction",): two_classes and not self.pruning_hold_out,
            ("yes_no_leaves", "fisher_cuts", "preselect"): two_classes,
            ("purity_limit",): classes and (self.yes_no_leaves or self.prunes),
            ("keep_class_weights",): classes,
            ("signal_to_background",): two_classes and not self.keep_class_weights,
        }
        return {name for names, used in conditions.items() if not used for name in names}

    def effective(self) -> dict[str, Any]:
        idle = self.unused()
        unused = {each.name for each in declarations(type(self)) if each.attribute in idle}
        return {name: value for name, value in super().effective().items() if name not in unused}

    @property
    def prunes(self) -> bool:
        return self.prune_method != "NoPruning" and not self.randomised

    @property
    def pruning_hold_out(self) -> float | None:
        return self.pruning_fraction if self.prunes and self.prune_strength < 0 else None

    @property
    def hold_out(self) -> float | None:
        """The share of training events that pruning or the calibration needs for itself."""
        return self.calibration_fraction if self._calibrates else self.pruning_hold_out

    @property
    def _calibrates(self) -> bool:
        return "calibration_fraction" not in self.unused()


def events_for_a_mean(weights: Float32s) -> float:
    """Return the default size of a leaf that gives a mean target.

    Where weights cancel, the mean of a few events is not only noisy but biased.
    """
    count, dilution = len(weights), float(np.abs(weights).sum() / weights.sum())
    return float(min(count**0.2 * dilution**4, max(count**0.2, 0.05 * count)))


def _calibration_share(data: TrainingData) -> float:
    """A large sample does not miss a few events, whereas a twin would double the training time."""
    worth = balanced_count(data.training.classes == data.signal_class, data.training.weights)
    return tidy(min(0.05, 5000 / worth)) if round(worth) >= 20_000 else 0.0
