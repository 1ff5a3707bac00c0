"""The variables of a training sample, as they are or after a chain of transformations."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import hist
import numpy as np

from pytmva._arrays import Array, Bools, Float32s
from pytmva._threads import serial_blas
from pytmva.data.sample import TrainingData
from pytmva.data.variables import Variable
from pytmva.errors import PytmvaError, suggest
from pytmva.evaluation import distributions
from pytmva.evaluation.distributions import ByClass, Matrix, axis_for, by_class, histogram, profile
from pytmva.evaluation.estimate import Estimate
from pytmva.evaluation.separation import separations_with_errors, some_rows
from pytmva.methods.linear import Classes
from pytmva.numerics.statistics import class_moments, effective_count
from pytmva.transforms.chain import Chain
from pytmva.transforms.fitting import fit_chain, parse_chain

_PAIR_EVENTS = 50_000
_MOST_PAIR_BINS = 100
_STEP_NAMES = {"N": "Norm", "S": "Scale", "D": "Deco", "P": "PCA", "G": "Gauss", "U": "Uniform"}


@dataclass(frozen=True, repr=False)
class Inputs:
    """Each figure is worked out on first use."""

    data: TrainingData
    name: str
    """TMVA's name for the chain, such as Id or Gauss_Deco."""
    chain: Chain | None
    bins: int

    @classmethod
    def of(cls, data: TrainingData, transformations: str, bins: int) -> "Inputs":
        name = "_".join(_STEP_NAMES[step.kind] for step in parse_chain(transformations))
        with serial_blas():
            return cls(data, name or "Id", fit_chain(transformations, data), bins)

    @property
    def labels(self) -> list[str]:
        return [variable.label for variable in self.data.variables]

    @cached_property
    def histograms(self) -> dict[str, ByClass[hist.Hist[Any]]]:
        """The sums of the training weights, by label."""
        weights, filled = self.data.training.weights, {}
        for variable, strided in zip(self.data.variables, self._values.T, strict=True):
            column = np.ascontiguousarray(strided)
            axis = axis_for(column, self.bins, axis_title(variable, with_unit=not self.chain))
            fill = partial(histogram, [axis])
            filled[variable.label] = by_class(fill, self._is_signal, weights, column)
        return filled

    def scatter(self, x: str, y: str) -> ByClass[hist.Hist[Any]]:
        """Return the joint histograms of two variables, from up to 50,000 events of each class."""
        columns = [self.index(x), self.index(y)]
        fine = (self.histograms[label].signal.axes[0] for label in (x, y))
        axes = [
            hist.axis.Regular(min(a.size, _MOST_PAIR_BINS), a.edges[0], a.edges[-1], label=a.label)
            for a in fine
        ]
        return ByClass(*(histogram(axes, w, *values[columns]) for values, w in self._some_events))

    def profile(self, x: str, y: str) -> ByClass[hist.Hist[Any]]:
        """Return the mean of y in each bin of x, from the same events as `scatter`."""
        columns = [self.index(x), self.index(y)]
        axis = self.histograms[x].signal.axes[0]
        return ByClass(*(profile(axis, w, *values[columns]) for values, w in self._some_events))

    @cached_property
    def correlations(self) -> ByClass[Matrix]:
        correlate = partial(distributions.correlations, self.labels)
        return by_class(correlate, self._is_signal, self._values, self.data.training.weights)

    @cached_property
    def separations(self) -> dict[str, Estimate]:
        """By label, best first."""
        found = separations_with_errors(self._values, self._is_signal, self.data.training.weights)
        return best_first(self.labels, list(map(Estimate, *(each.tolist() for each in found))))

    @cached_property
    def width_only(self) -> dict[str, float]:
        """The mean of each variable in which the classes differ in width but hardly in mean."""
        weights = self.data.training.weights
        with serial_blas():
            classes = Classes(*class_moments(self._values, self._is_signal, weights))
        events = min(by_class(effective_count, self._is_signal, weights))
        found: Array = np.flatnonzero(classes.differ_only_in_width(events))
        return {self.labels[index]: float(classes.mean[index]) for index in found}

    def index(self, label: str) -> int:
        if label not in self.labels:
            raise PytmvaError(f"No variable has the label {label!r}.{suggest(label, self.labels)}")
        return self.labels.index(label)

    @cached_property
    def _values(self) -> Float32s:
        values = self.data.training.values
        return self.chain.apply(values) if self.chain else values

    @cached_property
    def _some_events(self) -> list[tuple[Float32s, Float32s]]:
        """Each class's values, with a row for each variable, and its weights."""
        chosen = (some_rows(rows, _PAIR_EVENTS) for rows in (self._is_signal, ~self._is_signal))
        return [(self._values[rows].T.copy(), self.data.training.weights[rows]) for rows in chosen]

    @cached_property
    def _is_signal(self) -> Bools:
        return self.data.training.classes == self.data.signal_class


def axis_title(variable: Variable, with_unit: bool = True) -> str:
    title = variable.title or variable.label
    return f"{title} [{variable.unit}]" if variable.unit and with_unit else title


def best_first(labels: list[str], estimates: list[Estimate]) -> dict[str, Estimate]:
    return dict(sorted(zip(labels, estimates, strict=True), key=lambda item: -item[1].value))
