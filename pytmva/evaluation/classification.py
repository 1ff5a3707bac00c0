"""A classifier's figures of merit on the test and training samples, and how they compare."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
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
class Performance:
    """How well a classifier does on one sample. It has all `Figures`, some made on first use."""

    roc: RocCurve
    scan: CutScan
    sample: Scored

    @classmethod
    def of(cls, sample: Scored) -> "Performance":
        scan = CutScan.of(*sample)
        return cls(scan.roc, scan, sample)

    @cached_property
    def roc_area(self) -> float:
        return self.roc.area()

    @cached_property
    def efficiencies(self) -> dict[float, float]:
        return {level: self.roc.signal_efficiency_at(level) for level in BACKGROUND_EFFICIENCIES}

    @property
    def separation(self) -> float:
        return self._separation[0]

    @property
    def significance(self) -> float:
        return self._significance[0]

    @cached_property
    def errors(self) -> Figures:
        """The standard errors that the size of the sample causes."""
        return Figures(
            self._area_error,
            {level: self.scan.signal_efficiency_error(level) for level in BACKGROUND_EFFICIENCIES},
            self._separation[1],
            self._significance[1],
        )

    @property
    def merit(self) -> Merit:
        return Merit("ROC area", self.roc_area, self._area_error, higher_is_better=True)

    def with_curve(self, roc: RocCurve) -> "Performance":
        """Report another curve, for a method whose selections are not cuts on its scores."""
        return replace(self, roc=roc)

    def __repr__(self) -> str:
        names = [*(field.name for field in fields(Figures)), "errors"]
        return f"Performance({', '.join(f'{name}={getattr(self, name)}' for name in names)})"

    @cached_property
    def _area_error(self) -> float:
        return self.scan.area_error()

    @cached_property
    def _separation(self) -> tuple[float, float]:
        scores, is_signal, weights = self.sample
        value, error = separations_with_errors(scores[:, None], is_signal, weights)
        return value.item(), error.item()

    @cached_property
    def _significance(self) -> tuple[float, float]:
        return significance(*self.sample)


@dataclass(frozen=True)
class Evaluation:
    task: ClassVar[Task] = "Classification"

    test: Performance
    training: Performance

    @cached_property
    def signal_agreement(self) -> Agreement:
        """Of the training scores with the test scores: the overtraining check."""
        return Agreement.of(*((each.scan, each.scan.signal) for each in (self.test, self.training)))

    @cached_property
    def background_agreement(self) -> Agreement:
        both = self.test, self.training
        return Agreement.of(*((each.scan, each.scan.background) for each in both))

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
