"""What a method is: its options, and a function that fits a predictor."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

from pytmva import log
from pytmva._arrays import Bools, Float64s
from pytmva._threads import serial_blas
from pytmva.data.sample import Task, TrainingData
from pytmva.data.variables import Variable
from pytmva.errors import holding_warnings
from pytmva.options import Options, option
from pytmva.parts.kernels import Vote
from pytmva.parts.part import Blend, Choice
from pytmva.predictors.kinds import AnyPredictor
from pytmva.transforms.requests import parse_chain


def _inactive(name: str, default: Any) -> Any:
    return option(name, default, "", inactive=True)


@dataclass(frozen=True, kw_only=True)
class MethodOptions(Options):
    """The options that every method takes. They are applied before its `fit` is called."""

    transformations: str = option(
        "VarTransform", "None", "Transform the variables first, with a chain such as G,D."
    )
    ignore_negative_weights: bool = option(
        "IgnoreNegWeightsInTraining", False, "Leave events of negative weight out of training."
    )
    print_help: bool = option("H", False, "Print the method's options.", printing_only=True)
    verbose: bool = option(
        "V", False, "Print the training curves or the coefficients.", printing_only=True
    )
    verbosity: Literal["Default", "Debug", "Verbose", "Info", "Warning", "Error", "Fatal"] = option(
        "VerbosityLevel",
        "Default",
        "Debug and Verbose act as V. From Warning up, training prints nothing.",
        printing_only=True,
    )

    create_pdfs: bool = option(
        "CreateMVAPdfs",
        False,
        "Put the calibration in the XML too, for GetProba and GetRarity. The native file always "
        "has it.",
    )

    boost_count: int | None = option(
        "Boost_Num",
        None,
        "Train the method up to this many times, and blend the results.",
        at_least=0,
        at_most=10_000,
        boosting=True,
    )
    boost_kind: Literal["AdaBoost", "RealAdaBoost", "Bagging"] | None = option(
        "Boost_Type",
        None,
        "How each training's events are weighted. AdaBoost for two classes, and else Bagging.",
        boosting=True,
    )
    boost_vote: Vote | None = option(
        "Boost_Transform",
        None,
        "What each member's score becomes. step for two classes, and else linear.",
        boosting=True,
    )
    boost_beta: float | None = option(
        "Boost_AdaBoostBeta",
        None,
        "AdaBoost's learning rate, 1 unless given.",
        above=0,
        at_most=10,
        boosting=True,
    )
    boost_fraction: float | None = option(
        "Boost_BaggedSampleFraction",
        None,
        "How often Bagging draws an event on average, 0.6 unless given.",
        above=0,
        at_most=100,
        boosting=True,
    )
    boost_seed: int | None = option(
        "Boost_RandomSeed", None, "Bagging's seed.", at_least=0, boosting=True
    )
    boost_monitor: bool = _inactive("Boost_MonitorMethod", False)
    boost_details: bool = _inactive("Boost_DetailedMonitoring", False)

    # They tune TMVA's fit of the output's densities, which the calibration replaces.
    pdf_bins: int = _inactive("NbinsMVAPdf", 0)
    pdf_events_per_bin: int = _inactive("NAvEvtPerBinMVAPdf", 50)
    pdf_smoothing: int = _inactive("NSmoothMVAPdf", 0)
    pdf_least_smoothing: int = _inactive("MinNSmoothMVAPdf", -1)
    pdf_most_smoothing: int = _inactive("MaxNSmoothMVAPdf", -1)
    pdf_check: bool = _inactive("CheckHistMVAPdf", False)
    pdf_interpolation: Literal["Spline0", "Spline1", "Spline2", "Spline3", "Spline5", "KDE"] = (
        _inactive("PDFInterpolMVAPdf", "Spline2")
    )
    pdf_kernel: Literal["Gauss"] = _inactive("KDEtypeMVAPdf", "Gauss")
    pdf_adaptation: Literal["Nonadaptive", "Adaptive"] = _inactive("KDEiterMVAPdf", "Nonadaptive")
    pdf_width_factor: float = _inactive("KDEFineFactorMVAPdf", 1.0)
    pdf_border: Literal["None", "Renorm", "Mirror"] = _inactive("KDEborderMVAPdf", "None")

    @classmethod
    def from_given(cls, given: Mapping[str, Any], tmva_defaults: bool = False) -> Self:
        options = super().from_given(given, tmva_defaults)
        parse_chain(options.transformations)  # so that a mistake is reported at booking
        return options

    def for_share(self, share: float) -> Self:
        """Return options that give a like model from this share of the training events."""
        return self


class Ranking:
    """How much each variable matters, in the order of the variables."""

    def __init__(self, measure: str, scores: Float64s | Callable[[], Float64s]) -> None:
        """Give a function where ranking costs more than fitting. It is called on first use."""
        self.measure, self._scores = measure, scores

    @property
    def scores(self) -> Float64s:
        scores = self._scores
        if callable(scores):
            with serial_blas(), quietly():
                self._scores = scores = scores()  # which also lets go of the events
        return scores

    def __reduce__(self) -> tuple[Any, ...]:
        return Ranking, (self.measure, self.scores)

    def __repr__(self) -> str:
        return f"Ranking({self.measure!r}, {self.scores!r})"

    def by_label(self, variables: Sequence[Variable]) -> dict[str, float]:
        """Return the scores under the variables' labels, best first."""
        return {
            variables[index].label: float(self.scores[index])
            for index in (-self.scores).argsort(kind="stable")
        }


class HeldOut(NamedTuple):
    """Training events that at most decided when to stop, and the predictor fitted without them."""

    rows: Bools
    predictor: AnyPredictor


class OutOfBag(NamedTuple):
    """Training events, each scored by the members of an ensemble that did not see it."""

    rows: Bools
    scores: Float64s


Twin = Callable[[Bools], Float64s]
"""It trains a like model without the marked training events, and returns their scores."""


@dataclass(frozen=True)
class Fit:
    predictor: AnyPredictor | Blend | Choice
    options: MethodOptions
    """The options in effect, with all that was left to the method filled in."""
    ranking: Ranking | None = None
    history: dict[str, Float64s] = field(default_factory=dict)
    """Columns of equal length: the training step, and then curves such as the validation loss."""
    held_out: HeldOut | OutOfBag | None = None
    """It spares the calibration a training of its own."""
    tables: dict[str, list[dict[str, object]]] = field(default_factory=dict)
    """What else it found, as rows under a caption."""
    twin_options: MethodOptions | None = None
    """What gives a like model sooner than `options` do, since it takes a search as settled."""
    twin: Twin | None = None
    """Quicker still. As it holds the events, only the calibration keeps it."""
    parameters: int | None = None
    """How many numbers were fitted, if it cannot overtrain on many more events than that."""


class Method(NamedTuple):
    options: type[MethodOptions]
    fit: Callable[[TrainingData, Any], Fit]
    robust: bool = False
    """It uses only the order of each variable's values, so a marker such as -999 does no harm."""
    linear: bool = False
    """It has one parameter for each variable, so it cannot overtrain on many more events."""
    mixes_within: Literal["all", "signal", "each"] = "all"
    """The events that D and P are fitted to. With "each", `fit` applies `VarTransform` itself."""
    tasks: tuple[Task, ...] = ("Classification",)
    """Those that `fit` can be given, as `data.task`."""


class Booking(NamedTuple):
    """A method with its options, ready to be trained on any events."""

    kind: str
    method: Method
    title: str
    options: MethodOptions


def report_idle(names: Iterable[str]) -> None:
    if listed := ", ".join(names):
        log.info(f"With the other options as they are, these have no effect: {listed}.")


@contextmanager
def quietly(wanted: bool = True) -> Iterator[None]:
    """For a further training, after the first has said all that there is to say."""
    if wanted:
        with log.styled(log.Style(silent=True)), holding_warnings():
            yield
    else:
        yield
