"""Choosing a method's settings, and ranking its variables, on events that it was not given."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Array, Bools, Float32s
from pytmva.data.sample import Sample, TrainingData
from pytmva.data.splits import held_out
from pytmva.errors import DataError
from pytmva.methods.base import MethodOptions, Ranking
from pytmva.methods.shuffling import SHUFFLING, scores
from pytmva.numerics.importance import permutation_importance
from pytmva.numerics.roc import RocCurve
from pytmva.numerics.search_tree import MAX_VARIABLES
from pytmva.options import option
from pytmva.predictors.base import Predictor

_HELD_SHARE = 0.25
_CHECKED = 5000  # events, over all folds
_MOST_FOLDS = 4
_RANKED = 2000


@dataclass(frozen=True, kw_only=True)
class LocalOptions(MethodOptions):
    transformations: str = option(
        "VarTransform",
        "G+D",
        "Transform the variables first, with a chain such as G,D.",
        tmva="None",
    )
    seed: int = option("Seed", 1, "The seed of every random choice.", at_least=0)


class Events(NamedTuple):
    values: Float32s
    weights: Float32s
    is_signal: Bools

    @classmethod
    def of(cls, sample: Sample, signal_class: int) -> "Events":
        return cls(sample.values, sample.weights, sample.classes == signal_class).at(
            sample.weights != 0
        )

    def at(self, rows: Array) -> "Events":
        return Events(self.values[rows], self.weights[rows], self.is_signal[rows])

    @property
    def classes(self) -> tuple["Events", "Events"]:
        return self.at(self.is_signal), self.at(~self.is_signal)

    @property
    def usable(self) -> bool:
        return all(part.weights.sum(dtype=np.float64) > 0 for part in self.classes)

    @property
    def box(self) -> Float32s:
        return np.array([self.values.min(axis=0), self.values.max(axis=0)])

    def thinned(self, most: int, random: np.random.Generator, evenly: bool) -> "Events":
        """Keep at most `most`: of each class the same share, or if `evenly` the same number."""
        kept = []
        for rows in np.flatnonzero(self.is_signal), np.flatnonzero(~self.is_signal):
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
        self.events = Events.of(data.training, data.signal_class)

    @cached_property
    def folds(self) -> list[tuple[Events, Events]]:
        """Empty if the sample is too small to leave both classes on both sides."""
        data, random = self._data, np.random.default_rng(self._seed)
        pairs = [(data.training, data.validation)]
        if not len(data.validation):
            count = min(_MOST_FOLDS, math.ceil(_CHECKED / (_HELD_SHARE * len(data.training))))
            masks = (held_out(data.training, _HELD_SHARE, self._seed + i) for i in range(count))
            pairs = [(data.training[~held], data.training[held]) for held in masks]
        events = ([Events.of(sample, data.signal_class) for sample in pair] for pair in pairs)
        folds = (
            (
                fitted.thinned(self._most_fitted, random, False),
                checked.thinned(_CHECKED, random, True),
            )
            for fitted, checked in events
            if fitted.usable
        )
        return [(fitted, checked) for fitted, checked in folds if fitted.usable and checked.usable]

    @property
    def least_gain(self) -> float:
        """A gain in ROC area that chance seldom gives to one of two similar models."""
        rarer = sum(min(len(part.values) for part in checked.classes) for _, checked in self.folds)
        return 0.06 / math.sqrt(max(rarer, 1))

    def area(self, build: Builder) -> float:
        """Return the mean ROC area of the predictors that `build` makes for the folds."""
        areas = [_area(build(fitted), checked) for fitted, checked in self.folds]
        return float(np.mean(areas)) if areas else 0.5

    def ranking(self, build: Builder) -> Ranking:
        """Shuffle each variable in turn among the checked events."""
        losses = np.zeros(len(self._data.variables))
        for fitted, checked in self.folds:
            predict, events = partial(scores, build(fitted)), _RANKED // len(self.folds)
            values, weights, is_signal = checked
            losses += permutation_importance(predict, values, is_signal, weights, events)[:, 0]
        return Ranking(SHUFFLING, losses / max(len(self.folds), 1))


def _area(predictor: Predictor, events: Events) -> float:
    return RocCurve.of(scores(predictor, events.values), events.is_signal, events.weights).area()
