"""The options of the MLP, and the plan of training that they stand for."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, cast

from pytmva.data.sample import Task, TrainingData
from pytmva.errors import OptionError
from pytmva.methods.base import report_idle
from pytmva.methods.networks import defaults
from pytmva.methods.networks.architecture import Layer
from pytmva.methods.networks.layouts import hidden_widths
from pytmva.methods.networks.options import MAX_EPOCHS, NetworkOptions
from pytmva.methods.networks.plan import Phase, Plan, ending
from pytmva.numerics.activations import Activation
from pytmva.options import declarations, given_or, option

_TMVA_EPOCHS, _BP_RATE = 500, 0.02


@dataclass(frozen=True, kw_only=True)
class MLPOptions(NetworkOptions):
    hidden_layers: str | None = option(
        "HiddenLayers",
        None,
        "The nodes in each hidden layer, such as N+5,N for N variables. Grows with the sample.",
        tmva="N,N-1",
    )
    neuron_type: Literal["SiLU", "tanh", "sigmoid", "ReLU", "radial", "linear", "step"] | None = (
        option(
            "NeuronType",
            None,
            "The function of the hidden nodes: SiLU, ReLU for two classes of under 2,000 events, "
            "or tanh if HiddenLayers is given. TMVA's XML cannot hold SiLU, and only the "
            "Perceptron can train a step.",
            tmva="sigmoid",
        )
    )
    neuron_input: Literal["sum"] = option(
        "NeuronInputType", "sum", "How a node combines its weighted inputs."
    )
    estimator: Literal["CE", "MSE"] | None = option(
        "EstimatorType",
        None,
        "The loss: cross-entropy, or for regression the squared error. With signal and background, "
        "CE has a sigmoid output and MSE a linear one.",
    )
    method: Literal["Adam", "BP", "BFGS"] | None = option(
        "TrainingMethod",
        None,
        "Adam; or BP if LearningRate, DecayRate or BPMode is given.",
        tmva="BP",
    )
    epochs: int | None = option(
        "NCycles", None, "The number of epochs.", at_least=1, at_most=MAX_EPOCHS, tmva=_TMVA_EPOCHS
    )
    rate: float | None = option(
        "LearningRate", None, "BP's first rate (0.02), or Adam's highest.", above=0
    )
    rate_decay: float | None = option(
        "DecayRate", 0.01, "The share by which BP's rate falls each epoch.", at_least=0, below=1
    )
    mode: Literal["sequential", "batch"] | None = option(
        "BPMode", "sequential", "BP changes the weights after each event, or after each batch."
    )
    batch_size: int | None = option(
        "BatchSize", None, "The events in a batch of Adam or of BPMode=batch; below 1, all."
    )
    memory: int | None = option(
        "ResetStep", 50, "How many steps BFGS remembers, up to 100.", at_least=1
    )
    weight_decay: float | None = option(
        "WeightDecay",
        None,
        "Adam shrinks the weights by this times its rate. Chosen on the validation sample.",
        at_least=0,
    )
    dropout: float | None = option(
        "Dropout",
        None,
        "The share of hidden nodes that Adam leaves out for each event. Chosen on the validation "
        "sample, unless HiddenLayers is given.",
        at_least=0,
        below=1,
    )
    regulator: bool = option(
        "UseRegulator", False, "Penalise groups of weights, with strengths that the evidence sets."
    )
    update_limit: int | None = option(
        "UpdateLimit", 10_000, "The most times that the regulator sets its strengths.", at_least=0
    )
    validation_fraction: float | None = option(
        "ValidationFraction",
        None,
        "The share of training events that choose the best epoch, if there is no validation "
        "sample. With 0, the last epoch is kept.",
        at_least=0,
        below=1,
        tmva=0.0,
    )
    test_rate: int = option(
        "TestRate", 1, "The epochs between tests on the validation sample.", at_least=1, tmva=10
    )
    patience: int = option(
        "ConvergenceTests", -1, "Stop after so many tests with no improvement; below 1, never."
    )
    gain: float = option(
        "ConvergenceImprove",
        1e-30,
        "The least fall in the loss that counts, in regression as a share. Below 0, never stop.",
    )
    without_effect = (
        *("Tau", "EpochMonitoring", "CalculateErrors", "WeightRange", "Sampling"),
        *("SamplingEpoch", "SamplingImportance", "SamplingTraining", "SamplingTesting"),
    )

    def resolved(self, given: Mapping[str, Any], tmva_defaults: bool) -> Self:
        if self.neuron_type == "step":
            raise OptionError(
                "NeuronType=step has no slope to train hidden nodes by. Use NeuronType=sigmoid, "
                "or the method Perceptron for a single step node."
            )
        hidden_widths(self.hidden_layers or "", None)
        method = self.method or ("BP" if given.keys() & {"rate", "rate_decay", "mode"} else "Adam")
        uses = {
            "rate": method != "BFGS",
            **dict.fromkeys(("rate_decay", "mode"), method == "BP"),
            "batch_size": method == "Adam" or (method == "BP" and self.mode == "batch"),
            "memory": method == "BFGS",
            **dict.fromkeys(("weight_decay", "dropout"), method == "Adam"),
            "update_limit": self.regulator,
        }
        unused: dict[str, Any] = {name: None for name, used in uses.items() if not used}
        report_idle(
            d.name for d in declarations(MLPOptions) if d.attribute in given.keys() & unused
        )
        return replace(self, method=method, **unused)

    def for_task(self, task: Task) -> Self:
        estimator = self.estimator or "CE"
        if task == "Regression":
            report_idle(["EstimatorType=CE"] if self.estimator == "CE" else [])
            estimator = "MSE"
        return replace(super().for_task(task), estimator=estimator)

    def with_nodes(self) -> Self:
        """Settle `NeuronType` as for any sample that is not small."""
        usual: Any = "SiLU" if self.hidden_layers is None else "tanh"
        return replace(self, neuron_type=self.neuron_type or usual)

    def candidates(self, data: TrainingData) -> list[Self]:
        events, has_validation = len(data.training), len(data.validation) > 0
        adam, batched = self.method == "Adam", self.mode == "batch"
        usual_share = defaults.hold_out(events)
        share = None if has_validation else given_or(self.validation_fraction, usual_share)
        worthwhile = defaults.refit(data, self.epochs is not None, steady=adam)
        refit = given_or(self.refit, worthwhile and self.validation_fraction is None)
        size = self.batch_size
        if size is None and (adam or batched):
            size = defaults.batch_size(events) if adam else -1
        widths = ",".join(map(str, defaults.hidden_layers(events)))
        restarts = defaults.bfgs_restarts(data) if self.method == "BFGS" else 0
        shape = self.hidden_layers, self.neuron_type, self.estimator, self.method, self.regulator
        small = defaults.is_small(events, data.task) and shape == (None, None, "CE", "Adam", False)
        tempered = small and self.validation_fraction is None and self.patience < 1
        sized = replace(
            replace(self, neuron_type="ReLU") if small else self.with_nodes(),
            output_scale=given_or(self.output_scale, 0.0 if tempered else None),
            hidden_layers=given_or(self.hidden_layers, widths),
            epochs=self.epochs or (defaults.epochs(events, data.task) if adam else _TMVA_EPOCHS),
            rate=self.rate or {"Adam": defaults.rate(events), "BP": _BP_RATE}.get(str(self.method)),
            batch_size=size,
            restarts=given_or(self.restarts, restarts),
            validation_fraction=share,
            refit=refit if share else None,
        )
        if not adam:
            return [sized]
        restraints = defaults.FEW_EVENTS if small else defaults.restraints(events, data.task)
        if self.regulator:
            restraints = [defaults.Restraint(0, 0)]
        elif self.hidden_layers is not None:
            restraints = [defaults.OWN_LAYERS]
        each = (
            replace(
                sized,
                weight_decay=given_or(self.weight_decay, decay),
                dropout=given_or(self.dropout, dropout),
                epochs=self.epochs or epochs or sized.epochs,
            )
            for decay, dropout, epochs in restraints
        )
        return list({(o.weight_decay, o.dropout, o.epochs): o for o in each}.values())

    def plan(self, data: TrainingData) -> Plan:
        assert self.epochs is not None
        activation = cast(Activation, str(self.neuron_type).lower())
        widths = hidden_widths(str(self.hidden_layers), len(data.variables))
        hidden, entropy = [Layer(n, activation) for n in widths], self.estimator == "CE"
        adam, size = self.method == "Adam", given_or(self.batch_size, 1)
        phase = Phase(
            "ADAM" if adam else "SGD" if self.method == "BP" else "BFGS",
            self.epochs,
            batch_size=size if size > 0 else sys.maxsize,
            rate=self.rate or 0,
            rate_decay=self.rate_decay or 0,
            one_cycle=adam,
            memory=min(self.memory or 0, 100),
            shrinkage=self.weight_decay or 0,
            regulator_updates=self.update_limit or 0,
            dropout=(0, *[self.dropout or 0] * len(hidden)),
            averages=adam,
            test_rate=self.test_rate,
            patience=self.patience if self.patience > 0 and self.gain >= 0 else None,
            gain=self.gain,
        )
        return Plan(
            (*hidden, Layer(data.n_outputs)),
            *ending(data.task, entropy, "sigmoid" if entropy else "identity"),
            (phase,),
            "XAVIER",
            self.validation_fraction or 0,
            self.output_scale is not None,
        )
