"""Training, testing and evaluating methods on one dataset."""

import time
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import msgspec
import numpy as np

from pytmva import log
from pytmva._arrays import Array, Float64s
from pytmva._threads import serial_blas
from pytmva.data.sample import Dataset, Sample, Task, TrainingData
from pytmva.data.variables import Variable
from pytmva.errors import DataError, warn
from pytmva.evaluation.classification import Evaluation, Scored, evaluate
from pytmva.evaluation.cross_fitting import UnseenScores
from pytmva.evaluation.input_checks import survey
from pytmva.evaluation.separation import separations
from pytmva.evaluation.working_points import working_point_curve
from pytmva.methods.base import Booking, Fit, MethodOptions, Ranking
from pytmva.methods.fitting import fit_model, fit_quietly
from pytmva.methods.registry import METHODS
from pytmva.model import Model
from pytmva.predictors.boxes import Boxes
from pytmva.predictors.calibration import Calibration, Pending, settled
from pytmva.transforms.fitting import parse_chain


class Scores(NamedTuple):
    """A model's output for each row of each sample."""

    training: Float64s
    validation: Float64s
    test: Float64s


@dataclass(frozen=True)
class Trained:
    """A trained method. Its scores and figures are worked out on first use."""

    model: Model
    fit: Fit
    seconds: float
    dataset: Dataset

    @cached_property
    def scores(self) -> Scores:
        data, test = self.dataset.data, self.dataset.test
        if not len(test):
            raise DataError("There are no test events: the split gave them all to training.")
        return Scores(*map(self._score, (data.training, data.validation, test)))

    @cached_property
    def evaluation(self) -> Evaluation:
        data, scores, title = self.dataset.data, self.scores, self.model.title

        def scored(output: Float64s, sample: Sample) -> Scored:
            return Scored(output, sample.classes == data.signal_class, sample.weights)

        result = evaluate(
            scored(scores.test, self.dataset.test), scored(scores.training, data.training)
        )
        if isinstance(self.model.predictor, Boxes):
            test, training = (
                working_point_curve(self.model, sample, data.signal_class)
                for sample in (self.dataset.test, data.training)
            )
            result = replace(
                result,
                test=result.test.with_curve(test),
                training=result.training.with_curve(training),
            )
        if scores.test.min() == scores.test.max():
            warn(f"{title} gives every test event the score {scores.test[0]:g}.")
        elif not -1e-9 < result.test.roc_area < 1 + 1e-9:
            warn(
                f"{title} has a ROC area of {result.test.roc_area:.3f}, which no real classes can "
                "give: negative weights outweigh the positive ones at some scores."
            )
        elif result.test.roc_area > 1 - 1e-9:
            warn(
                f"{title} separates the test classes perfectly. "
                "Check that the class has not leaked into the variables."
            )
        return result

    @property
    def asked_calibration(self) -> Calibration | None:
        """The calibration, if CreateMVAPdfs asks for it in TMVA's files."""
        return settled(self.model.calibration) if self.fit.options.create_pdfs else None

    def retrain(self, data: TrainingData) -> Model:
        """Train the method quietly on other events, with the options that were in effect."""
        kind, title = self.model.method, self.model.title
        return fit_quietly(Booking(kind, METHODS[kind], title, self.fit.options), data)

    def _score(self, sample: Sample) -> Float64s:
        scores = self.model.predict(sample.values)
        if count := np.count_nonzero(~np.isfinite(scores)):
            raise DataError(
                f"The output of {self.model.title} is NaN or infinite for {count} events."
            )
        return scores


class Trainer:
    """Checks a dataset once, and then trains any number of methods on it."""

    def __init__(self, dataset: Dataset, task: Task | None = None) -> None:
        """With no `task`, the classes and targets decide it."""
        self.dataset = replace(dataset, data=_for_task(dataset.data, task))
        with serial_blas():
            self._survey = survey(self.dataset)

    @cached_property
    def ranking(self) -> Ranking:
        """Each variable's own separation in the training sample."""
        data = self.dataset.data
        is_signal = data.training.classes == data.signal_class
        scores = separations(data.training.values, is_signal, data.training.weights)
        return Ranking("separation", scores)

    def train(self, kind: str, title: str, options: MethodOptions) -> Trained:
        """Train the method that `METHODS` lists under `kind`."""
        began, data = time.perf_counter(), self.dataset.data
        options.check_scopes(len(data.variables))
        if parse_chain(options.transformations) or not METHODS[kind].robust:
            for label, marker in self._survey.markers.items():
                warn(
                    f"Many events have the value {marker:g} in {label!r}, far from the rest, which "
                    f"can harm {title}. Move it closer, or use trees without a VarTransform."
                )
        booking = Booking(kind, METHODS[kind], title, options)
        bare, fit = fit_model(booking, data)

        def retrain(part: TrainingData) -> Model:
            share = len(part.training) / len(data.training)
            return fit_quietly(booking._replace(options=fit.options.for_share(share)), part)

        unseen = UnseenScores(bare, data, fit.held_out, METHODS[kind].linear, retrain)
        calibration = Pending(partial(_calibration, log.style(), unseen))
        ranges = np.column_stack([self._survey.minima, self._survey.maxima])
        model = msgspec.structs.replace(
            bare,
            variables=tuple(map(_with_range, data.variables, ranges)),
            spectators=tuple(map(_with_range, data.spectators, data.training.spectators)),
            targets=tuple(map(_with_range, bare.targets, data.training.targets.T)),
            calibration=calibration if data.task == "Classification" else None,
        )
        return Trained(model, fit, time.perf_counter() - began, self.dataset)


def _for_task(data: TrainingData, task: Task | None) -> TrainingData:
    count = len(data.class_names)
    if task is None:
        task = "Multiclass" if count > 2 else "Classification"
        task = "Regression" if count == 1 and data.targets else task
    there_are = f"there are {count}: {', '.join(data.class_names)}."
    if task == "Regression" and not data.targets:
        raise DataError("Regression needs a target. Call AddTarget.")
    if task == "Classification" and count != 2:
        raise DataError(f"Classification needs two classes, but {there_are}")
    if task == "Multiclass" and count < 2:
        raise DataError(f"Multiclass needs two classes or more, but {there_are}")
    return replace(data, task=task)


def _calibration(style: log.Style, unseen: UnseenScores) -> Calibration | None:
    """It may be asked for long after training, and is as silent as that was."""
    with log.styled(style):
        return unseen.calibration()


def _with_range(variable: Variable, values: Array) -> Variable:
    finite = values[np.isfinite(values)]
    if not len(finite):
        return variable
    return msgspec.structs.replace(
        variable, minimum=float(finite.min()), maximum=float(finite.max())
    )
