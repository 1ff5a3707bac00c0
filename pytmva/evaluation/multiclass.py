"""A multiclass method's figures of merit on the test and training samples, and how they compare."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import ClassVar, Self

import numpy as np

from pytmva._arrays import Array, Float64s, Integers
from pytmva.data.sample import Sample, Task, TrainingData
from pytmva.errors import DataError, PytmvaError
from pytmva.evaluation.agreement import Agreement
from pytmva.evaluation.classification import Performance, Scored
from pytmva.evaluation.estimate import Estimate
from pytmva.evaluation.given import name_among
from pytmva.evaluation.matrices import Matrix
from pytmva.evaluation.merit import Merit
from pytmva.numerics.roc import CutScan, RocCurve

LEAST_OUTPUT = 1e-7  # in the log loss, so that one output of 0 does not make it infinite


@dataclass(frozen=True, eq=False, repr=False)
class MulticlassPerformance:
    """How well a method does on one sample. Each figure is worked out on first use."""

    class_names: tuple[str, ...]
    outputs: Float64s
    """Shape (events, classes)."""
    classes: Integers
    within: Float64s
    """The weights, scaled to add up to 1 in each class."""
    mixture: Float64s
    """Each class's share in the rest that another is set against."""
    priors: Float64s
    """Each class's share in the log loss and the accuracy: that which the method was taught."""

    @classmethod
    def of(
        cls, data: TrainingData, sample: Sample, outputs: Float64s, mixed_as: Sample | None = None
    ) -> Self:
        names = data.class_names
        own, mixed, taught = (
            _class_totals(names, each) for each in (sample, mixed_as or sample, data.training)
        )
        within = sample.weights / own[sample.classes]
        return cls(
            names, outputs, sample.classes, within, mixed / mixed.sum(), taught / taught.sum()
        )

    def __repr__(self) -> str:
        return f"<MulticlassPerformance with {self.merit} and accuracy {self.accuracy}>"

    def __getitem__(self, name: str | int) -> Performance:
        """Return the figures of a class against the rest, given its name or its number."""
        return self.against_rest[name_among(self.class_names, name, "class")]

    @property
    def merit(self) -> Merit:
        return Merit("log loss", *self.log_loss, higher_is_better=False)

    @cached_property
    def log_loss(self) -> Estimate:
        """The mean of -ln(the output for the true class)."""
        return self._mean(self.losses)

    @cached_property
    def accuracy(self) -> Estimate:
        """How often the true class has the largest output."""
        return self._mean(self._of_true_class(self._chosen()))

    @cached_property
    def confusion(self) -> Matrix:
        """`confusion[true, chosen]` is the share of a class whose largest output is another's."""
        chosen = self._chosen()
        cells = [
            [Estimate.of_mean(column, self.within[rows]) for column in chosen[rows].T]
            for rows in self._members()
        ]
        return Matrix(self.class_names, *np.moveaxis(np.array(cells), 2, 0))

    @cached_property
    def against_rest(self) -> dict[str, Performance]:
        """By name, with a class as signal, all others as background, and its output as score."""
        weights = self.within * self.mixture[self.classes]
        columns = zip(self.class_names, self.outputs.T, self._members(), strict=True)
        return {name: Performance.of(Scored(x, own, weights)) for name, x, own in columns}

    def pair(self, signal: str | int, background: str | int) -> Performance:
        """Return the figures of one class against another, with the first one's output as score."""
        return Performance.of(self._paired(signal, background))

    def pair_roc(self, signal: str | int, background: str | int) -> RocCurve:
        """Return only the curve of a `pair`, which costs less."""
        return RocCurve.of(*self._paired(signal, background))

    @cached_property
    def pair_areas(self) -> Matrix:
        """`pair_areas[signal, background]` is the ROC area of `pair`. The diagonal is NaN."""
        return self._of_pairs(lambda scan: (scan.roc.area(), scan.area_error()))

    def pair_efficiencies(self, background_efficiency: float) -> Matrix:
        """Return the signal efficiency of each `pair`, which TMVA prints as a confusion matrix."""
        if not 0 <= (level := background_efficiency) < 1:
            raise PytmvaError(f"A background efficiency is from 0 to below 1, unlike {level}.")
        return self._of_pairs(
            lambda scan: (scan.roc.signal_efficiency_at(level), scan.signal_efficiency_error(level))
        )

    @property
    def losses(self) -> Float64s:
        """For each event. Their weighted mean is the log loss."""
        return -np.log(self._of_true_class(self.outputs).clip(min=LEAST_OUTPUT))

    @property
    def shares(self) -> Float64s:
        """The weights of the `losses`, which add up to 1."""
        return self.within * self.priors[self.classes]

    def _members(self) -> Iterator[Array]:
        return (self.classes == number for number in range(len(self.class_names)))

    def _of_true_class(self, columns: Float64s) -> Float64s:
        return columns[np.arange(len(columns)), self.classes]

    def _chosen(self) -> Float64s:
        """Outputs that tie for the largest share the event, so that no class is favoured."""
        largest = self.outputs == self.outputs.max(axis=1, keepdims=True)
        return largest / largest.sum(axis=1, keepdims=True)

    def _mean(self, values: Float64s) -> Estimate:
        """The classes' shares are fixed, so only the spread within each is an error."""
        each = [Estimate.of_mean(values[rows], self.within[rows]) for rows in self._members()]
        means, errors = self.priors * np.transpose(each)
        return Estimate(float(means.sum()), math.hypot(*errors))

    def _paired(self, signal: str | int, background: str | int) -> Scored:
        names = self.class_names
        one, other = (names.index(name_among(names, c, "class")) for c in (signal, background))
        if one == other:
            raise PytmvaError(f"A pair needs two different classes, not {names[one]} twice.")
        rows = (self.classes == one) | (self.classes == other)
        return Scored(self.outputs[rows, one], self.classes[rows] == one, self.within[rows])

    def _of_pairs(self, measure: Callable[[CutScan], tuple[float, float]]) -> Matrix:
        count = len(self.class_names)
        cells = np.full((2, count, count), np.nan)
        for one, other in permutations(range(count), 2):
            cells[:, one, other] = measure(CutScan.of(*self._paired(one, other)))
        return Matrix(self.class_names, *cells)


def _class_totals(names: Sequence[str], sample: Sample) -> Float64s:
    totals = np.bincount(sample.classes, sample.weights, len(names)).astype(np.float64)
    for name, total in zip(names, totals, strict=True):
        if not total > 0:
            raise DataError(f"The weights of the class {name} add up to {total:g} in a sample.")
    return totals


@dataclass(frozen=True)
class MulticlassEvaluation:
    task: ClassVar[Task] = "Multiclass"

    test: MulticlassPerformance
    training: MulticlassPerformance

    @property
    def merit(self) -> Merit:
        return self.test.merit

    @cached_property
    def agreements(self) -> dict[str, Agreement]:
        """By class, of its own output in training with that in testing: the overtraining check."""
        scans = {c: (self.test[c].scan, self.training[c].scan) for c in self.test.class_names}
        return {c: Agreement.of(*((s, s.signal) for s in both)) for c, both in scans.items()}

    def doubts(self) -> Iterator[str]:
        """Yield what is suspect about the method, as the end of a sentence."""
        if (self.test.outputs == self.test.outputs[0]).all():
            yield "gives every test event the same outputs."
        for name, each in self.test.against_rest.items():
            if abs(each.roc_area - 1) < 1e-9:
                yield (
                    f"separates the test class {name} perfectly. "
                    "Check that the class has not leaked into the variables."
                )
