"""DL's `TrainingStrategy`: phases divided by `|`, each a list of settings divided by commas."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from pytmva.errors import OptionError, suggest
from pytmva.methods.base import report_idle
from pytmva.methods.networks.options import MAX_EPOCHS
from pytmva.methods.networks.plan import Phase
from pytmva.methods.networks.updates import Optimiser
from pytmva.options import Options, declarations, option

MAX_PHASES = 100


def _constant(name: str, value: float) -> Any:
    """TMVA's scripts spell out its defaults, which are the only values that updates.py has."""
    return option(name, None, "", at_least=value, at_most=value)


@dataclass(frozen=True, kw_only=True)
class Settings(Options):
    """One phase. The table in docs/networks.md describes these to users."""

    optimiser: Literal["ADAM", "SGD", "RMSPROP", "ADAGRAD", "ADADELTA"] = option(
        "Optimizer", "ADAM", ""
    )
    rate: float | None = option("LearningRate", None, "", above=0, tmva=1e-5)
    schedule: Literal["CONSTANT", "ONECYCLE"] = option("Schedule", "CONSTANT", "")
    momentum: float | None = option("Momentum", 0.3, "", at_least=0, below=1)
    batch_size: int = option("BatchSize", 128, "", at_least=1, tmva=30)
    epochs: int = option("MaxEpochs", 2000, "", at_least=1, at_most=MAX_EPOCHS)
    patience: int = option("ConvergenceSteps", 20, "", at_least=0, tmva=100)
    test_rate: int = option("TestRepetitions", 1, "", at_least=1, tmva=7)
    regularisation: Literal["NONE", "L1", "L2", "DECOUPLED"] = option("Regularization", "NONE", "")
    weight_decay: float | None = option("WeightDecay", 0.0, "", at_least=0)
    dropout: str = option("DropConfig", "0", "")
    averages: bool = option("Averaging", True, "", tmva=False)
    adam_beta1: float | None = _constant("ADAM_beta1", 0.9)
    adam_beta2: float | None = _constant("ADAM_beta2", 0.999)
    adam_epsilon: float | None = _constant("ADAM_eps", 1e-7)
    rmsprop_rho: float | None = _constant("RMSPROP_rho", 0.9)
    rmsprop_epsilon: float | None = _constant("RMSPROP_eps", 1e-7)
    adagrad_epsilon: float | None = _constant("ADAGRAD_eps", 1e-8)
    adadelta_rho: float | None = _constant("ADADELTA_rho", 0.95)
    adadelta_epsilon: float | None = _constant("ADADELTA_eps", 1e-8)
    without_effect = ("Repetitions", "DropRepetitions", "Multithreading")

    @classmethod
    def parse(cls, text: str, optimiser: Optimiser, tmva_defaults: bool) -> Self:
        known = {declared.name.casefold(): declared for declared in declarations(Settings)}
        given: dict[str, Any] = {"optimiser": optimiser}
        idle = []
        for item in filter(None, text.split(",")):
            name, equals, value = item.partition("=")
            if name.casefold() in map(str.casefold, cls.without_effect):
                idle.append(name)
            elif declared := known.get(name.casefold()):
                if (read := declared.read(value if equals else True)) is not None:
                    given[declared.attribute] = read
            else:
                names = [declared.name for declared in known.values()]
                hint = suggest(name, names) or f" It has {', '.join(names)}."
                raise OptionError(f"TrainingStrategy has no setting {name!r}.{hint}")
        settings = cls.from_given(given, tmva_defaults)
        settings.shares()
        if settings.optimiser not in ("SGD", "RMSPROP"):
            idle += ["Momentum"] * bool(given.get("momentum"))
            settings = replace(settings, momentum=None)
        if settings.regularisation == "NONE":
            idle += ["WeightDecay"] * bool(settings.weight_decay)
            settings = replace(settings, weight_decay=None)
        report_idle(idle)
        usual = {"SGD": 0.1, "ADAGRAD": 0.03, "ADADELTA": 10.0}.get(settings.optimiser, 0.003)
        return replace(settings, rate=settings.rate or usual)

    def __str__(self) -> str:
        return ",".join(f"{name}={value}" for name, value in self.effective().items())

    def shares(self) -> tuple[float, ...]:
        """Return the share of each layer's inputs that is dropped."""
        try:
            shares = tuple(float(share) for share in self.dropout.split("+") if share)
        except ValueError:
            shares = (-1.0,)
        if not all(0 <= share < 1 for share in shares):
            raise OptionError(
                f"DropConfig cannot be {self.dropout!r}: it takes numbers from 0 to below 1, "
                "joined by '+'."
            )
        return shares

    def phase(self) -> Phase:
        decay = {self.regularisation: self.weight_decay or 0.0}
        return Phase(
            self.optimiser,
            self.epochs,
            self.batch_size,
            self.rate or 0,
            one_cycle=self.schedule == "ONECYCLE",
            momentum=self.momentum or 0,
            l1=decay.get("L1", 0),
            l2=decay.get("L2", 0),
            shrinkage=decay.get("DECOUPLED", 0),
            dropout=self.shares(),
            averages=self.averages,
            test_rate=self.test_rate,
            patience=self.patience // self.test_rate + 1,  # TMVA counts epochs, and goes past them
        )


def parse_strategy(text: str, optimiser: Optimiser, tmva_defaults: bool) -> list[Settings]:
    """`optimiser` is for the phases that name none."""
    blocks = [block for block in "".join(text.split()).split("|") if block]
    if not 1 <= len(blocks) <= MAX_PHASES:
        raise OptionError(f"TrainingStrategy has {len(blocks)} phases, not 1 to {MAX_PHASES}.")
    return [Settings.parse(block, optimiser, tmva_defaults) for block in blocks]
