"""What `BookMethod` returns: one method, from its booking to its results."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytmva import log, weights
from pytmva._arrays import Float64s
from pytmva._files import replacing
from pytmva.errors import OptionError, PytmvaError, suggest
from pytmva.evaluation.classification import Evaluation, Performance
from pytmva.evaluation.given import name_among, require_task
from pytmva.evaluation.multiclass import MulticlassEvaluation
from pytmva.evaluation.tasks import AnyEvaluation
from pytmva.methods.base import Booking, MethodOptions
from pytmva.methods.registry import METHODS
from pytmva.model import Model
from pytmva.selection.trials import Tuning
from pytmva.tmva.types import Types
from pytmva.tmva.xml.writing import NotExactError, stage_xml, xml_lines
from pytmva.training import Scores, Trained

# TMVA::Types::EMVA in order, as PyROOT's constants are its numbers.
_TMVA_KINDS = (
    "Variable", "Cuts", "Likelihood", "PDERS", "HMatrix", "Fisher", "KNN", "CFMlpANN", "TMlpANN",
    "BDT", "DT", "RuleFit", "SVM", "MLP", "BayesClassifier", "FDA", "Boost", "PDEFoam", "LD",
    "Plugins", "Category", "DNN", "DL", "PyRandomForest", "PyAdaBoost", "PyGTB", "PyKeras",
    "PyTorch", "C50", "RSNNS", "RSVM", "RXGB", "CrossValidation",
)  # fmt: skip


def method_kind(kind: object) -> str:
    """Return the key of `METHODS` for a name in any case, or for a constant of either `Types`."""
    name = dict(enumerate(_TMVA_KINDS)).get(kind, str(kind)) if isinstance(kind, int) else str(kind)
    for known in METHODS:
        if known.casefold() == name.casefold():
            return known
    hint = "" if name in _TMVA_KINDS else suggest(name, METHODS)
    raise OptionError(f"pytmva has no method {name!r}; it has {', '.join(METHODS)}.{hint}")


def against_rest(found: AnyEvaluation, model: Model, iClass: int | str, type: int) -> Performance:
    if type not in (Types.kTraining, Types.kTesting):
        raise PytmvaError(f"The sample must be Types.kTraining or Types.kTesting, not {type!r}.")
    if isinstance(found, MulticlassEvaluation):
        return (found.training if type == Types.kTraining else found.test)[iClass]
    require_task(found.task, "Classification", "A ROC curve", model.title)
    assert isinstance(found, Evaluation)
    name_among(model.classes, iClass, "class")
    return found.training if type == Types.kTraining else found.test


@dataclass(eq=False)
class BookedMethod:
    """It stays valid through training and testing, and gives their results as data."""

    kind: str
    title: str
    booked_options: MethodOptions = field(repr=False)
    weight_file: Path
    """The native file. The XML, where there is one, differs in its suffix."""
    tmva_defaults: bool = False
    """The Factory has Defaults=TMVA."""
    given: dict[str, Any] = field(default_factory=dict, repr=False)
    """The options as the user typed them, which tuning leaves alone."""
    tuning: Tuning | None = field(default=None, repr=False)
    """The trials of `OptimizeAllMethods`, the best of which has become `booked_options`."""
    result: Trained | None = field(default=None, repr=False)
    _untuned: MethodOptions = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self._untuned = self.booked_options

    def forget_tuning(self) -> None:
        self.booked_options, self.tuning = self._untuned, None

    @property
    def booking(self) -> Booking:
        return Booking(self.kind, METHODS[self.kind], self.title, self.booked_options)

    @property
    def trained(self) -> Trained:
        if self.result is None:
            raise PytmvaError(f"{self.title} has not been trained; TrainAllMethods does that.")
        return self.result

    @property
    def model(self) -> Model:
        return self.trained.model

    @property
    def ranking(self) -> dict[str, float]:
        """The method's own measure of each variable, best first; empty if it has none."""
        ranking = self.trained.fit.ranking
        return ranking.by_label(self.model.variables) if ranking else {}

    @property
    def history(self) -> dict[str, Float64s]:
        return self.trained.fit.history

    @property
    def scores(self) -> Scores:
        return self.trained.scores

    @property
    def evaluation(self) -> AnyEvaluation:
        return self.trained.evaluation

    def against_rest(self, iClass: int | str = 0, type: int = Types.kTesting) -> Performance:
        """Return how well a class is told from all others. Of two, either gives the signal's."""
        return against_rest(self.evaluation, self.model, iClass, type)

    def save(self) -> None:
        """Write the native file, and TMVA's XML beside it where that is exact.

        No older file is touched until both are written. Then the older XML goes first, so that the
        two never hold different models, wherever the job is killed.
        """
        native, xml = self.weight_file, self.weight_file.with_suffix(".xml")
        had_native, had_xml = native.exists(), xml.exists()

        def replace_native(older_xml: Path) -> None:
            with replacing(native) as staged:
                weights.stage(self.model, staged)
                older_xml.unlink(missing_ok=True)
            log.info(f"{'Overwrote' if had_native else 'Wrote'} {native}")

        try:
            with replacing(xml) as staged:
                stage_xml(xml_lines(self.model), staged)
                replace_native(xml.resolve())
        except NotExactError as error:
            replace_native(xml)
            log.info(f"Wrote no XML{', and removed the older one' if had_xml else ''}: {error}")
        else:
            log.info(f"{'Overwrote' if had_xml else 'Wrote'} {xml}")

    def AddMethod(
        self, cut: Any, variables: str, kind: object, title: str, options: str = "", **keywords: Any
    ) -> Any:
        """Give a Category a region, with the variables (as in `x:y`) and the method for it."""
        from pytmva.tmva.category import add_method  # which imports this module

        return add_method(self, cut, variables, kind, title, options, keywords)

    def GetName(self) -> str:
        return self.title

    GetMethodName = GetName

    def GetMethodTypeName(self) -> str:
        return self.kind

    def GetWeightFileName(self) -> str:
        """Return the XML's path, which pytmva's Reader takes even where there is no XML."""
        return str(self.weight_file.with_suffix(".xml"))

    def GetTrainTime(self) -> float:
        return self.trained.seconds

    def GetROCIntegral(self, iClass: int | str = 0) -> float:
        return self.against_rest(iClass).roc_area

    def GetSeparation(self) -> float:
        return self.trained.evaluation_as(Evaluation, "GetSeparation").test.separation

    def GetSignificance(self) -> float:
        return self.trained.evaluation_as(Evaluation, "GetSignificance").test.significance

    def GetKSTrainingVsTest(self, signal_or_background: str) -> float:
        """Return the p-value of the overtraining check for 's' or for 'b'."""
        if signal_or_background not in ("s", "S", "b", "B"):
            raise OptionError(
                f"GetKSTrainingVsTest takes 's' or 'b', not {signal_or_background!r}."
            )
        result = self.trained.evaluation_as(Evaluation, "GetKSTrainingVsTest")
        if signal_or_background in "sS":
            return result.signal_agreement.p_value
        return result.background_agreement.p_value
