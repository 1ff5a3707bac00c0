"""The variables of a training sample, as they are or after a chain of transformations."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeVar

import hist
import numpy as np

from pytmva._arrays import Bools, Float32s
from pytmva._threads import serial_blas
from pytmva.data.sample import Sample, TrainingData
from pytmva.data.subsets import some_rows
from pytmva.data.variables import Variable
from pytmva.errors import PytmvaError, suggest
from pytmva.evaluation.by_class import ByName
from pytmva.evaluation.distributions import axis_for, histogram, profile
from pytmva.evaluation.estimate import Estimate
from pytmva.evaluation.matrices import Matrix, correlations
from pytmva.methods.base import Ranking
from pytmva.transforms.chain import Chain
from pytmva.transforms.fitting import fit_chain
from pytmva.transforms.requests import parse_chain

T = TypeVar("T")

_PAIR_EVENTS = 50_000
_MOST_PAIR_BINS = 100
_STEP_NAMES = {"N": "Norm", "S": "Scale", "D": "Deco", "P": "PCA", "G": "Gauss", "U": "Uniform"}


@dataclass(frozen=True, repr=False)
class Inputs(ABC):
    """Each figure is worked out on first use. A sequence has an item for each of `class_names`."""

    data: TrainingData
    name: str
    """TMVA's name for the chain, such as Id or Gauss_Deco."""
    chain: Chain | None
    bins: int

    @classmethod
    def of(cls, data: TrainingData, transformations: str, bins: int) -> Self:
        name = "_".join(_STEP_NAMES[step.kind] for step in parse_chain(transformations))
        with serial_blas():
            return cls(data, name or "Id", fit_chain(transformations, data), bins)

    @property
    def labels(self) -> list[str]:
        return [variable.label for variable in self.data.variables]

    @property
    def columns(self) -> Sequence[Variable]:
        """All that has histograms and correlations. The variables come first."""
        return self.data.variables

    @property
    def class_names(self) -> Sequence[str]:
        return self.data.class_names

    def members(self, sample: Sample) -> list[Bools]:
        return [sample.classes == number for number in range(len(self.class_names))]

    @property
    @abstractmethod
    def ranking(self) -> Ranking:
        """What each variable says by itself of the class or the targets."""

    @cached_property
    def histograms(self) -> dict[str, Sequence[hist.Hist[Any]]]:
        """The sums of the training weights, by label."""
        weights, filled = self.data.training.weights, {}
        for place, variable in enumerate(self.columns):
            column = np.ascontiguousarray(self._values[:, place])
            as_it_is = not self.chain or place >= len(self.data.variables)
            axes = [axis_for(column, self.bins, axis_title(variable, with_unit=as_it_is))]
            each = (histogram(axes, weights[rows], column[rows]) for rows in self._members)
            filled[variable.label] = self._named(each)
        return filled

    def scatter(self, x: str, y: str) -> Sequence[hist.Hist[Any]]:
        """Return the joint histograms of two variables, from up to 50,000 events of each class."""
        columns = [self.index(x), self.index(y)]
        fine = (self.histograms[label][0].axes[0] for label in (x, y))
        axes = [
            hist.axis.Regular(min(a.size, _MOST_PAIR_BINS), a.edges[0], a.edges[-1], label=a.label)
            for a in fine
        ]
        return self._named(histogram(axes, w, *values[columns]) for values, w in self._some_events)

    def profile(self, x: str, y: str) -> Sequence[hist.Hist[Any]]:
        """Return the mean of y in each bin of x, from the same events as `scatter`."""
        columns = [self.index(x), self.index(y)]
        axis = self.histograms[x][0].axes[0]
        return self._named(profile(axis, w, *values[columns]) for values, w in self._some_events)

    @cached_property
    def correlations(self) -> Sequence[Matrix]:
        labels, weights = [column.label for column in self.columns], self.data.training.weights
        return self._named(
            correlations(labels, self._values[rows], weights[rows]) for rows in self._members
        )

    def index(self, label: str) -> int:
        if label not in (labels := [column.label for column in self.columns]):
            raise PytmvaError(f"No variable has the label {label!r}.{suggest(label, labels)}")
        return labels.index(label)

    def _named(self, items: Iterable[T]) -> Sequence[T]:
        return ByName(self.class_names, items)

    @cached_property
    def _values(self) -> Float32s:
        """Of the `columns`."""
        values = self.data.training.values
        values = self.chain.apply(values) if self.chain else values
        more = self.data.training.targets[:, : len(self.columns) - len(self.data.variables)]
        return np.hstack([values, more]) if more.size else values

    @cached_property
    def _members(self) -> list[Bools]:
        return self.members(self.data.training)

    @cached_property
    def _some_events(self) -> list[tuple[Float32s, Float32s]]:
        """Each class's values, with a row for each variable, and its weights."""
        chosen = (some_rows(rows, _PAIR_EVENTS) for rows in self._members)
        return [(self._values[rows].T.copy(), self.data.training.weights[rows]) for rows in chosen]


def axis_title(variable: Variable, with_unit: bool = True) -> str:
    title = variable.title or variable.label
    return f"{title} [{variable.unit}]" if variable.unit and with_unit else title


def best_first(labels: list[str], estimates: list[Estimate]) -> dict[str, Estimate]:
    return dict(sorted(zip(labels, estimates, strict=True), key=lambda item: -item[1].value))
