"""Finding the scores to calibrate a model on, at the least cost, and never from the test sample.

A model scores the events that it has learnt from too well. If it has no others, twins that are
trained on part of them stand in for it, and score the rest.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from pytmva import log
from pytmva._arrays import Bools, Float64s
from pytmva.data.sample import Sample, TrainingData
from pytmva.data.splits import held_out
from pytmva.data.subsets import rows_worth
from pytmva.errors import PytmvaError, warn
from pytmva.evaluation.calibrating import fit_calibration
from pytmva.evaluation.given import Labelled, numbers
from pytmva.evaluation.scoring import sample_scores
from pytmva.methods.base import Booking, Fit, OutOfBag, quietly
from pytmva.methods.fitting import fit_quietly
from pytmva.model import Model
from pytmva.numerics.statistics import balanced_count
from pytmva.predictors.calibration import Calibration

_ENOUGH_EVENTS = 900  # to spare a further training: 1000, give or take
_EVENTS_PER_PARAMETER = 100  # from which a method cannot overtrain
_WANTED_EVENTS = 4000  # from a twin, which gives probabilities to about 0.01
_MOST_TWINS = 3
_LEAST_SHARE = 0.2
_TWIN_EVENTS = 100_000  # from here on, a twin with half the events overtrains hardly more
_MOST_PER_CLASS = 100_000  # more would hardly change the calibration
_SEED = 1


class UnseenScores(NamedTuple):
    """The ways to get them for one trained model."""

    model: Model
    fit: Fit
    booking: Booking
    data: TrainingData

    def calibration(self) -> Calibration | None:
        try:
            worth = self._worth(self.data.training)
            return fit_calibration(self._at_hand(worth) or self._cross_fitted(worth))
        except PytmvaError as error:
            warn(
                f"{self.model.title} gives no probability, because it cannot be trained and "
                f"checked on separate parts of its training events: {error}"
            )
            return None

    def _at_hand(self, worth: float) -> Labelled | None:
        training, model, unseen = self.data.training, self.model, self.fit.held_out
        is_linear = self.booking.method.linear and not self.booking.options.boost_count
        parameters = len(model.variables) if is_linear else self.fit.parameters
        if parameters and worth >= _EVENTS_PER_PARAMETER * parameters:
            return self._scored(model, training)
        enough = min(_ENOUGH_EVENTS, worth / 4)
        if self._worth(self.data.validation) >= enough:
            return self._scored(model, self.data.validation)
        # A method that was given only some of the events has numbered them differently.
        if not unseen or len(unseen.rows) != len(training):
            return None
        if self._worth(held := training[unseen.rows]) < enough:
            return None
        if isinstance(unseen, OutOfBag):
            return self._labelled(unseen.rows, unseen.scores)
        return self._scored(msgspec.structs.replace(model, predictor=unseen.predictor), held)

    def _cross_fitted(self, worth: float) -> Labelled:
        parts = []
        for rows in _folds(self.data.training, worth):
            count = int(np.count_nonzero(rows))
            log.info(f"Calibrating {self.model.title}: training it again without {count} events.")
            rest = self._labelled(~rows, np.zeros(len(rows) - count))
            Labelled.checked(*rest)  # no method can do without a class
            with quietly():
                parts.append(self._by_a_twin(rows))
        return Labelled.checked(*map(np.concatenate, zip(*parts, strict=True)))

    def _by_a_twin(self, rows: Bools) -> Labelled:
        training, fit = self.data.training, self.fit
        # The method's own twin knows only the events that it was given, and as they were given.
        if fit.twin and not (self.model.transforms or fit.options.ignore_negative_weights):
            return self._labelled(rows, fit.twin(rows))
        rest = training[~rows]
        options = (fit.twin_options or fit.options).for_share(len(rest) / len(training))
        booking, data = self.booking._replace(options=options), replace(self.data, training=rest)
        return self._scored(fit_quietly(booking, data), training[rows])

    def _scored(self, model: Model, sample: Sample) -> Labelled:
        if len(sample) > _MOST_PER_CLASS:
            sample = sample[rows_worth(sample, _MOST_PER_CLASS)]
        scores = numbers(sample_scores(model, sample), "its scores")
        return Labelled(
            scores, sample.classes == self.data.signal_class, sample.weights.astype(np.float64)
        )

    def _labelled(self, rows: Bools, scores: Float64s) -> Labelled:
        sample = self.data.training
        is_signal = sample.classes[rows] == self.data.signal_class
        return Labelled(scores, is_signal, sample.weights[rows].astype(np.float64))

    def _worth(self, sample: Sample) -> float:
        is_signal = sample.classes == self.data.signal_class
        if min((sample.weights * rows).sum(dtype=float) for rows in (is_signal, ~is_signal)) <= 0:
            return 0.0
        return balanced_count(is_signal, sample.weights)


def _folds(sample: Sample, worth: float) -> Iterator[Bools]:
    """Yield the rows that each twin leaves out. Only a small sample needs several twins."""
    share = min(max(_WANTED_EVENTS / worth, _LEAST_SHARE), 1 / _MOST_TWINS)
    share = max(share, min(1 - _TWIN_EVENTS / worth, 0.5))
    free = np.ones(len(sample), bool)
    for done in range(min(math.ceil(_ENOUGH_EVENTS / (share * worth)), _MOST_TWINS)):
        rows = free.copy()
        if done < _MOST_TWINS - 1:
            rows[free] = held_out(sample[free], share / (1 - done * share), _SEED)
        free &= ~rows
        if rows.any():
            yield rows
