"""A single decision tree."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from pytmva.data.sample import TrainingData
from pytmva.methods.base import Fit, Method
from pytmva.methods.trees.independent import independent_trees
from pytmva.methods.trees.options import TreeOptions
from pytmva.methods.trees.problem import Problem

_DEPTH = 30
_TMVA_PRUNE_STRENGTH = 5.0


@dataclass(frozen=True, kw_only=True)
class DecisionTreeOptions(TreeOptions):
    def resolved(self, given: Mapping[str, Any], tmva_defaults: bool) -> Self:
        options = super().resolved(given, tmva_defaults)
        if tmva_defaults and "prune_strength" not in given:
            return replace(options, prune_strength=_TMVA_PRUNE_STRENGTH)
        return options


def fit(data: TrainingData, options: DecisionTreeOptions) -> Fit:
    options = options.for_task(data.task).sized(data, _DEPTH, len(data.training) ** 0.5)
    problem = Problem.of(data, options, options.hold_out)
    sources = (independent_trees(part, [options.seed], None, True) for part in problem.by_output())
    return problem.fit(list(map(list, sources)), "mean")


DECISION_TREE = Method(
    DecisionTreeOptions, fit, robust=True, tasks=("Classification", "Regression")
)
