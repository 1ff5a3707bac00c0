"""Training a method once for each fold, so that every event has a model that never saw it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import msgspec
import numpy as np

from pytmva import log
from pytmva._arrays import Float64s
from pytmva.composite import folded
from pytmva.data.sample import Dataset, Sample
from pytmva.data.variables import Variable
from pytmva.errors import holding_warnings
from pytmva.evaluation.calibrating import fit_calibration
from pytmva.evaluation.given import Labelled, whole_number
from pytmva.evaluation.merit import Merit
from pytmva.evaluation.tasks import AnyEvaluation
from pytmva.methods.base import Booking, Fit, Ranking
from pytmva.model import Model
from pytmva.numerics.roc import RocCurve
from pytmva.selection.folds import Folds
from pytmva.training import Scores, Trained, Trainer

_FEW_EVENTS = 50


class FoldFit(NamedTuple):
    """What comes back from the training of one fold. It holds no events."""

    model: Model
    fit: Fit
    seconds: float
    scores: Scores
    """Of `Folds.part`."""
    own_validation: Float64s
    """The scores of the validation events in this fold."""


def fit_fold(folds: Folds, task: tuple[Booking, int]) -> FoldFit:
    (kind, _, title, options), number = task
    trainer = Trainer(folds.part(number), folds.data.task, advise=False)  # given for the whole
    with log.styled(log.Style(silent=True)):
        # A fold needs no calibration, and so no events for one.
        trained = trainer.train(kind, title, options.for_share(1.0))
    model = msgspec.structs.replace(trained.model, calibration=None)
    own = folds.data.validation[folds.of_validation == number]
    held = model.predict(own.values, spectators=own.spectators)
    return FoldFit(model, trained.fit, trained.seconds, trained.scores, held)


@dataclass(frozen=True)
class Prescored(Trained):
    """A trained method whose scores are known."""

    known: Scores

    @cached_property
    def scores(self) -> Scores:
        return self.known


@dataclass(frozen=True)
class CrossValidated(Prescored):
    """The folds together. The test sample of its `dataset` is the folded training sample.

    A test or validation score is that of the model that never saw the event. The training scores
    serve the overtraining check: each is that of the next fold's model, which did.
    """

    folds: Folds
    fits: Sequence[FoldFit]
    spared: Sample
    """The loader's own test sample."""

    @classmethod
    def of(cls, dataset: Dataset, folds: Folds, fits: Sequence[FoldFit], split: str | None) -> Self:
        """The model chooses an event's fold by `split`. With None, it averages the folds."""
        data, first, scores = folds.data, fits[0], _pooled(folds, fits)
        model = folded([each.model for each in fits], split)
        calibration = None
        if data.task == "Classification":
            is_signal = data.training.classes == data.signal_class
            calibration = fit_calibration(
                Labelled.checked(scores.test, is_signal, data.training.weights)
            )
        shared = {
            name: value
            for name, value in first.model.options.items()
            if all(each.model.options.get(name) == value for each in fits)
        }
        own = {"EncapsulatedMethodTypeName": first.model.method, "NumFolds": len(fits)}
        own |= {"SplitExpr": split} if split else {"OutputEnsembling": "Avg"}
        model = msgspec.structs.replace(model, options=own | shared, calibration=calibration)
        fit = Fit(model.predictor, first.fit.options, _mean_ranking(fits))
        pooled = replace(dataset, data=data, test=data.training)
        seconds = sum(each.seconds for each in fits)
        return cls(model, fit, seconds, pooled, scores, folds, fits, dataset.test)

    def fold(self, number: int) -> Trained:
        """Return one fold's method, with that fold as its test sample. They count from 0."""
        model, fit, seconds, scores, _ = self.fits[
            whole_number(number, "A fold's number", 0, len(self.fits) - 1)
        ]
        part = replace(self.folds.part(number), name=self.dataset.name)
        return Prescored(model, fit, seconds, part, scores)

    @cached_property
    def evaluations(self) -> list[AnyEvaluation]:
        """Of each fold."""
        with holding_warnings():  # the pooled evaluation raises the same doubts, once
            return [self.fold(number).evaluation for number in range(len(self.fits))]

    @cached_property
    def test_merit(self) -> Merit | None:
        """That of `model` on the `spared` events, unless they are only a token few."""
        counts = np.bincount(self.spared.classes, minlength=len(self.dataset.data.class_names))
        return self.performance(self.spared).merit if counts.min() >= _FEW_EVENTS else None

    @cached_property
    def routed(self) -> Trained:
        """The same, with each event's fold as a last spectator, by which its model goes.

        Whatever scores these events again, such as a report, then still gets unseen scores.
        """
        data, folds = self.dataset.data, self.folds
        labels, name = {each.label for each in (*data.variables, *data.spectators)}, "fold"
        while name in labels:
            name += "_"
        spectators = *data.spectators, Variable.parse(name, is_integer=True)
        models = [msgspec.structs.replace(each.model, spectators=spectators) for each in self.fits]
        model = msgspec.structs.replace(
            folded(models, f"[{name}]"),
            options=self.model.options,
            calibration=self.model.calibration,
        )
        training, validation = (
            replace(sample, spectators=(*sample.spectators, numbers))
            for sample, numbers in [
                (data.training, folds.of_training),
                (data.validation, folds.of_validation),
            ]
        )
        data = replace(data, training=training, validation=validation, spectators=spectators)
        dataset = replace(self.dataset, data=data, test=training)
        return Prescored(model, self.fit, self.seconds, dataset, self.scores)


def mean_curve(curves: Sequence[RocCurve], signal_efficiencies: Float64s) -> RocCurve:
    """Average the thresholds and the background efficiencies at these signal efficiencies."""

    def sampled(curve: RocCurve) -> list[Float64s]:
        rising = np.maximum.accumulate(curve.signal_efficiency)  # signed weights can step back
        columns = curve.thresholds.clip(max=curve.thresholds[1]), curve.background_efficiency
        return [np.interp(signal_efficiencies, rising, column) for column in columns]

    thresholds, background = np.mean([sampled(curve) for curve in curves], axis=0)
    return RocCurve(thresholds, signal_efficiencies, background)


def _pooled(folds: Folds, fits: Sequence[FoldFit]) -> Scores:
    shape = fits[0].scores.test.shape[1:]
    rows = folds.of_training, folds.of_validation, folds.of_training
    seen, validation, unseen = (np.empty((len(each), *shape)) for each in rows)
    for number, each in enumerate(fits):
        held, previous = (folds.of_training == n % len(fits) for n in (number, number - 1))
        unseen[held] = each.scores.test
        seen[previous] = each.scores.training[previous[~held]]
        validation[folds.of_validation == number] = each.own_validation
    return Scores(seen, validation, unseen)


def _mean_ranking(fits: Sequence[FoldFit]) -> Ranking | None:
    rankings = [each.fit.ranking for each in fits if each.fit.ranking]
    if not rankings:
        return None
    return Ranking(rankings[0].measure, np.mean([each.scores for each in rankings], axis=0))
