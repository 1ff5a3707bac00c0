"""Deep networks of dense layers, booked with TMVA's `Layout` and `TrainingStrategy`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

from pytmva.data.sample import Task, TrainingData
from pytmva.errors import OptionError, warn
from pytmva.methods.base import Method, report_idle
from pytmva.methods.networks import defaults
from pytmva.methods.networks.architecture import Layer
from pytmva.methods.networks.fitting import fit_network
from pytmva.methods.networks.layouts import check_layout, layout_layers
from pytmva.methods.networks.options import NetworkOptions
from pytmva.methods.networks.plan import Phase, Plan, ending
from pytmva.methods.networks.starts import Start
from pytmva.methods.networks.strategy import Settings, parse_strategy
from pytmva.methods.networks.updates import Optimiser
from pytmva.methods.several_tasks import ALL_TASKS
from pytmva.options import given_or, option


@dataclass(frozen=True, kw_only=True)
class DLOptions(NetworkOptions):
    layout: str | None = option(
        "Layout",
        None,
        "The layers up to the output, such as DENSE|64|RELU,BNORM,DENSE|1|LINEAR. Unless given, "
        "those of the MLP.",
        tmva="DENSE|(N+100)*2|SOFTSIGN,DENSE|0|LINEAR",
    )
    strategy: str | None = option(
        "TrainingStrategy",
        None,
        "The phases of training, which networks.md describes. Unless given, that of the MLP.",
        tmva="LearningRate=1e-3,TestRepetitions=1",
    )
    error: Literal["CROSSENTROPY", "MUTUALEXCLUSIVE", "SUMOFSQUARES"] | None = option(
        "ErrorStrategy",
        None,
        "The loss: cross-entropy, which has two names, or for regression the squared error. It "
        "leaves the output function as it is.",
    )
    start: Start = option("WeightInitialization", "XAVIER", "How the first weights are drawn.")
    validation_size: str | None = option(
        "ValidationSize",
        None,
        "The training events that choose the best epoch, if there is no validation sample: a "
        "share such as 0.2 or 20%, or a number.",
        tmva="20%",
    )
    hardware: Literal["CPU", "GPU", "CUDNN", "OPENCL", "STANDARD"] = option(
        "Architecture", "CPU", "Training runs on the CPU; any other value gives a warning."
    )
    without_effect = ("InputLayout", "BatchLayout")
    optimiser: ClassVar[Optimiser] = "ADAM"

    def resolved(self, given: Mapping[str, Any], tmva_defaults: bool) -> Self:
        if self.layout is not None:
            check_layout(self.layout)
        if self.validation_size is not None:
            _validation_size(self.validation_size)
        if self.hardware != "CPU":
            warn(f"Architecture={self.hardware} is not available, so training runs on the CPU.")
        strategy = self.strategy
        if strategy is not None:
            strategy = "|".join(map(str, parse_strategy(strategy, self.optimiser, tmva_defaults)))
        return replace(self, strategy=strategy, hardware="CPU")

    def for_task(self, task: Task) -> Self:
        error = self.error or "CROSSENTROPY"
        if task == "Regression":
            error = "SUMOFSQUARES"
            report_idle([] if self.error in (None, error) else [f"ErrorStrategy={self.error}"])
        return replace(super().for_task(task), error=error)

    def candidates(self, data: TrainingData) -> list[Self]:
        events = len(data.training)
        usual = self.layout is None and self.strategy is None and self.error != "SUMOFSQUARES"
        small = usual and defaults.is_small(events, data.task)
        tempered = small and self.validation_size is None
        hidden = [
            f"DENSE|{n}|{'RELU' if small else 'SILU'}" for n in defaults.hidden_layers(events)
        ]
        refit = self.refit
        if refit is None:
            refit = defaults.refit(data, self.strategy is not None) and self.validation_size is None
        sized = replace(
            self,
            layout=self.layout or ",".join([*hidden, f"DENSE|{data.n_outputs}|LINEAR"]),
            validation_size=self.validation_size or f"{defaults.hold_out(events):g}",
            refit=refit,
            restarts=self.restarts or 0,
            output_scale=given_or(self.output_scale, 0.0 if tempered else None),
        )
        if len(data.validation):
            sized = replace(sized, validation_size=None, refit=None)
        if self.strategy is not None:
            return [sized]
        layers = layout_layers(str(sized.layout), len(data.variables), data.n_outputs)
        restraints = defaults.FEW_EVENTS if small else defaults.restraints(events, data.task)
        return [
            replace(sized, strategy=str(_usual_settings(data, layers, restraint)))
            for restraint in restraints
        ]

    def plan(self, data: TrainingData) -> Plan:
        events = len(data.training)
        layers = layout_layers(str(self.layout), len(data.variables), data.n_outputs)
        settings = parse_strategy(str(self.strategy), self.optimiser, False)
        size = _validation_size(self.validation_size or "0")
        if size >= events:
            raise OptionError(
                f"ValidationSize={self.validation_size} leaves none of {events} events to train on."
            )
        return Plan(
            layers,
            *ending(data.task, self.error != "SUMOFSQUARES", "sigmoid"),
            tuple(_fitted(phase.phase(), layers) for phase in settings),
            self.start,
            size if size < 1 else size / events,
            self.output_scale is not None,
        )


@dataclass(frozen=True, kw_only=True)
class DNNOptions(DLOptions):
    """DL's forerunner, which knew only plain gradient descent."""

    optimiser: ClassVar[Optimiser] = "SGD"


def _usual_settings(
    data: TrainingData, layers: tuple[Layer, ...], restraint: defaults.Restraint
) -> Settings:
    events = len(data.training)
    epochs = restraint.epochs or defaults.epochs(events, data.task)
    shares = [0, *(0 if layer.epsilon else restraint.dropout for layer in layers[1:])]
    return Settings(
        rate=defaults.rate(events),
        schedule="ONECYCLE",
        momentum=None,
        batch_size=defaults.batch_size(events),
        epochs=epochs,
        patience=epochs,
        regularisation="DECOUPLED",
        weight_decay=restraint.weight_decay,
        dropout="+".join(map(str, shares)),
    )


def _fitted(phase: Phase, layers: tuple[Layer, ...]) -> Phase:
    """As in TMVA, each layer takes a place in DropConfig, but only dense ones drop anything."""
    dense = [index for index, layer in enumerate(layers) if not layer.epsilon]
    shares = tuple(share * (index in dense) for index, share in enumerate(phase.dropout))
    if shares != phase.dropout:
        report_idle(["the places in DropConfig that belong to no dense layer"])
    if phase.batch_size == 1 and len(dense) < len(layers):
        raise OptionError("BNORM needs a BatchSize of at least 2.")
    return phase._replace(dropout=shares)


def _validation_size(text: str) -> float:
    """Return a share below 1, or a number of events."""
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = -1
    if not 0 <= number < (100 if text.endswith("%") else 2**63):
        raise OptionError(
            f"The option ValidationSize cannot be {text!r}: it takes a share such as 0.2 or 20%, "
            "or a number of events."
        )
    return number / 100 if text.endswith("%") else number


DL = Method(DLOptions, fit_network, tasks=ALL_TASKS)
DNN = Method(DNNOptions, fit_network, tasks=ALL_TASKS)
