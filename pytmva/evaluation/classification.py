"""A classifier's figures of merit on the test and training samples, and how they compare."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple

from pytmva._arrays import Array, Bools
from pytmva.data.sample import Task
from pytmva.evaluation.agreement import Agreement
from pytmva.evaluation.merit import Merit
from pytmva.evaluation.separation import separations_with_errors, significance
from pytmva.numerics.roc import CutScan, RocCurve

BACKGROUND_EFFICIENCIES = (0.01, 0.1, 0.3)


class Scored(NamedTuple):
    """A sample with finite scores, in which each class's weights have a positive sum."""

    scores: Array
    is_signal: Bools
    weights: Array


@dataclass(frozen=True)
class Figures:
    roc_area: float
    efficiencies: dict[float, float]
    """The signal efficiency at each of `BACKGROUND_EFFICIENCIES`."""
    separation: float
    significance: float


@dataclass(frozen=True)
class Performance(Figures):
    """How well a classifier does on one sample."""

    errors: Figures
    """The standard errors that the size of the sample causes."""
    roc: RocCurve = field(repr=False)
    scan: CutScan = field(repr=False)

    @classmethod
    def of(cls, sample: Scored) -> "Performance":
        scores, is_signal, weights = sample
        scan = CutScan.of(scores, is_signal, weights)
        roc = scan.roc
        separation, separation_error = separations_with_errors(scores[:, None], is_signal, weights)
        distance, distance_error = significance(scores, is_signal, weights)
        errors = Figures(
            scan.area_error(),
            {level: scan.signal_efficiency_error(level) for level in BACKGROUND_EFFICIENCIES},
            separation_error.item(),
            distance_error,
        )
        return cls(roc.area(), _efficiencies(roc), separation.item(), distance, errors, roc, scan)

    @property
    def merit(self) -> Merit:
        return Merit("ROC area", self.roc_area, self.errors.roc_area, higher_is_better=True)

    def with_curve(self, roc: RocCurve) -> "Performance":
        """Report another curve, for a method whose selections are not cuts on its scores."""
        return replace(self, roc_area=roc.area(), efficiencies=_efficiencies(roc), roc=roc)


def _efficiencies(roc: RocCurve) -> dict[float, float]:
    return {level: roc.signal_efficiency_at(level) for level in BACKGROUND_EFFICIENCIES}


@dataclass(frozen=True)
class Evaluation:
    task: ClassVar[Task] = "Classification"

    test: Performance
    training: Performance
    signal_agreement: Agreement
    """Of the training scores with the test scores: the overtraining check."""
    background_agreement: Agreement

    @classmethod
    def of(cls, test: Performance, training: Performance) -> "Evaluation":
        scans = test.scan, training.scan
        return cls(
            test,
            training,
            Agreement.of(*((scan, scan.signal) for scan in scans)),
            Agreement.of(*((scan, scan.background) for scan in scans)),
        )

    @property
    def merit(self) -> Merit:
        return self.test.merit

    def doubts(self) -> Iterator[str]:
        """Yield what is suspect about the method, as the end of a sentence."""
        scores, area = self.test.scan.thresholds[1:], self.test.roc_area
        if len(scores) == 1:
            yield f"gives every test event the score {scores[0]:g}."
        elif not -1e-9 < area < 1 + 1e-9:
            yield (
                f"has a ROC area of {area:.3f}, which no real classes can give: negative weights "
                "outweigh the positive ones at some scores."
            )
        elif area > 1 - 1e-9:
            yield (
                "separates the test classes perfectly. "
                "Check that the class has not leaked into the variables."
            )


def evaluate(test: Scored, training: Scored) -> Evaluation:
    return Evaluation.of(Performance.of(test), Performance.of(training))
