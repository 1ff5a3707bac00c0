"""What the reviews of all tasks share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple, Self, TypeVar, cast

import numpy as np

from pytmva._arrays import Array, Float64s
from pytmva.data.sample import Dataset, Sample, Task
from pytmva.errors import OptionError, PytmvaError, suggest
from pytmva.evaluation.by_class import ByClass, ByName
from pytmva.evaluation.estimate import Estimate
from pytmva.evaluation.given import require_task
from pytmva.evaluation.importance import importances
from pytmva.evaluation.inputs import Inputs, best_first
from pytmva.evaluation.matrices import Matrix, correlations
from pytmva.evaluation.tasks import AnyEvaluation
from pytmva.training import Trained

T = TypeVar("T")
SampleName = Literal["training", "validation", "test"]

_IMPORTANCE_SCORES = 50_000, 250_000  # the least and the most that one method's may cost
_LEAST_IMPORTANCE_EVENTS = 200


class Compared(NamedTuple):
    """Some test events, and a column for each method with what it makes of them."""

    rows: Array | slice
    columns: Float64s


@dataclass(frozen=True, repr=False, eq=False)
class Review(ABC):
    """Figures of the methods are of the test sample, and those of `inputs` of the training one."""

    task: ClassVar[Task]
    compared: ClassVar[str]
    """What the methods' correlations are of."""

    job: str
    dataset: Dataset
    methods: Mapping[str, Trained]
    """By title, best test merit first."""
    inputs: Inputs
    transformed: Sequence[Inputs]
    """The inputs after each of the Factory's Transformations."""
    yields: ByClass[float]
    """The events that are expected before any cut, if the task is signal against background."""
    score_bins: int
    warnings: Sequence[str]
    _importances: dict[tuple[str, int], dict[str, Estimate]] = field(
        default_factory=dict, init=False
    )

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {', '.join(self.methods)} on {self.dataset.name!r}>"

    @classmethod
    def required(cls, review: "Review", what: str) -> Self:
        """Return a review if it is of this kind, which `what` needs."""
        require_task(review.task, cls.task, what, f"the job {review.job!r}")
        return cast(Self, review)

    def method(self, title: str) -> Trained:
        if title not in self.methods:
            raise PytmvaError(
                f"No evaluated method has the title {title!r}.{suggest(title, self.methods)}"
            )
        return self.methods[title]

    @property
    def results(self) -> Mapping[str, AnyEvaluation]:
        return {title: trained.evaluation for title, trained in self.methods.items()}

    def importance(self, title: str, events: int | None = None) -> dict[str, Estimate]:
        """Return how much worse the merit gets when each variable is scrambled, largest first.

        By default it takes about as many scores as testing did, so that slow methods stay usable.
        """
        model, test = self.method(title).model, self.dataset.test
        if events is None:
            scores = int(np.clip(len(test) + len(self.dataset.data.training), *_IMPORTANCE_SCORES))
            events = max(scores // (len(model.variables) + 1), _LEAST_IMPORTANCE_EVENTS)
        if events < 2:
            raise OptionError(f"The importance needs at least 2 events, not {events}.")
        if (title, events) not in self._importances:
            found = importances(model, self.dataset, events)
            self._importances[title, events] = best_first(self.inputs.labels, found)
        return self._importances[title, events]

    @cached_property
    def method_correlations(self) -> Sequence[Matrix]:
        """Of the methods with each other."""
        titles, weights = list(self.methods), self.dataset.test.weights
        return self._for_compared(lambda rows, own: correlations(titles, own, weights[rows]))

    @cached_property
    def input_correlations(self) -> Sequence[Matrix]:
        """Of the variables and, after them, the methods."""
        labels, test = [*self.inputs.labels, *self.methods], self.dataset.test

        def correlate(rows: Array | slice, own: Float64s) -> Matrix:
            columns = np.hstack([test.values[rows], own], dtype=np.float32)
            return correlations(labels, columns, test.weights[rows])

        return self._for_compared(correlate)

    @property
    def compared_names(self) -> Sequence[str]:
        """What each of the matrices that compare the methods is of."""
        return self.inputs.class_names

    @abstractmethod
    def _compared(self) -> Iterable[Compared]: ...

    def _for_compared(self, measure: Callable[[Array | slice, Float64s], T]) -> Sequence[T]:
        return self._named(measure(*each) for each in self._compared())

    def _named(self, items: Iterable[T]) -> Sequence[T]:
        return ByName(self.compared_names, items)

    def _scored(self, title: str, name: SampleName) -> tuple[Sample, Float64s]:
        """Return a sample, and a method's outputs for it."""
        data = self.dataset.data
        every = {
            "training": data.training,
            "validation": data.validation,
            "test": self.dataset.test,
        }
        samples = {key: sample for key, sample in every.items() if len(sample)}
        if name not in samples:
            raise PytmvaError(f"There is no {name!r} sample; there are {', '.join(samples)}.")
        return samples[name], getattr(self.method(title).scores, name)
