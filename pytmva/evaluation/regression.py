"""A regression's figures of merit on the test and training samples, and how they compare."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from pytmva._arrays import Array, Bools, Float64s
from pytmva.data.sample import Sample, Task, TrainingData
from pytmva.errors import DataError
from pytmva.evaluation.agreement import Agreement
from pytmva.evaluation.dependence import Dependence
from pytmva.evaluation.estimate import Estimate
from pytmva.evaluation.given import name_among
from pytmva.evaluation.merit import Merit
from pytmva.numerics.roc import CutScan

_CENTRAL_SHARE = 0.9
_TRUNCATION = 2  # in RMS about the bias
_PERFECT = 1e-6  # of the target's width, which is about the rounding of a float32


class Core(NamedTuple):
    """Figures that leave out the tails."""

    bias: float
    rms: float
    mutual_information: float


@dataclass(frozen=True, eq=False, repr=False)
class Deviations:
    """Of the output from one target: output - target. Each figure is worked out on first use."""

    outputs: Array
    truth: Array
    weights: Array
    """Their sum is positive."""

    def __repr__(self) -> str:
        return f"<Deviations with bias {self.bias} and RMS {self.rms}>"

    def __getitem__(self, rows: Array) -> "Deviations":
        return Deviations(self.outputs[rows], self.truth[rows], self.weights[rows])

    @property
    def values(self) -> Float64s:
        return np.subtract(self.outputs, self.truth, dtype=np.float64)

    @cached_property
    def bias(self) -> Estimate:
        return self._mean(self.values)

    @cached_property
    def rms(self) -> Estimate:
        """About the bias, as in TMVA: the resolution."""
        return _root(self._mean(np.square(self.values - self.bias.value)))

    @cached_property
    def rms_error(self) -> Estimate:
        """About the target, so that the bias counts too."""
        return _root(self._mean(np.square(self.values)))

    @cached_property
    def absolute_error(self) -> Estimate:
        return self._mean(abs(self.values))

    @cached_property
    def target_rms(self) -> float:
        """The target's own width, which is the error of the best constant output."""
        offsets = self.truth - np.float64(self.truth[0])
        return _root(self._mean(np.square(offsets - self._mean(offsets).value))).value

    @cached_property
    def mutual_information(self) -> float:
        """Of the output and the target, in nats."""
        measure = Dependence(self.weights)
        return measure.mutual_information(measure.binned(self.outputs), measure.binned(self.truth))

    @cached_property
    def central(self) -> Core:
        """Of the 90% of the weight that is closest to the target."""
        return self._core(self.is_central)

    @cached_property
    def truncated(self) -> Core:
        """Of the events within 2 RMS of the bias, as TMVA's Bias_T and RMS_T are."""
        return self._core(abs(self.values - self.bias.value) <= _TRUNCATION * self.rms.value)

    @cached_property
    def is_central(self) -> Bools:
        sizes = abs(self.values)
        order = sizes.argsort()
        enough = np.argmax(self.shares[order].cumsum() >= _CENTRAL_SHARE - 1e-9)
        return sizes <= sizes[order[enough]]

    @property
    def shares(self) -> Float64s:
        return self.weights / self.weights.sum(dtype=np.float64)

    def _mean(self, values: Float64s) -> Estimate:
        return Estimate.of_mean(values, self.shares)

    def _core(self, rows: Bools) -> Core:
        """Signed weights can leave the rows with none, and then all events stand in for them."""
        part = self[rows] if self.weights[rows].sum(dtype=np.float64) > 0 else self
        return Core(part.bias.value, part.rms.value, part.mutual_information)


def _root(square: Estimate) -> Estimate:
    root = math.sqrt(max(square.value, 0))  # signed weights can take it below 0
    return Estimate(root, square.error / (2 * root) if root else 0.0)


@dataclass(frozen=True)
class RegressionPerformance:
    """How well a regression does on one sample."""

    targets: dict[str, Deviations]
    """By label."""

    @classmethod
    def of(cls, data: TrainingData, sample: Sample, outputs: Float64s) -> Self:
        if not (total := sample.weights.sum(dtype=np.float64)) > 0:
            raise DataError(f"The weights of the {len(sample)} events add up to {total:g}.")
        columns = zip(outputs.reshape(len(sample), -1).T, sample.targets.T, strict=True)
        each = (Deviations(*pair, sample.weights) for pair in columns)
        return cls(dict(zip((target.label for target in data.targets), each, strict=True)))

    def __getitem__(self, target: str | int) -> Deviations:
        """Return a target's deviations, given its label or its number."""
        return self.targets[name_among(list(self.targets), target, "target")]

    @property
    def merit(self) -> Merit:
        """The RMS error. Several targets have it each in units of its width, in quadrature."""
        name = "RMS error" if len(self.targets) == 1 else "relative RMS error"
        return Merit(name, *_root(Estimate.of_mean(self.losses, self.shares)), False)

    @property
    def losses(self) -> Float64s:
        """For each event. Their weighted mean is the square of the merit."""
        each = list(self.targets.values())
        units = [one.target_rms or 1 for one in each] if len(each) > 1 else [1]
        squares = [np.square(one.values / unit) for one, unit in zip(each, units, strict=True)]
        return np.sum(squares, axis=0) / len(each)

    @property
    def shares(self) -> Float64s:
        """The weights of the `losses`, which add up to 1."""
        return self[0].shares


@dataclass(frozen=True)
class RegressionEvaluation:
    task: ClassVar[Task] = "Regression"

    test: RegressionPerformance
    training: RegressionPerformance

    @property
    def merit(self) -> Merit:
        return self.test.merit

    @cached_property
    def agreements(self) -> dict[str, Agreement]:
        """By target, of the training deviations with the test ones: the overtraining check."""
        return {t: _agreement(self.test[t], self.training[t]) for t in self.test.targets}

    def doubts(self) -> Iterator[str]:
        """Yield what is suspect about the method, as the end of a sentence."""
        for label, each in self.test.targets.items():
            if each.target_rms and each.outputs.min() == each.outputs.max():
                yield f"gives every test event the value {each.outputs[0]:g} for {label!r}."
            elif each.rms_error.value < _PERFECT * each.target_rms:
                yield (
                    f"finds {label!r} exactly. Check that the target has not leaked into the "
                    "variables."
                )


def _agreement(one: Deviations, other: Deviations) -> Agreement:
    values = np.concatenate([one.values, other.values])
    in_one = np.arange(len(values)) < len(one.truth)
    scan = CutScan.of(values, in_one, np.concatenate([one.weights, other.weights]))
    return Agreement.of((scan, scan.signal), (scan, scan.background))
