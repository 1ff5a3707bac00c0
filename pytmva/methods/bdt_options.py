"""The options of the boosted decision tree, and how those that are not given are chosen."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self

from pytmva.errors import OptionError
from pytmva.methods.base import MethodOptions
from pytmva.methods.trees.options import TreeOptions, tidy
from pytmva.options import option

MAX_BAG_FRACTION = 10

# TMVA does not know these, so they do not mark a booking as ported.
_OURS = {
    *("seed", "regularisation", "calibration_fraction"),
    *("early_stopping", "patience", "validation_fraction", "refit"),
}
_MOST_TREES = 5000
_REFIT_BELOW = 100_000


def _cost(name: str, outcome: str) -> Any:
    return option(name, 1.0, f"AdaCost's factor for {outcome}.", at_least=0)


@dataclass(frozen=True, kw_only=True)
class BDTOptions(TreeOptions):
    boost_type: Literal["Grad", "AdaBoost", "RealAdaBoost", "AdaCost", "Bagging"] = option(
        "BoostType",
        "Grad",
        "How the trees are combined. With any of TMVA's tree or boosting options, the default "
        "is AdaBoost.",
        tmva="AdaBoost",
    )
    n_trees: int | None = option(
        "NTrees", None, "The number of trees; with EarlyStopping, the most.", at_least=1, tmva=800
    )
    yes_no_leaves: bool = option(
        "UseYesNoLeaf", True, "A leaf votes +1 or -1. Otherwise it gives its purity."
    )
    shrinkage: float | None = option("Shrinkage", None, "Grad's learning rate.", above=0, tmva=1.0)
    regularisation: float | None = option(
        "L2Regularisation",
        None,
        "Grad adds this, in events, to each leaf's hessian.",
        at_least=0,
        tmva=0.0,
    )
    beta: float = option("AdaBoostBeta", 0.5, "AdaBoost's learning rate.", above=0)
    signal_kept: float = _cost("Css", "signal that is kept")
    signal_lost: float = _cost("Cts_sb", "signal that is lost")
    background_kept: float = _cost("Ctb_ss", "background that is kept")
    background_rejected: float = _cost("Cbb", "background that is rejected")
    bagged: bool = option(
        "UseBaggedBoost",
        False,
        "Grow each tree on a resample. On for Bagging, and for a booking with no tree options.",
    )
    bag_fraction: float = option(
        "BaggedSampleFraction",
        0.6,
        "How often a resample holds each event, on average; 1 for a booking with no tree options.",
        at_least=0,
        at_most=MAX_BAG_FRACTION,
    )
    early_stopping: bool | None = option(
        "EarlyStopping",
        None,
        "Keep the number of trees that does best on the validation sample. On for Grad, unless "
        "NTrees is given.",
    )
    patience: int = option(
        "Patience",
        150,
        "Stop after this many trees, plus a tenth of the best number, without an improvement.",
        at_least=1,
    )
    validation_fraction: float | None = option(
        "ValidationFraction",
        None,
        "The share of training events that decide when to stop, if there is no validation sample.",
        above=0,
        below=1,
    )
    refit: bool | None = option(
        "Refit",
        None,
        "Then train again, with those events put back. On below 100,000 training events, unless "
        "ValidationFraction is given.",
    )
    monitor: bool = option(
        "DoBoostMonitor",
        False,
        "Record the ROC area against the number of trees: on the validation sample if there is "
        "one, else in training.",
    )

    old_bagged: bool = option("UseBaggedGrad", False, "", retired="Use UseBaggedBoost.")
    old_bag_fraction: float | None = option(
        "GradBaggingFraction",
        None,
        "",
        at_least=0,
        at_most=MAX_BAG_FRACTION,
        retired="Use BaggedSampleFraction.",
    )
    bag_events: int = option("UseNTrainEvents", 0, "", retired="Use BaggedSampleFraction.")
    without_effect = (
        *("AdaBoostR2Loss", "RegressionLossFunctionBDTG", "HuberQuantile"),
        *("UseWeightedTrees", "PruneBeforeBoost", "RenormByClass"),
    )

    def resolved(self, given: Mapping[str, Any], tmva_defaults: bool) -> Self:
        general = {field.name for field in fields(MethodOptions)}
        ported = tmva_defaults or bool(given.keys() - general - _OURS)
        boost_type = given.get("boost_type", "AdaBoost" if ported else "Grad")
        stops = self.early_stopping
        if stops is None:
            asked = given.keys() & {"patience", "validation_fraction", "refit"}
            stops = bool(asked) or (boost_type == "Grad" and self.n_trees is None)
        options = replace(
            super().resolved(given, tmva_defaults),
            boost_type=boost_type,
            n_trees=self.n_trees or (_MOST_TREES if stops else 800),
            early_stopping=stops,
            yes_no_leaves=self.yes_no_leaves and boost_type not in ("RealAdaBoost", "AdaCost"),
            bagged=self.bagged or self.old_bagged or boost_type == "Bagging" or not ported,
            bag_fraction=given.get(
                "bag_fraction", given.get("old_bag_fraction", self.bag_fraction if ported else 1.0)
            ),
        )
        if options.bagged and not (options.bag_fraction or options.bag_events > 0):
            raise OptionError("With bagging, BaggedSampleFraction must be above 0.")
        return options

    def fitted_to(self, events: int, variables: int, has_validation: bool) -> Self:
        """Choose what depends on the sample."""
        assert self.n_trees is not None
        if self.boost_type == "Grad":
            depth = self.max_depth or (6 if events * variables < 500_000 else 8)
            # A shallow tree has few cuts, and should not spend them on a handful of events.
            least_events = min(max(0.03 * events * 0.5**depth, 4.0), 200.0)
        else:
            depth, least_events = 3, min(0.05 * events, 250)
        rate = min(max(0.02 * (events / 10_000) ** 0.35, 0.01), 0.1)
        if self.n_trees < 800 or not self.early_stopping:  # go about as far as 800 trees would
            rate = min(rate * 800 / self.n_trees, 0.5)
        share = 0.2 if events < _REFIT_BELOW else min(0.1, 100_000 / events)
        holds_out = self.early_stopping and not has_validation
        refit = self.refit
        if refit is None:
            refit = events < _REFIT_BELOW and self.validation_fraction is None
        return replace(
            self.sized(events, variables, depth, least_events),
            shrinkage=self.shrinkage or tidy(rate),
            regularisation=min(events / 50, 20.0)
            if self.regularisation is None
            else self.regularisation,
            bag_fraction=min(self.bag_events / events, MAX_BAG_FRACTION)
            if self.bag_events > 0
            else self.bag_fraction,
            validation_fraction=(self.validation_fraction or tidy(share)) if holds_out else None,
            refit=refit if holds_out else None,
        )

    def unused(self) -> set[str]:
        gradient = self.boost_type == "Grad"
        conditions = {
            ("shrinkage", "regularisation"): gradient,
            ("separation", "yes_no_leaves", "purity_limit", "prune_method"): not gradient,
            ("beta",): "Ada" in self.boost_type,
            ("signal_kept", "signal_lost"): self.boost_type == "AdaCost",
            ("background_kept", "background_rejected"): self.boost_type == "AdaCost",
            ("bag_fraction",): self.bagged,
            ("calibration_fraction",): not self.early_stopping,
            ("patience", "validation_fraction", "refit"): self.early_stopping,
        }
        return super().unused().union(*(names for names, used in conditions.items() if not used))

    @property
    def prunes(self) -> bool:
        return super().prunes and self.boost_type != "Grad"
