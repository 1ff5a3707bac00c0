"""Checking the events that users pass to an analysis, as plain arrays or as a booked method."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from pytmva._arrays import Array, Bools, Float64s
from pytmva.data.sample import Task
from pytmva.errors import DataError, OptionError, PytmvaError, suggest
from pytmva.numerics.statistics import balanced_count

_JOBS = {
    "Classification": "signal against background",
    "Multiclass": "multiclass jobs",
    "Regression": "regression",
}


class Booked(Protocol):
    """What `BookMethod` returns. It stands for its model and its test sample."""

    @property
    def trained(self) -> Any: ...


class Labelled(NamedTuple):
    """Finite values, one or a row for each event. Each class's weights have a positive sum."""

    values: Float64s
    is_signal: Bools
    weights: Float64s

    @classmethod
    def checked(cls, values: Float64s, is_signal: Any, weights: ArrayLike | None = None) -> Self:
        flags = numbers(is_signal, "is_signal", len(values))
        if not ((flags == 0) | (flags == 1)).all():
            raise DataError("is_signal must be True or 1 for signal, and False or 0 otherwise.")
        events = cls(values, flags == 1, event_weights(weights, len(values)))
        for name, members in zip(("signal", "background"), events.classes, strict=True):
            if not (total := events.weights[members].sum()) > 0:
                raise DataError(
                    f"The weights of the {members.sum()} {name} events add up to {total:g}."
                )
        return events

    @property
    def classes(self) -> tuple[Bools, Bools]:
        return self.is_signal, ~self.is_signal

    @property
    def shares(self) -> Float64s:
        """The weights, scaled to add up to 1 in each class."""
        totals = (self.weights[members].sum() for members in self.classes)
        return self.weights / np.where(self.is_signal, *totals)

    @property
    def worth(self) -> float:
        return balanced_count(self.is_signal, self.weights)


Reference = Booked | tuple[ArrayLike, ...]
"""A booked method, or `(scores, is_signal)`, or `(scores, is_signal, weights)`."""


def is_booked(candidate: object) -> bool:
    return hasattr(type(candidate), "trained")


def reference_scores(reference: Any) -> Labelled:
    if is_booked(reference):
        return on_test_sample(reference, reference.trained.scores.test)
    if not (isinstance(reference, tuple) and len(reference) in (2, 3)):
        raise OptionError(
            "Give a booked method, or a tuple: (scores, is_signal) or (scores, is_signal, "
            f"weights). This is {type(reference).__name__}."
        )
    return Labelled.checked(numbers(reference[0], "the scores"), *reference[1:])


def on_test_sample(method: Booked, values: Array) -> Labelled:
    """Label one value, or one row, for each test event of a method."""
    dataset = method.trained.dataset
    require_task(dataset.data.task, "Classification", "This analysis", method.trained.model.title)
    if not len(dataset.test):
        raise DataError("There are no test events: the split gave them all to training.")
    is_signal = dataset.test.classes == dataset.data.signal_class
    return Labelled.checked(values.astype(np.float64), is_signal, dataset.test.weights)


def numbers(given: Any, name: str, count: int | None = None, dimensions: int = 1) -> Float64s:
    """Return finite numbers with one entry along the first axis for each of `count` events."""
    try:
        array = np.ma.filled(np.asanyarray(given, np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise DataError(f"Cannot read {name} as numbers: {error}") from None
    if dimensions == 2 and array.ndim == 1:
        array = array[:, None]
    if array.ndim != dimensions or not array.size or count not in (None, len(array)):
        each = "one number" if dimensions == 1 else "one row"
        events = "event" if count is None else f"of {count} events"
        raise DataError(
            f"Expected {each} for each {events} in {name}, but the shape is {array.shape}."
        )
    if bad := np.count_nonzero(~np.isfinite(array)):
        raise DataError(f"In {name}, {bad} values are NaN or infinite. Leave those events out.")
    return array


def probabilities(given: Any, name: str, count: int | None = None) -> Float64s:
    array = numbers(given, name, count)
    if array.min() < 0 or array.max() > 1:
        raise DataError(
            f"Probabilities lie from 0 to 1, but {name} runs from {array.min():g} to "
            f"{array.max():g}. Use model.probability, not model.predict."
        )
    return array


def event_weights(given: ArrayLike | None, count: int) -> Float64s:
    return np.ones(count) if given is None else numbers(given, "the weights", count)


def name_among(names: Sequence[str], given: str | int, what: str) -> str:
    """Return the name of a class or a target that is given by its name or its number."""
    if isinstance(given, int | np.integer) and 0 <= given < len(names):
        return names[given]
    if str(given) not in names:
        listed = ", ".join(f"{name} ({number})" for number, name in enumerate(names))
        raise PytmvaError(
            f"There is no {what} {given!r}; there are {listed}.{suggest(str(given), names)}"
        )
    return str(given)


def require_task(task: Task, wanted: Task, what: str, whose: str) -> None:
    if task != wanted:
        raise PytmvaError(f"{what} is for {_JOBS[wanted]}, but {whose} is for {_JOBS[task]}.")


def whole_number(value: Any, name: str, least: int, most: int) -> int:
    if not (isinstance(value, int | np.integer) and least <= value <= most):
        raise OptionError(f"{name} must be a whole number from {least} to {most}, not {value!r}.")
    return int(value)
