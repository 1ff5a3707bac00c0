"""The options of the boosted decision tree, and how those that are not given are chosen."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self

from pytmva import log
from pytmva.data.sample import Task, TrainingData
from pytmva.errors import OptionError
from pytmva.methods.base import MethodOptions
from pytmva.methods.trees.adaboost_r2 import AdaBoostLoss
from pytmva.methods.trees.options import TreeOptions, events_for_a_mean
from pytmva.methods.trees.regression import GradientLoss
from pytmva.options import given_or, option, tidy

BoostType = Literal["Grad", "AdaBoost", "RealAdaBoost", "AdaCost", "Bagging", "AdaBoostR2"]

MAX_BAG_FRACTION = 10

_BOOST_TYPES = {
    "Classification": ("Grad", "AdaBoost", "RealAdaBoost", "AdaCost", "Bagging"),
    "Multiclass": ("Grad", "Bagging"),
    "Regression": ("Grad", "AdaBoostR2", "Bagging"),
}
# TMVA does not know these, so they do not mark a booking as ported.
_OURS = {
    *("seed", "regularisation", "calibration_fraction"),
    *("early_stopping", "patience", "validation_fraction", "refit"),
}
_MOST_TREES = 5000
_REFIT_BELOW = 100_000


def _cost(name: str, outcome: str) -> Any:
    return option(name, 1.0, f"AdaCost's factor for {outcome}.", at_least=0)


def _gradient_depth(values: int, task: Task) -> int:
    if task == "Classification":
        return 6 if values < 500_000 else 8
    return 4 if values < 200_000 else 6 if values < 5_000_000 else 8


@dataclass(frozen=True, kw_only=True)
class BDTOptions(TreeOptions):
    boost_type: BoostType = option(
        "BoostType",
        "Grad",
        "How the trees are combined. With any of TMVA's tree or boosting options, the default "
        "is AdaBoost, or AdaBoostR2 in regression; for several classes it stays Grad.",
        tmva="AdaBoost",
    )
    n_trees: int | None = option(
        "NTrees",
        None,
        "The number of trees for each output; with EarlyStopping, the most.",
        at_least=1,
        tmva=800,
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
    regression_loss: GradientLoss | None = option(
        "RegressionLossFunctionBDTG",
        None,
        "What Grad reduces in regression. It is Huber, but LeastSquares for a booking with no tree "
        "options.",
        tmva="Huber",
    )
    huber_quantile: float = option(
        "HuberQuantile",
        0.9,
        "The share of the residuals that Huber's loss squares. The rest count by their size.",
        at_least=0,
        at_most=1,
        tmva=0.7,
    )
    r2_loss: AdaBoostLoss = option(
        "AdaBoostR2Loss", "Quadratic", "How an event's miss counts in the error of a tree."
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
        "Record the loss and any ROC area against the number of trees: on the validation sample if "
        "there is one, else in training.",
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
    without_effect = ("UseWeightedTrees", "PruneBeforeBoost", "RenormByClass")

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
            regression_loss=self.regression_loss or ("Huber" if ported else "LeastSquares"),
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

    def _adapted_to(self, task: Task) -> Self:
        boost_type, asked = self.boost_type, "boost_type" in self.given
        if boost_type == "AdaBoost" and task == "Regression":
            boost_type = "AdaBoostR2"
            if asked:
                log.info("In regression, BoostType=AdaBoost is taken as AdaBoostR2.")
        options = replace(self, boost_type=boost_type)
        if boost_type == "AdaBoost" and task == "Multiclass" and not asked:
            options = replace(self, boost_type="Grad")
            if not (self.tmva_defaults or self.given & {"n_trees", "early_stopping"}):
                options = replace(options, early_stopping=True, n_trees=_MOST_TREES)
        if options.boost_type not in _BOOST_TYPES[task]:
            raise OptionError(
                f"BoostType={boost_type} does not do {task}. Use {' or '.join(_BOOST_TYPES[task])}."
            )
        return super(BDTOptions, options)._adapted_to(task)

    def fitted_to(self, data: TrainingData) -> Self:
        """Choose what depends on the sample."""
        assert self.n_trees is not None
        events, variables = data.training.values.shape
        if self.boost_type == "Grad":
            depth = self.max_depth or _gradient_depth(events * variables, data.task)
            # A shallow tree has few cuts, and should not spend them on a handful of events.
            least_events = min(max(0.03 * events * 0.5**depth, 4.0), 200.0)
        elif self.task == "Regression":
            depth, least_events = 50, events_for_a_mean(data.training.weights)
        else:
            depth, least_events = 3, min(0.05 * events, 250)
        rate = min(max(0.02 * (events / 10_000) ** 0.35, 0.01), 0.1)
        if self.n_trees < 800 or not self.early_stopping:  # go about as far as 800 trees would
            rate = min(rate * 800 / self.n_trees, 0.5)
        share = 0.2 if events < _REFIT_BELOW else min(0.1, 100_000 / events)
        holds_out = self.early_stopping and not len(data.validation)
        refit = given_or(self.refit, events < _REFIT_BELOW and self.validation_fraction is None)
        return replace(
            self.sized(data, depth, least_events),
            shrinkage=self.shrinkage or tidy(rate),
            regularisation=given_or(self.regularisation, min(events / 50, 20.0)),
            bag_fraction=min(self.bag_events / events, MAX_BAG_FRACTION)
            if self.bag_events > 0
            else self.bag_fraction,
            validation_fraction=(self.validation_fraction or tidy(share)) if holds_out else None,
            refit=refit if holds_out else None,
        )

    def stopped_at(self, n_trees: int) -> Self:
        return replace(
            self, n_trees=n_trees, early_stopping=False, validation_fraction=None, refit=None
        )

    def unused(self) -> set[str]:
        gradient = self.boost_type == "Grad"
        regresses = self.task in (None, "Regression")
        conditions = {
            ("shrinkage", "regularisation"): gradient,
            ("separation",): not gradient or self.task == "Regression",
            ("yes_no_leaves", "purity_limit", "prune_method"): not gradient,
            ("regression_loss",): gradient and regresses,
            ("huber_quantile",): gradient and regresses and self.regression_loss == "Huber",
            ("r2_loss",): "Ada" in self.boost_type and regresses,
            ("beta",): self.boost_type in ("AdaBoost", "RealAdaBoost", "AdaCost"),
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
