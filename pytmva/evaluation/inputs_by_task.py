"""What each variable says by itself of the class, or of the targets."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from pytmva._arrays import Array, Bools
from pytmva._threads import serial_blas
from pytmva.data.sample import Sample
from pytmva.data.variables import Variable
from pytmva.evaluation.by_class import ByClass
from pytmva.evaluation.dependence import Dependence
from pytmva.evaluation.estimate import Estimate
from pytmva.evaluation.inputs import Inputs, best_first
from pytmva.evaluation.matrices import correlations
from pytmva.evaluation.separation import separations, separations_with_errors
from pytmva.methods.base import Ranking
from pytmva.methods.linear import Classes
from pytmva.numerics.statistics import class_moments, effective_count

T = TypeVar("T")


class ClassificationInputs(Inputs):
    """A sequence is a `ByClass`."""

    @property
    def class_names(self) -> Sequence[str]:
        return "Signal", "Background"

    def members(self, sample: Sample) -> list[Bools]:
        is_signal = sample.classes == self.data.signal_class
        return [is_signal, ~is_signal]

    @cached_property
    def ranking(self) -> Ranking:
        weights = self.data.training.weights
        return Ranking("separation", separations(self._values, self._members[0], weights))

    @cached_property
    def separations(self) -> dict[str, Estimate]:
        """By label, best first."""
        found = separations_with_errors(self._values, self._members[0], self.data.training.weights)
        return best_first(self.labels, _estimates(*found))

    @cached_property
    def width_only(self) -> dict[str, float]:
        """The mean of each variable in which the classes differ in width but hardly in mean."""
        weights = self.data.training.weights
        with serial_blas():
            classes = Classes(*class_moments(self._values, self._members[0], weights))
        events = min(effective_count(weights[rows]) for rows in self._members)
        found: Array = np.flatnonzero(classes.differ_only_in_width(events))
        return {self.labels[index]: float(classes.mean[index]) for index in found}

    def _named(self, items: Iterable[T]) -> ByClass[T]:
        return ByClass(*items)


class MulticlassInputs(Inputs):
    @cached_property
    def ranking(self) -> Ranking:
        each = [[found[x].value for x in self.labels] for found in self.separations.values()]
        return Ranking("mean separation", np.mean(each, axis=0))

    @cached_property
    def separations(self) -> dict[str, dict[str, Estimate]]:
        """By class and then by label, best first: of the class from all the others together."""
        weights = self.data.training.weights
        each = (separations_with_errors(self._values, rows, weights) for rows in self._members)
        found = (best_first(self.labels, _estimates(*pair)) for pair in each)
        return dict(zip(self.class_names, found, strict=True))


class Link(NamedTuple):
    """How a target depends on one variable."""

    mutual_information: float
    """In nats. It sees any dependence."""
    correlation_ratio: float
    """The share of the target's variance that some function of the variable explains."""
    correlation: Estimate
    """Its square is the share that a straight line explains."""


class RegressionInputs(Inputs):
    """The targets have histograms and correlations too. Transformations leave them as they are."""

    @property
    def columns(self) -> Sequence[Variable]:
        return *self.data.variables, *self.data.targets

    @property
    def targets(self) -> list[str]:
        return [target.label for target in self.data.targets]

    @cached_property
    def ranking(self) -> Ranking:
        each = [[link[x].mutual_information for x in self.labels] for link in self.links.values()]
        return Ranking("mutual information", np.mean(each, axis=0))

    @cached_property
    def links(self) -> dict[str, dict[str, Link]]:
        """By target and then by label, with the most mutual information first."""
        sample, found = self.data.training, {}
        measure = Dependence(sample.weights)
        bins = [measure.binned(column) for column in self._values.T]
        linear = correlations([c.label for c in self.columns], self._values, sample.weights)
        for place, target in enumerate(self.targets, len(self.labels)):
            links = {
                label: Link(
                    measure.mutual_information(bins[own], bins[place]),
                    measure.correlation_ratio(bins[own], self._values[:, place]),
                    linear.at(own, place),
                )
                for own, label in enumerate(self.labels)
            }
            found[target] = dict(sorted(links.items(), key=lambda item: item[1], reverse=True))
        return found


def _estimates(values: Array, errors: Array) -> list[Estimate]:
    return list(map(Estimate, values.tolist(), errors.tolist()))
