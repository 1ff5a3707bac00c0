"""The options that all networks share."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from pytmva.data.sample import Task, TrainingData
from pytmva.methods.base import report_idle
from pytmva.methods.networks.plan import Plan
from pytmva.methods.several_tasks import TaskOptions
from pytmva.options import option

MAX_EPOCHS = 10**7


@dataclass(frozen=True, kw_only=True)
class SeededOptions(TaskOptions):
    seed: int = option(
        "RandomSeed", 1, "Fixes every random choice; 0 gives a new one each run.", at_least=0
    )
    balance: bool | None = option(
        "BalanceClasses",
        None,
        "Give the classes the same total weight. On for signal and background, off in multiclass.",
        tmva=False,
    )

    @classmethod
    def from_given(cls, given: Mapping[str, Any], tmva_defaults: bool = False) -> Self:
        options = super().from_given(given, tmva_defaults)
        return replace(options, seed=options.seed or 1 + secrets.randbits(31))

    def for_task(self, task: Task) -> Self:
        balance = task == "Classification" if self.balance is None else self.balance
        report_idle(["BalanceClasses"] if task == "Regression" and balance else [])
        return replace(super().for_task(task), balance=None if task == "Regression" else balance)


@dataclass(frozen=True, kw_only=True)
class NetworkOptions(SeededOptions):
    restarts: int | None = option(
        "Restarts",
        None,
        "Train so many more times from other random weights, and keep the best. 0, or 2 for a "
        "regression by BFGS on a small sample.",
        tmva=0,
        at_least=0,
        at_most=1000,
    )
    refit: bool | None = option(
        "Refit",
        None,
        "Train again with the held-out events put back, up to the best epoch. On below 100,000 "
        "training events, unless the number of validation events is given; with signal and "
        "background and given epochs, only for the MLP's Adam below 10,000.",
    )
    output_scale: float | None = option(
        "OutputScale",
        None,
        "Keep the last epoch, and multiply its log-odds by this; with 0, by what suits the "
        "validation events. That is the default for the usual network below 2,000 events.",
        at_least=0,
        at_most=100,
    )

    @classmethod
    def from_given(cls, given: Mapping[str, Any], tmva_defaults: bool = False) -> Self:
        return super().from_given(given, tmva_defaults).resolved(given, tmva_defaults)

    def resolved(self, given: Mapping[str, Any], tmva_defaults: bool) -> Self:
        """Check the options together, and settle what follows from them alone."""
        raise NotImplementedError

    def candidates(self, data: TrainingData) -> list[Self]:
        """Settle what follows from the sample. Validation is to choose among the results."""
        raise NotImplementedError

    def plan(self, data: TrainingData) -> Plan:
        """These options must come from `candidates`."""
        raise NotImplementedError
