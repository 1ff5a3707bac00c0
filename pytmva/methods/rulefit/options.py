"""The options of RuleFit."""

from dataclasses import dataclass
from typing import Literal

from pytmva.errors import OptionError
from pytmva.methods.base import MethodOptions
from pytmva.options import option


@dataclass(frozen=True, kw_only=True)
class RuleFitOptions(MethodOptions):
    model: Literal["ModRuleLinear", "ModRule", "ModLinear"] = option(
        "Model", "ModRuleLinear", "Sum rules and linear terms, or only one of the two."
    )
    n_trees: int = option(
        "nTrees", 60, "The number of trees whose nodes are the rules.", at_least=0, tmva=20
    )
    forest: Literal["AdaBoost", "Random"] = option(
        "ForestType",
        "AdaBoost",
        "Grow each tree with more weight on the last one's mistakes, or on random events and "
        "variables.",
    )
    least_share: float | None = option(
        "fEventsMin",
        None,
        "Each tree draws its smallest leaf, as a share of the events, between this and half of "
        "fEventsMax.",
        at_least=0,
        at_most=1,
        tmva=0.1,
    )
    most_share: float | None = option(
        "fEventsMax", None, "See fEventsMin.", at_least=0, at_most=1, tmva=0.9
    )
    least_distance: float = option(
        "RuleMinDist",
        0.001,
        "Of rules whose cuts are closer than this, in standard deviations, one is kept.",
        at_least=0,
    )
    least_importance: float = option(
        "MinImp",
        0.01,
        "Drop the terms whose importance is below this share of the largest.",
        at_least=0,
        at_most=1,
    )
    tail: float = option(
        "LinQuantile",
        0.025,
        "A linear term is flat over this share of the events at each end.",
        at_least=0,
        below=0.5,
    )
    threshold: float = option(
        "GDTau",
        -1.0,
        "A step moves the coefficients whose gradient is at least this share of the largest. If "
        "negative, it is chosen on the validation sample.",
        at_most=1,
    )
    step: float = option(
        "GDStep", 0.1, "The size of a step, in units of the gradient.", above=0, tmva=0.01
    )
    n_steps: int = option("GDNSteps", 10_000, "The most steps.", at_least=1)
    error_scale: float | None = option(
        "GDErrScale",
        None,
        "Stop when the validation loss is this many times its lowest. Unset, at 1.02 times, or "
        "at about 8 times the steps of the lowest.",
        at_least=1,
        tmva=1.1,
    )
    validation_fraction: float = option(
        "GDValidEveFrac",
        0.3,
        "The share of training events that decide when to stop, if there is no validation sample.",
        above=0,
        below=1,
        tmva=0.5,
    )
    path_fraction: float | None = option(
        "GDPathEveFrac",
        None,
        "The share of training events that the coefficients are fitted to. Unset, it is all the "
        "others, and then all.",
        above=0,
        at_most=1,
        tmva=0.5,
    )
    seed: int = option("Seed", 1, "The seed of every random choice.", at_least=0)

    module: Literal["RFTMVA", "RFFriedman"] = option("RuleFitModule", "RFTMVA", "", inactive=True)
    without_effect = ("GDTauPrec", "RFWorkDir", "RFNrules", "RFNendnodes")

    def __post_init__(self) -> None:
        if self.model == "ModRule" and not self.n_trees:
            raise OptionError("Model=ModRule has only rules, so nTrees cannot be 0.")
        if self.most_share is not None and (self.least_share or 0) > self.most_share:
            raise OptionError("fEventsMin cannot be above fEventsMax.")
