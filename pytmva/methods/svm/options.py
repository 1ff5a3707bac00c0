"""The options of the SVM."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from pytmva.data.sample import Task
from pytmva.errors import OptionError
from pytmva.methods.base import report_idle
from pytmva.methods.several_tasks import TaskOptions
from pytmva.options import option
from pytmva.predictors.support_vectors import MAX_ORDER

_PARAMETERS = {
    "gamma": ("Gamma", {"RBF"}),
    "gammas": ("GammaList", {"MultiGauss"}),
    "order": ("Order", {"Polynomial"}),
    "theta": ("Theta", {"Polynomial", "Sigmoid"}),
    "kappa": ("Kappa", {"Sigmoid"}),
}
_LARGEST = 1e37  # kernels work in float32


@dataclass(frozen=True, kw_only=True)
class SVMOptions(TaskOptions):
    transformations: str = option(
        "VarTransform",
        "Auto",
        "Transform the variables first. None if Gamma, GammaList or Kappa is given, as they are "
        "then in the variables' units.",
        tmva="None",
    )
    kernel: Literal["RBF", "MultiGauss", "Linear", "Polynomial", "Sigmoid"] | None = option(
        "Kernel",
        None,
        "RBF is exp(-Gamma |x - y|²), MultiGauss has a Gamma for each variable, Linear is x·y, "
        "Polynomial (x·y + Theta)^Order, and Sigmoid tanh(Kappa x·y + Theta).",
        aliases={"Gauss": "RBF"},
        tmva="RBF",
    )
    cost: float | None = option(
        "C", None, "The cost of an event of mean weight inside the margin.", above=0, tmva=1.0
    )
    gamma: float | None = option(
        "Gamma", None, "The sharpness of RBF.", above=0, at_most=_LARGEST, tmva=1.0
    )
    gammas: str | None = option("GammaList", None, "The Gammas of MultiGauss, with commas between.")
    order: int | None = option(
        "Order", None, "The degree of Polynomial; 3 if not given.", at_least=1, at_most=MAX_ORDER
    )
    theta: float | None = option(
        "Theta",
        None,
        "The constant in Polynomial (1 if not given) and in Sigmoid (-1).",
        at_least=-1e15,
        at_most=1e15,
        tmva=1.0,
    )
    kappa: float | None = option("Kappa", None, "The slope of Sigmoid.", above=0, at_most=1e30)
    epsilon: float | None = option(
        "Epsilon",
        None,
        "In regression, the error that costs nothing, in standard deviations of the target.",
        at_least=0,
    )
    tolerance: float = option(
        "Tol",
        0.01,
        "How far an event may be on the wrong side of its margin at the end.",
        at_least=1e-6,
        below=1,
    )
    most_passes: int = option(
        "MaxIter", 1000, "The most passes over the events, after which it warns.", at_least=1
    )
    most_exact: int = option(
        "MaxExactEvents", 30_000, "With more training events than this, approximate.", at_least=0
    )
    landmarks: int = option(
        "NLandmarks", 1500, "The kernels of the approximation.", at_least=2, at_most=5000
    )
    validation_fraction: float = option(
        "ValidationFraction",
        0.3,
        "The share of training events that choose C and the width, if there is no validation "
        "sample. The final fit has them back.",
        above=0,
        below=1,
    )
    seed: int = option("Seed", 1, "The seed of every random choice.", at_least=0)

    without_effect = ("Tune", "Loss", "KernelList", "NSubSets")

    @classmethod
    def from_given(cls, given: Mapping[str, Any], tmva_defaults: bool = False) -> Self:
        implied: dict[str, Any] = {}
        if given.keys() & {"gamma", "gammas", "kappa"}:
            implied["transformations"] = "None"
        kernel = given.get("kernel", "MultiGauss" if "gammas" in given else "RBF")
        if given.keys() & {"gamma", "gammas"}:
            implied["kernel"] = kernel
        foreign = {
            field: name for field, (name, users) in _PARAMETERS.items() if kernel not in users
        }
        report_idle(name for field, name in foreign.items() if field in given)
        return super().from_given({**implied, **given, **dict.fromkeys(foreign)}, tmva_defaults)

    def for_task(self, task: Task) -> Self:
        if task == "Regression":
            return super().for_task(task)
        report_idle([] if self.epsilon is None else ["Epsilon"])
        return replace(super().for_task(task), epsilon=None)

    def listed_gammas(self, count: int) -> list[float]:
        try:
            gammas = [float(word) for word in str(self.gammas).split(",")]
        except ValueError:
            gammas = []
        if len(gammas) != count or not all(0 <= gamma <= _LARGEST for gamma in gammas):
            raise OptionError(
                f"GammaList={self.gammas} must be {count} numbers from 0 up, one for each variable."
            )
        return gammas
