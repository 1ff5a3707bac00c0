"""Methods compared on the same events, where most of their statistical errors cancel.

To first order, the error of a figure is a sum of one term for each event. The covariance of two
methods' figures is then the sum of the products of their terms; for ROC areas this is DeLong's.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from pytmva._arrays import Array, Float64s
from pytmva._threads import serial_blas
from pytmva.data.sample import Sample, Task, TrainingData
from pytmva.data.splits import repeated
from pytmva.data.variables import Variable
from pytmva.errors import DataError, OptionError
from pytmva.evaluation.classification import Performance
from pytmva.evaluation.estimate import Estimate
from pytmva.evaluation.given import Labelled, event_weights, is_booked, name_among, numbers
from pytmva.evaluation.merit import Merit
from pytmva.evaluation.multiclass import MulticlassPerformance
from pytmva.evaluation.tasks import AnyPerformance, performance_of
from pytmva.selection.listing import Listed, Listing
from pytmva.training import Trained

_NOTE = (
    "All methods score the same events, so a difference is known better than their own errors "
    "suggest. A small p-value says that it is no accident of these events."
)
_OF_FOLDS = " The errors of the differences are cautious, since the folds share training events."


class _Judged(NamedTuple):
    data: TrainingData
    sample: Sample
    outputs: Float64s
    performance: AnyPerformance


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Listed):
    """The errors are those that the judging events cause. The models are taken as they are."""

    merits: dict[str, Merit]
    """By title, best first."""
    covariance: Float64s = field(repr=False)
    """Of the merits, in their order."""
    of_folds: bool = False
    """Each event then also trained the models that score the others, which ties their errors.

    That can at most double the part of the variance that is left in a difference, so it is doubled.
    """

    @classmethod
    def of(cls, methods: Mapping[str, Trained]) -> Self:
        """Compare methods on their test sample."""
        judged = {
            title: _Judged(m.dataset.data, m.dataset.test, m.scores.test, m.evaluation.test)
            for title, m in methods.items()
        }
        of_folds = any(each.model.method == "CrossValidation" for each in methods.values())
        return replace(cls._of(judged), of_folds=of_folds)

    @classmethod
    def _of(cls, judged: Mapping[str, _Judged]) -> Self:
        _require_same_events(judged)
        titles = sorted(judged, key=lambda title: judged[title].performance.merit.cost)
        terms = np.array([_error_terms(judged[title]) for title in titles])
        entries = judged[titles[0]].sample.entries
        if len(repeated(entries)):  # the rows of one entry are not independent
            entry_of_row = np.unique_inverse(entries).inverse_indices
            terms = np.array([np.bincount(entry_of_row, each) for each in terms])
        with serial_blas():
            covariance = terms @ terms.T
        errors = np.sqrt(covariance.diagonal()).tolist()
        merits = (judged[title].performance.merit for title in titles)
        own = (merit._replace(error=error) for merit, error in zip(merits, errors, strict=True))
        return cls(dict(zip(titles, own, strict=True)), covariance)

    @property
    def best(self) -> str:
        return next(iter(self.merits))

    def difference(self, one: str, other: str) -> Estimate:
        """Return the figure of `one` less that of `other`."""
        titles = list(self.merits)
        a, b = (titles.index(name_among(titles, title, "method")) for title in (one, other))
        variance = self.covariance[a, a] + self.covariance[b, b] - 2 * self.covariance[a, b]
        value = self.merits[titles[a]].value - self.merits[titles[b]].value
        return Estimate(value, math.sqrt(max(variance, 0) * (2 if self.of_folds else 1)))

    def p_value(self, one: str, other: str) -> float:
        """Return the chance of so large a difference, of either sign, if the two are as good."""
        value, error = self.difference(one, other)
        if abs(value) <= 1e-12 * abs(self.merits[self.best].value):  # it is only rounding
            return 1.0
        return math.erfc(abs(value) / (error * math.sqrt(2))) if error else 0.0

    def listing(self) -> Listing:
        best, *others = self.merits
        rows = [[best, str(self.merits[best].estimate), "", ""]]
        for title in others:
            p_value = self.p_value(title, best)
            cells = self.merits[title].estimate, self.difference(title, best)
            rows.append(
                [title, *map(str, cells), f"{p_value:.3f}" if p_value >= 1e-3 else "<0.001"]
            )
        header = ["Method", self.merits[best].name, f"Difference from {best}", "p-value"]
        return Listing("Paired comparison", header, rows, _NOTE + _OF_FOLDS * self.of_folds)


def compare(
    *methods: Any,
    is_signal: ArrayLike | None = None,
    classes: ArrayLike | None = None,
    targets: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Comparison:
    """Compare booked methods, or results of cross-validation, which may come as a dict by title.

    A dict of any models' outputs for the same events needs the truth as well: `is_signal`, the
    numbers of the `classes`, or the `targets`.
    """
    by_title = _by_title(methods)
    if len(by_title) < 2:
        raise OptionError(f"A comparison needs two methods or more, not {len(by_title)}.")
    truths = sum(truth is not None for truth in (is_signal, classes, targets))
    booked = [is_booked(method) for method in by_title.values()]
    if all(booked) and not truths and weights is None:
        return Comparison.of({title: method.trained for title, method in by_title.items()})
    if any(booked) or truths != 1:
        raise OptionError(
            "Give either booked methods, which bring their own events, or a dict of outputs with "
            "one of is_signal, classes and targets."
        )

    dimensions = 1 if is_signal is not None else 2
    outputs = {
        title: numbers(each, f"the outputs of {title}", None, dimensions)
        for title, each in by_title.items()
    }
    if len({each.shape for each in outputs.values()}) > 1:
        shapes = ", ".join(f"{title} {each.shape}" for title, each in outputs.items())
        raise DataError(f"The outputs must be for the same events, but their shapes are {shapes}.")
    first = next(iter(outputs.values()))
    own = event_weights(weights, len(first))
    own = own / (abs(own).max() or 1)  # they must fit a float32
    if is_signal is not None:
        data = _data("Classification", ~Labelled.checked(first, is_signal, own).is_signal, own, 2)
    elif classes is not None:
        data = _of_classes(outputs, numbers(classes, "classes", len(first)), own)
    else:
        data = _of_targets(first.shape[1], numbers(targets, "targets", len(first), 2), own)
    return Comparison._of(
        {
            title: _Judged(data, data.training, each, performance_of(data, data.training, each))
            for title, each in outputs.items()
        }
    )


def _by_title(methods: Sequence[Any]) -> dict[str, Any]:
    if len(methods) == 1 and isinstance(methods[0], Mapping):
        return {str(title): method for title, method in methods[0].items()}
    if not all(map(is_booked, methods)):
        raise OptionError("Give booked methods one by one, or else a dict with a title for each.")
    titles = [method.trained.model.title for method in methods]
    if len(set(titles)) < len(titles):
        raise OptionError(f"The titles {titles} repeat. Give a dict, with a title for each.")
    return dict(zip(titles, methods, strict=True))


def _data(task: Task, classes: Array, weights: Float64s, n_classes: int) -> TrainingData:
    sample = Sample.of(np.empty((len(classes), 0)), classes, weights)
    return TrainingData((), tuple(map(str, range(n_classes))), sample, sample[:0], task=task)


def _of_classes(outputs: dict[str, Float64s], classes: Float64s, weights: Float64s) -> TrainingData:
    for title, each in outputs.items():
        count = each.shape[1]
        if not 2 <= count <= 256 or each.min() < 0 or abs(each.sum(axis=1) - 1).max() > 1e-3:
            raise DataError(
                f"The outputs of {title} must be probabilities that add up to 1, with a column "
                "for each of 2 to 256 classes."
            )
    if not np.isin(classes, range(count)).all():
        raise DataError(f"With {count} outputs, the classes are numbers from 0 to {count - 1}.")
    return _data("Multiclass", classes, weights, count)


def _of_targets(n_outputs: int, targets: Float64s, weights: Float64s) -> TrainingData:
    if targets.shape[1] != n_outputs:
        raise DataError(f"There are {targets.shape[1]} targets, but {n_outputs} outputs.")
    data = _data("Regression", np.zeros(len(targets)), weights, 1)
    names = tuple(Variable.parse(f"target{number}") for number in range(n_outputs))
    return replace(data, targets=names, training=replace(data.training, targets=targets))  # type: ignore[arg-type]


def _require_same_events(judged: Mapping[str, _Judged]) -> None:
    def marks(each: _Judged) -> list[Any]:
        sample = each.sample
        return [each.data.task, sample.entries, sample.classes, sample.weights, sample.targets]

    first, *others = judged
    for title in others:
        if not all(map(np.array_equal, marks(judged[first]), marks(judged[title]))):
            raise DataError(
                f"{first} and {title} were not tested on the same events, with the same weights "
                "and for the same task, so they cannot be paired."
            )


def _error_terms(judged: _Judged) -> Float64s:
    """Return what each row adds to the error of the merit."""
    data, sample, outputs, found = judged
    if isinstance(found, Performance):
        at = ~np.unique_inverse(outputs).inverse_indices  # the scan starts at the highest score
        of_signal, of_background = found.scan.placements()
        values = np.where(sample.classes == data.signal_class, of_signal[at], of_background[at])
        totals = np.bincount(sample.classes, sample.weights)
        return _centred(values, sample.weights / totals[sample.classes], sample.classes)
    if isinstance(found, MulticlassPerformance):
        return _centred(found.losses, found.shares, sample.classes)
    of_square = _centred(found.losses, found.shares, np.zeros_like(sample.classes))
    return of_square / (2 * found.merit.value or 1)


def _centred(values: Float64s, shares: Float64s, groups: Array) -> Float64s:
    """Each group's share is fixed, so only the spread within it is an error."""
    means = np.bincount(groups, shares * values) / np.bincount(groups, shares)
    return shares * (values - means[groups])
