"""One method's cross-validation, as data and through the calls of TMVA's result."""

import statistics
from typing import TYPE_CHECKING

import numpy as np

from pytmva._arrays import Float64s, Integers
from pytmva.evaluation.classification import Performance
from pytmva.evaluation.given import whole_number
from pytmva.evaluation.tasks import AnyEvaluation
from pytmva.model import Model
from pytmva.numerics.roc import RocCurve
from pytmva.plots import selection
from pytmva.selection.cross_validating import CrossValidated, mean_curve
from pytmva.tmva import summaries
from pytmva.tmva.booked_method import BookedMethod, against_rest
from pytmva.tmva.folded_study import cross_validated
from pytmva.tmva.types import Types

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class CrossValidationResult:
    """Folds count from 0. In a multiclass job, ROC figures are of `iClass` against the rest."""

    def __init__(self, method: BookedMethod) -> None:
        self._method = method

    def __repr__(self) -> str:
        return f"<CrossValidationResult of {self.title}>"

    @property
    def title(self) -> str:
        return self._method.title

    @property
    def trained(self) -> CrossValidated:
        return cross_validated(self._method)

    @property
    def model(self) -> Model:
        """What the weight file holds."""
        return self.trained.model

    @property
    def scores(self) -> Float64s:
        """For each row of the loader's training sample, by the model that never saw it."""
        return self.trained.scores.test

    @property
    def fold_numbers(self) -> Integers:
        """For the same rows."""
        return self.trained.folds.of_training

    @property
    def pooled(self) -> AnyEvaluation:
        """The figures of all the `scores` together."""
        return self.trained.evaluation

    @property
    def folds(self) -> list[AnyEvaluation]:
        return self.trained.evaluations

    def GetWeightFileName(self) -> str:
        return self._method.GetWeightFileName()

    def GetROCValues(self, iClass: int | str = 0) -> dict[int, float]:
        return dict(enumerate(self.GetEffAreaValues(iClass)))

    def GetROCAverage(self, iClass: int | str = 0) -> float:
        return statistics.fmean(self.GetEffAreaValues(iClass))

    def GetROCStandardDeviation(self, iClass: int | str = 0) -> float:
        return statistics.stdev(self.GetEffAreaValues(iClass))

    def GetROCCurves(self, fLegend: bool = True, iClass: int | str = 0) -> list[RocCurve]:
        """A curve is data and has no legend: `fLegend` only keeps TMVA's order of the arguments."""
        return [each.roc for each in self._each(iClass)]

    def GetAvgROCCurve(self, numSamples: int = 100, iClass: int | str = 0) -> RocCurve:
        """Return the mean of the folds' curves at evenly spaced signal efficiencies."""
        points = np.linspace(0, 1, whole_number(numSamples, "numSamples", 2, 10**7))
        return mean_curve(self.GetROCCurves(iClass=iClass), points)

    def GetEffAreaValues(self, iClass: int | str = 0) -> list[float]:
        return [each.roc_area for each in self._each(iClass)]

    def GetSigValues(self, iClass: int | str = 0) -> list[float]:
        return [each.significance for each in self._each(iClass)]

    def GetSepValues(self, iClass: int | str = 0) -> list[float]:
        return [each.separation for each in self._each(iClass)]

    def GetEff01Values(self, iClass: int | str = 0) -> list[float]:
        """Return each fold's signal efficiency where 1% of the background passes."""
        return self._efficiencies(0.01, iClass, Types.kTesting)

    def GetEff10Values(self, iClass: int | str = 0) -> list[float]:
        return self._efficiencies(0.1, iClass, Types.kTesting)

    def GetEff30Values(self, iClass: int | str = 0) -> list[float]:
        return self._efficiencies(0.3, iClass, Types.kTesting)

    def GetTrainEff01Values(self, iClass: int | str = 0) -> list[float]:
        return self._efficiencies(0.01, iClass, Types.kTraining)

    def GetTrainEff10Values(self, iClass: int | str = 0) -> list[float]:
        return self._efficiencies(0.1, iClass, Types.kTraining)

    def GetTrainEff30Values(self, iClass: int | str = 0) -> list[float]:
        return self._efficiencies(0.3, iClass, Types.kTraining)

    def Print(self) -> None:
        summaries.print_table(
            self.trained.dataset, selection.fold_table({self.title: self.trained})
        )

    def Draw(self, name: str = "", iClass: int | str = 0, ax: "Axes | None" = None) -> "Axes":
        """Draw each fold's ROC curve, on `ax` or else on a new pyplot figure."""
        return self._draw(name, self.GetROCCurves(iClass=iClass), None, ax)

    def DrawAvgROCCurve(
        self,
        drawFolds: bool = False,
        title: str = "",
        iClass: int | str = 0,
        ax: "Axes | None" = None,
    ) -> "Axes":
        folds = self.GetROCCurves(iClass=iClass) if drawFolds else []
        return self._draw(title, folds, self.GetAvgROCCurve(201, iClass), ax)

    def _draw(
        self, title: str, folds: list[RocCurve], mean: RocCurve | None, ax: "Axes | None"
    ) -> "Axes":
        from pytmva.plots.axes import draw  # matplotlib is slow to import

        return draw(selection.fold_curves(str(title) or f"Folds of {self.title}", folds, mean), ax)

    def _each(self, iClass: int | str, sample: int = Types.kTesting) -> list[Performance]:
        return [against_rest(each, self.model, iClass, sample) for each in self.folds]

    def _efficiencies(self, level: float, iClass: int | str, sample: int) -> list[float]:
        return [each.efficiencies[level] for each in self._each(iClass, sample)]
