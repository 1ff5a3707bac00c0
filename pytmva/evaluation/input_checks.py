"""Checks of the events before training. They look at a few rows first, to stay cheap."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress

import numpy as np

from pytmva._arrays import Array, Bools, Float32s
from pytmva._threads import serial_blas
from pytmva.data.sample import Dataset, TrainingData
from pytmva.data.subsets import some_rows
from pytmva.data.variables import Variable
from pytmva.errors import DataError, warn
from pytmva.numerics.statistics import column_ranges, effective_count, linearly_dependent, moments

_FEW_EVENTS = 50
_FIRST_LOOK, _CLOSER_LOOK = 500, 5000  # rows of each class
_VALUES_FOR_DEPENDENCE = 500_000
_OUTLIER_DISTANCE = 20  # in widths of the central 98% of the values
_LEAST_DISTINCT = 10  # values besides a marker; with fewer, the variable is a category


@dataclass(frozen=True)
class Survey:
    """What the checks learnt of the training sample."""

    minima: Float32s
    maxima: Float32s
    markers: dict[str, float]
    """By label, a value such as -999 that many events share and that lies far from the rest."""


def survey(dataset: Dataset, advise: bool) -> Survey:
    """Refuse a dataset that cannot be trained on. To `advise` is to warn of what harms methods."""
    data = dataset.data
    minima, maxima = _ranges(data.training.values, data.variables, "variable")
    if data.task == "Regression":
        _ranges(data.training.targets, data.targets, "target")

    parts = _some_of_each_class(data, _FIRST_LOOK)
    odd = _odd_variables(np.concatenate(parts), minima, maxima)
    if len(odd) or 2 * len(minima) > _FIRST_LOOK:
        parts = _some_of_each_class(data, _CLOSER_LOOK)
    if advise:
        _check_class_sizes(dataset)
        _check_negative_weights(data)
        if (constant := minima == maxima).any():
            listed = _listed(compress(data.variables, constant))
            warn(f"Constant in the training sample, and so of no use: {listed}.")
        if data.task == "Regression":
            _check_targets(data)
        if data.task == "Classification":
            _check_overlap(data, parts)
        _check_dependence(data, np.concatenate(parts))

    markers = {}
    for j in odd:
        label, column = data.variables[j].label, np.concatenate([part[:, j] for part in parts])
        ordered = np.sort(column).astype(np.float64)
        if advise:
            _check_outliers(label, ordered, float(minima[j]), float(maxima[j]))
        if (marker := _marker(ordered)) is not None:
            markers[label] = marker
    return Survey(minima, maxima, markers)


def _ranges(values: Float32s, names: Iterable[Variable], what: str) -> tuple[Float32s, Float32s]:
    minima, maxima = column_ranges(values)
    if (minima == maxima).all():
        raise DataError(f"No {what} varies in the training sample: {_listed(names)}.")
    return minima, maxima


def _some_of_each_class(data: TrainingData, most: int) -> list[Float32s]:
    values, classes = data.training.values, data.training.classes
    return [values.take(some_rows(classes == k, most), 0) for k in range(len(data.class_names))]


def _odd_variables(values: Float32s, minima: Float32s, maxima: Float32s) -> Array:
    """Return those that may have a marker or an outlier: a repeated end, or a long tail."""
    ordered = np.sort(values.T.copy()).T
    tail = _tail(len(ordered), 10)
    width = np.subtract(ordered[-1 - tail], ordered[tail], dtype=np.float64)
    is_long = np.subtract(maxima, minima, dtype=np.float64) > _OUTLIER_DISTANCE * width
    return np.flatnonzero(is_long | (ordered[0] == ordered[1]) | (ordered[-1] == ordered[-2]))


def _check_class_sizes(dataset: Dataset) -> None:
    for number, name in enumerate(dataset.data.class_names):
        training, test = (
            sample.weights.compress(sample.classes == number)
            for sample in (dataset.data.training, dataset.test)
        )
        if len(training) < _FEW_EVENTS or 0 < len(test) < _FEW_EVENTS:
            warn(
                f"The class {name} has few events: {len(training)} for training and {len(test)} "
                "for testing. The results will be imprecise."
            )
        elif (worth := effective_count(training)) < min(_FEW_EVENTS, len(training) / 10):
            warn(
                f"The weights of the class {name} are so uneven that its {len(training)} training "
                f"events count as {worth:.1f}. The results will be imprecise."
            )


def _check_negative_weights(data: TrainingData) -> None:
    for number, name in enumerate(data.class_names):
        weights = data.training.weights.compress(data.training.classes == number)
        if count := np.count_nonzero(weights < 0):
            warn(
                f"Of the training events of the class {name}, {count} ({count / len(weights):.1%}) "
                "have negative weights. They keep their sign unless an option says otherwise."
            )


def _check_overlap(data: TrainingData, parts: list[Float32s]) -> None:
    sample = data.training
    for index in np.flatnonzero(_disjoint(*parts)):
        if _disjoint(*(sample.values[sample.classes == number, index] for number in (0, 1))):
            warn(
                f"One cut on {data.variables[index].label!r} separates the training classes "
                "perfectly. Check that the class has not leaked into it."
            )


@serial_blas()
def _check_dependence(data: TrainingData, some: Float32s) -> None:
    fewer = some[:: 1 + some.size // _VALUES_FOR_DEPENDENCE]
    if _dependent(fewer).any() and (dependent := _dependent(data.training.values)).any():
        warn(
            f"The variables {_listed(compress(data.variables, dependent))} are linearly "
            "dependent: at least one of them adds no information."
        )


def _check_targets(data: TrainingData) -> None:
    sample = data.training
    constant = np.equal(*column_ranges(sample.targets))
    if constant.any():
        listed = _listed(compress(data.targets, constant))
        warn(f"These targets are constant in the training sample: {listed}.")
    for target, column in compress(zip(data.targets, sample.targets.T, strict=True), ~constant):
        for index in np.flatnonzero(sample.values[0] == column[0]):
            if np.array_equal(sample.values[:, index], column):
                warn(
                    f"The target {target.label!r} equals the variable "
                    f"{data.variables[index].label!r}, so a method need only copy it. "
                    "Check that it is meant to be an input."
                )


def _check_outliers(label: str, ordered: Array, minimum: float, maximum: float) -> None:
    low, high = _central_range(ordered)
    distance, extreme = max((low - minimum, minimum), (maximum - high, maximum))
    if distance > _OUTLIER_DISTANCE * (high - low) > 0:
        warn(
            f"The variable {label!r} has an outlier: {extreme:g}, where nearly all of its values "
            f"lie from {low:.3g} to {high:.3g}. Trees are unaffected, but other methods suffer."
        )


def _marker(ordered: Array) -> float | None:
    for extreme in set(_central_range(ordered)) & {ordered[0], ordered[-1]}:
        rest = ordered[ordered != extreme]
        if np.count_nonzero(np.diff(rest)) >= _LEAST_DISTINCT:
            low, high = _central_range(rest)
            if max(rest[0] - extreme, extreme - rest[-1]) > high - low:
                return extreme
    return None


def _central_range(ordered: Array) -> tuple[float, float]:
    tail = _tail(len(ordered), 100)
    return float(ordered[tail]), float(ordered[-1 - tail])


def _tail(count: int, one_in: int) -> int:
    return min(max(1, count // one_in), (count - 1) // 2)


def _disjoint(one: Float32s, other: Float32s) -> Bools:
    return (one.max(axis=0) < other.min(axis=0)) | (other.max(axis=0) < one.min(axis=0))


def _dependent(values: Float32s) -> Bools:
    if len(values) <= values.shape[1]:  # so few rows are always dependent
        return np.zeros(values.shape[1], bool)
    _, mean, covariance = moments(values, np.ones(len(values), np.float32))
    return linearly_dependent(covariance, mean)


def _listed(variables: Iterable[Variable]) -> str:
    return ", ".join(repr(variable.label) for variable in variables)
