"""Training one set of options, and measuring it on events that are not the test sample's."""

import threading
import time
import weakref
from contextlib import ExitStack
from typing import Any, Self

from pytmva import log
from pytmva.data.sample import Dataset, TrainingData
from pytmva.evaluation.merit import Merit
from pytmva.methods.base import Booking
from pytmva.methods.fitting import fit_model
from pytmva.numerics.binning import reusing_bins
from pytmva.selection.figures import Figure
from pytmva.selection.folds import Folds
from pytmva.selection.trial_file import digest
from pytmva.training import Trained

_USUAL_FOLDS = 3
_ONE_PART_FROM = 100_000  # events, a third of which tell trials apart well enough


class Judge:
    """Each process makes a part's events once, and bins them once, for all its trials."""

    def __init__(self, data: TrainingData, folds: Folds | None, parts: int, figure: Figure) -> None:
        self.data, self.folds, self.parts, self.figure = data, folds, parts, figure
        self._made: dict[int, Dataset] = {}
        self._lock = threading.Lock()
        self._open = ExitStack()
        weakref.finalize(self, self._open.close)  # a worker is never told that the tuning is over

    @classmethod
    def of(cls, data: TrainingData, count: int | None, seed: int, figure: Figure) -> Self:
        """With no `count` of folds, it takes the validation sample if there is one."""
        if count is None and len(data.validation):
            return cls(data, None, 1, figure)
        parts = count or (_USUAL_FOLDS if len(data.training) < _ONE_PART_FROM else 1)
        return cls(data, Folds.at_random(data, count or _USUAL_FOLDS, seed), parts, figure)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.data, self.folds, self.parts, self.figure)

    def __str__(self) -> str:
        if self.folds is None:
            return "the validation sample"
        some = "one of " if self.parts == 1 else ""
        return f"{some}{self.folds.count} folds of the training sample"

    def division(self) -> str:
        """Return text that changes if other events come to judge."""
        return f"{self} {digest(self.folds.of_training) if self.folds else ''}"

    def measure(self, task: tuple[Booking, int]) -> tuple[Merit, float]:
        """Return the figure of a booking on one part, and the seconds that its training took."""
        booking, part, began = task[0], self._part(task[1]), time.perf_counter()
        booking.options.check_scopes(len(self.data.variables))
        with log.styled(log.Style(silent=True)):
            model, fit = fit_model(booking, part.data)
        trained = Trained(model, fit, time.perf_counter() - began, part)
        return self.figure.of(trained.performance(part.test)), trained.seconds

    def close(self) -> None:
        self._made.clear()
        self._open.close()

    def _part(self, number: int) -> Dataset:
        with self._lock:
            if not self._made:
                self._open.enter_context(reusing_bins())
            if number not in self._made:
                whole = Dataset("", self.data, self.data.validation)
                self._made[number] = self.folds.part(number) if self.folds else whole
            return self._made[number]
