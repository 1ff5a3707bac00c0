"""Checks of the events before training. They look at a few rows first, to stay cheap."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pytmva._arrays import Array, Bools, Float32s
from pytmva.data.sample import Dataset, TrainingData
from pytmva.data.subsets import some_rows
from pytmva.errors import DataError, warn
from pytmva.numerics.statistics import column_ranges, effective_count, linearly_dependent, moments

_FEW_EVENTS = 50
_ROWS_PER_CLASS = 5000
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


def survey(dataset: Dataset) -> Survey:
    """Refuse a dataset that cannot be trained on, and warn of all that would harm any method."""
    data, sample = dataset.data, dataset.data.training
    _check_class_sizes(dataset)
    _check_negative_weights(data)

    labels = np.array([variable.label for variable in data.variables], object)
    minima, maxima = column_ranges(sample.values)
    _check_constants(labels, minima == maxima)

    if data.task == "Regression":
        _check_targets(data)

    members = [sample.classes == number for number in range(len(data.class_names))]
    parts = [sample.values[some_rows(rows, _ROWS_PER_CLASS)] for rows in members]
    if data.task == "Classification":
        for index in np.flatnonzero(_disjoint(*parts)):
            if _disjoint(*(sample.values[rows, index] for rows in members)):
                warn(
                    f"One cut on {labels[index]!r} separates the training classes perfectly. "
                    "Check that the class has not leaked into it."
                )

    some = np.concatenate(parts)
    fewer = some[:: 1 + some.size // _VALUES_FOR_DEPENDENCE]
    if _dependent(fewer).any() and (dependent := _dependent(sample.values)).any():
        warn(
            f"The variables {_listed(labels[dependent])} are linearly dependent: "
            "at least one of them adds no information."
        )

    markers = {}
    for label, values, low, high in zip(labels, some.T, minima, maxima, strict=True):
        column = np.sort(values).astype(np.float64)
        _check_outliers(label, column, float(low), float(high))
        if (marker := _marker(column)) is not None:
            markers[label] = marker
    return Survey(minima, maxima, markers)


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


def _check_constants(labels: Array, constant: Bools) -> None:
    if constant.all():
        raise DataError(f"No variable varies in the training sample: {_listed(labels)}.")
    if constant.any():
        warn(f"Constant in the training sample, and so of no use: {_listed(labels[constant])}.")


def _check_targets(data: TrainingData) -> None:
    sample, labels = data.training, np.array([target.label for target in data.targets], object)
    minima, maxima = column_ranges(sample.targets)
    constant = minima == maxima
    if constant.all():
        raise DataError(f"No target varies in the training sample: {_listed(labels)}.")
    if constant.any():
        warn(f"These targets are constant in the training sample: {_listed(labels[constant])}.")
    for label, column in zip(labels[~constant], sample.targets.T[~constant], strict=True):
        for index in np.flatnonzero(sample.values[0] == column[0]):
            if np.array_equal(sample.values[:, index], column):
                warn(
                    f"The target {label!r} equals the variable {data.variables[index].label!r}, "
                    "so a method need only copy it. Check that it is meant to be an input."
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
    tail = min(max(1, len(ordered) // 100), (len(ordered) - 1) // 2)
    return float(ordered[tail]), float(ordered[-1 - tail])


def _disjoint(one: Float32s, other: Float32s) -> Bools:
    return (one.max(axis=0) < other.min(axis=0)) | (other.max(axis=0) < one.min(axis=0))


def _dependent(values: Float32s) -> Bools:
    if len(values) <= values.shape[1]:  # so few rows are always dependent
        return np.zeros(values.shape[1], bool)
    _, mean, covariance = moments(values, np.ones(len(values), np.float32))
    return linearly_dependent(covariance, mean)


def _listed(labels: Iterable[str]) -> str:
    return ", ".join(map(repr, labels))
