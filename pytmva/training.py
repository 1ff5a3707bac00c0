"""Training, testing and evaluating methods on one dataset."""

import time
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple, SupportsFloat, TypeVar, cast

import msgspec
import numpy as np

from pytmva import log
from pytmva._arrays import Array, Float64s
from pytmva.data.sample import Dataset, Sample, Task, TrainingData
from pytmva.data.variables import Variable
from pytmva.errors import DataError, PytmvaError, warn
from pytmva.evaluation.cross_fitting import UnseenScores
from pytmva.evaluation.given import require_task
from pytmva.evaluation.input_checks import survey
from pytmva.evaluation.scoring import sample_scores
from pytmva.evaluation.tasks import (
    AnyEvaluation,
    AnyPerformance,
    evaluation_of,
    inputs_of,
    performance_of,
)
from pytmva.methods.base import Booking, Fit, MethodOptions, Ranking
from pytmva.methods.fitting import fit_model, fit_quietly
from pytmva.methods.registry import METHODS
from pytmva.model import Model
from pytmva.predictors.calibration import Calibration, Pending, settled
from pytmva.predictors.switch import NOWHERE
from pytmva.transforms.requests import parse_chain

E = TypeVar("E", bound=AnyEvaluation)


class Scores(NamedTuple):
    """A model's output for each row of each sample, with a column each if it has several."""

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
    booking: Booking | None = field(default=None, kw_only=True)
    """A model from a file has none."""

    @cached_property
    def scores(self) -> Scores:
        data, test = self.dataset.data, self.dataset.test
        if not len(test):
            raise DataError("There are no test events: the split gave them all to training.")
        return Scores(*map(self._score, (data.training, data.validation, test)))

    @cached_property
    def evaluation(self) -> AnyEvaluation:
        """The figures that suit the task. Each kind has `test`, `training` and `merit`."""
        result = evaluation_of(self.dataset, self.scores.test, self.scores.training, self.model)
        for doubt in result.doubts():
            warn(f"{self.model.title} {doubt}")
        return result

    def evaluation_as(self, kind: type[E], what: str = "This") -> E:
        """Return the evaluation, for `what` only this kind will do."""
        require_task(self.dataset.data.task, kind.task, what, self.model.title)
        return cast(E, self.evaluation)

    def performance(self, sample: Sample) -> AnyPerformance:
        """Score any events, such as the validation sample, and return the task's figures."""
        return performance_of(self.dataset.data, sample, self._score(sample), self.model)

    @property
    def asked_calibration(self) -> Calibration | None:
        """The calibration, if CreateMVAPdfs asks for it in TMVA's files."""
        return settled(self.model.calibration) if self.fit.options.create_pdfs else None

    def retrain(self, data: TrainingData) -> Model:
        """Train the method quietly on other events, with the options that were in effect."""
        if self.booking is None:
            raise PytmvaError(f"To train {self.model.title} on other events, book it in a Factory.")
        return fit_quietly(self.booking._replace(options=self.fit.options), data)

    def _score(self, sample: Sample) -> Float64s:
        scores = sample_scores(self.model, sample)
        if count := np.count_nonzero(~np.isfinite(np.c_[scores]).all(axis=1)):
            if (switch := self.model.switch) and (switch.choose_among(sample) == NOWHERE).any():
                raise DataError(
                    f"{self.model.title} has no output for {count} events, which are in no "
                    "category. Add a region for them, or remove them with a cut."
                )
            raise DataError(
                f"The output of {self.model.title} is NaN or infinite for {count} events."
            )
        return scores


class Trainer:
    """Checks a dataset once, and then trains any number of methods on it."""

    def __init__(self, dataset: Dataset, task: Task | None = None, *, advise: bool = True) -> None:
        """With no `task`, the classes and targets decide it. To `advise` is to warn of the data."""
        self.dataset = replace(dataset, data=_for_task(dataset.data, task))
        self._survey = survey(self.dataset, advise)

    @cached_property
    def ranking(self) -> Ranking:
        """What each variable says by itself of the class or the targets, in training."""
        return inputs_of(self.dataset.data, "I", bins=1).ranking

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
        unseen = UnseenScores(bare, fit, booking, data)
        calibration = Pending(partial(_calibration, log.style(), unseen))
        ranges = self._survey.minima, self._survey.maxima
        model = msgspec.structs.replace(
            bare,
            variables=tuple(map(_ranging, data.variables, *ranges)),
            spectators=tuple(map(_with_range, data.spectators, data.training.spectators)),
            targets=tuple(map(_with_range, bare.targets, data.training.targets.T)),
            calibration=calibration if data.task == "Classification" else None,
        )
        seconds = time.perf_counter() - began
        return Trained(model, replace(fit, twin=None), seconds, self.dataset, booking=booking)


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
    return _ranging(variable, finite.min(), finite.max()) if len(finite) else variable


def _ranging(variable: Variable, minimum: SupportsFloat, maximum: SupportsFloat) -> Variable:
    return msgspec.structs.replace(variable, minimum=float(minimum), maximum=float(maximum))
