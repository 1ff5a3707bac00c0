"""Choosing a method's settings, and ranking its variables, on events that it was not given."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Array, Bools, Float32s, Float64s
from pytmva.data.sample import Sample, TrainingData
from pytmva.data.splits import held_out
from pytmva.errors import DataError
from pytmva.methods.base import Ranking
from pytmva.methods.scoring import outputs, scores
from pytmva.methods.several_tasks import TaskOptions
from pytmva.methods.shuffling import SHUFFLING
from pytmva.methods.truth import ideal_outputs
from pytmva.numerics.importance import permutation_importance
from pytmva.numerics.roc import RocCurve
from pytmva.numerics.search_tree import MAX_VARIABLES
from pytmva.numerics.statistics import column_ranges, moments
from pytmva.options import option
from pytmva.predictors.base import Predictor
from pytmva.predictors.density_ratio import DensityRatio, LogDensity

_HELD_SHARE = 0.25
_CHECKED = 5000  # events, over all folds
_MOST_FOLDS = 4
_RANKED = 2000


@dataclass(frozen=True, kw_only=True)
class LocalOptions(TaskOptions):
    transformations: str = option(
        "VarTransform",
        "AutoD",
        "Transform the variables first, with a chain such as G,D.",
        tmva="None",
    )
    seed: int = option("Seed", 1, "The seed of every random choice.", at_least=0)


class Events(NamedTuple):
    values: Float32s
    weights: Float32s
    members: Bools
    """A column for each class. A classifier has the signal's first, and regression only one."""
    truth: Float32s
    """A column for each output."""

    @classmethod
    def of(cls, data: TrainingData, sample: Sample) -> "Events":
        truth = members = ideal_outputs(data, sample)
        if data.task == "Classification":
            members = np.hstack([truth, ~truth])
        elif data.task == "Regression":
            members = np.ones((len(sample), 1), bool)
        events = cls(sample.values, sample.weights, members, truth.astype(np.float32))
        return events.at(sample.weights != 0)

    def at(self, rows: Array) -> "Events":
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Events._make(field.take(rows, axis=0) for field in self)  # far quicker than [rows]

    @property
    def is_signal(self) -> Bools:
        return self.members[:, 0].copy()

    @property
    def classes(self) -> list["Events"]:
        return [self.at(rows) for rows in self.members.T]

    @property
    def class_weights(self) -> Float64s:
        return np.array([self.weights[rows].sum(dtype=np.float64) for rows in self.members.T])

    @property
    def usable(self) -> bool:
        return bool((self.class_weights > 0).all())

    @property
    def box(self) -> Float32s:
        return np.array(column_ranges(self.values))

    def thinned(self, most: int, random: np.random.Generator, evenly: bool) -> "Events":
        """Keep at most `most`: of each class the same share, or if `evenly` the same number."""
        kept = []
        for rows in map(np.flatnonzero, self.members.T):
            wanted = most // 2 if evenly else math.ceil(most * len(rows) / len(self.values))
            kept.append(random.permutation(rows)[:wanted])
        return self.at(np.sort(np.concatenate(kept)))


Builder = Callable[[Events], Predictor]


class Trials:
    """Pairs of events to fit and events to check: the validation sample, or parts held out."""

    def __init__(self, data: TrainingData, seed: int, most_fitted: int = 20_000) -> None:
        if len(data.variables) > MAX_VARIABLES:
            raise DataError(
                f"This method takes at most {MAX_VARIABLES} variables, not {len(data.variables)}."
            )
        self._data, self._seed, self._most_fitted = data, seed, most_fitted
        self._classifies = data.task == "Classification"
        self.events = Events.of(data, data.training)

    @cached_property
    def folds(self) -> list[tuple[Events, Events]]:
        """Empty if the sample is too small to leave every class on both sides."""
        data, random = self._data, np.random.default_rng(self._seed)
        pairs = [(data.training, data.validation)]
        if not len(data.validation):
            count = min(_MOST_FOLDS, math.ceil(_CHECKED / (_HELD_SHARE * len(data.training))))
            masks = (held_out(data.training, _HELD_SHARE, self._seed + i) for i in range(count))
            pairs = [(data.training[~held], data.training[held]) for held in masks]
        events = ([Events.of(data, sample) for sample in pair] for pair in pairs)
        folds = (
            (
                fitted.thinned(self._most_fitted, random, False),
                checked.thinned(_CHECKED, random, self._classifies),
            )
            for fitted, checked in events
            if fitted.usable and len(checked.values)
        )
        return [(fitted, checked) for fitted, checked in folds if fitted.usable and checked.usable]

    def ratio(self, densities: Sequence[LogDensity], box: Float32s) -> DensityRatio:
        """Compare the classes' densities: two as equals, and in multiclass by their weights."""
        return DensityRatio.of(
            densities, box, () if self._classifies else self.events.class_weights
        )

    @property
    def least_gain(self) -> float:
        """A gain in merit that chance seldom gives to one of two similar models."""
        rarer = sum(min(len(part.values) for part in checked.classes) for _, checked in self.folds)
        return 0.06 / math.sqrt(max(rarer, 1))

    def merit(self, build: Builder) -> float:
        """Return the mean ROC area of what `build` makes for the folds; in other tasks, its R²."""
        measure = _area if self._classifies else _explained
        merits = [measure(build(fitted), checked) for fitted, checked in self.folds]
        return float(np.mean(merits)) if merits else 0.5

    def ranking(self, build: Builder) -> Ranking:
        """Shuffle each variable in turn among the checked events."""
        self._detach()
        count = len(self._data.variables)
        measure = _area_lost if self._classifies else _explained_lost

        def losses() -> Float64s:
            folds = self.folds
            each = (measure(build(own), checked, _RANKED // len(folds)) for own, checked in folds)
            return sum(each, np.zeros(count)) / max(len(folds), 1)

        return Ranking(SHUFFLING if self._classifies else "R² lost by shuffling", losses)

    def _detach(self) -> None:
        """Copy what the folds need, since the caller may write to its events before they rank."""
        data = self._data
        if len(data.training) > self._most_fitted or len(data.validation):
            _ = self.folds  # which are thinned
        else:  # one copy costs far less than several folds, which may never be wanted
            self._data = replace(data, training=data.training[np.arange(len(data.training))])


def _area(predictor: Predictor, events: Events) -> float:
    return RocCurve.of(scores(predictor, events.values), events.is_signal, events.weights).area()


def _area_lost(predictor: Predictor, events: Events, most: int) -> Float64s:
    sample = events.values, events.is_signal, events.weights
    return permutation_importance(partial(scores, predictor), *sample, most)[:, 0]


def _explained(predictor: Predictor, events: Events) -> float:
    """Return the mean share of a truth's variance. Class shares do best by being calibrated."""
    squares = events.weights @ np.square(outputs(predictor, events.values) - events.truth)
    total, _, covariance = moments(events.truth, abs(events.weights))
    variances = covariance.diagonal()
    return 1 - float(np.mean(squares / np.where(variances > 0, total * variances, np.inf)))


def _explained_lost(predictor: Predictor, events: Events, most: int) -> Float64s:
    random = np.random.default_rng(0)
    events = events.thinned(most, random, False)
    intact, losses = _explained(predictor, events), []
    for column, own in enumerate(events.values.T):
        values = events.values.copy()
        values[:, column] = random.permutation(own)
        losses.append(intact - _explained(predictor, events._replace(values=values)))
    return np.array(losses)
