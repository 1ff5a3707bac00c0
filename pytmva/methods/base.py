"""What a method is: its options, and a function that fits a predictor."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pytmva._arrays import Float64s
from pytmva.data.sample import TrainingData
from pytmva.options import Options, option
from pytmva.predictors.base import Predictor


@dataclass(frozen=True, kw_only=True)
class MethodOptions(Options):
    """The options that every method takes. They are applied before its `fit` is called."""

    ignore_negative_weights: bool = option(
        "IgnoreNegWeightsInTraining", False, "Leave events of negative weight out of training."
    )


class Ranking(NamedTuple):
    """How much each variable matters, in the order of the variables."""

    measure: str
    scores: Float64s


@dataclass(frozen=True)
class Fit:
    predictor: Predictor
    options: MethodOptions
    """The options in effect, with all that was left to the method filled in."""
    ranking: Ranking | None = None
    history: dict[str, Float64s] = field(default_factory=dict)
    """Curves against the training step, such as the validation loss."""


class Method(NamedTuple):
    options: type[MethodOptions]
    fit: Callable[[TrainingData, Any], Fit]
