"""What the Factory keeps for each loader, and the errors that it holds back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from pytmva import log
from pytmva.data.sample import Dataset, Task
from pytmva.errors import PytmvaError, noting_warnings
from pytmva.evaluation.inputs import Inputs
from pytmva.evaluation.tasks import inputs_of
from pytmva.tmva import summaries
from pytmva.tmva.booked_method import BookedMethod
from pytmva.tmva.config import gConfig
from pytmva.tmva.dataloader import DataLoader
from pytmva.training import Trainer

T = TypeVar("T")

NOTHING_TRAINED = "Nothing has been trained; TrainAllMethods does that."


class Failures:
    """Errors that wait until the other methods have had their turn."""

    def __init__(self) -> None:
        self._errors: list[tuple[str, Exception]] = []

    @contextmanager
    def kept(self, method: BookedMethod) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            log.info(f"{method.title} failed: {error}")
            self._errors.append((method.title, error))

    def raise_any(self, step: str) -> None:
        if self._errors:
            lines = (f"{step} failed for {title}: {error}" for title, error in self._errors)
            raise PytmvaError("\n".join(lines)) from self._errors[0][1]


@dataclass
class Study:
    """A loader, and the methods that are booked on it."""

    loader: DataLoader
    methods: dict[str, BookedMethod] = field(default_factory=dict)
    inputs: list[Inputs] = field(default_factory=list)
    """The variables as they are, and then after each of the Factory's Transformations."""
    warned: list[str] = field(default_factory=list)
    _trainer: Trainer | None = None
    _read: Dataset | None = None

    @property
    def trainer(self) -> Trainer:
        if self._trainer is None:
            raise PytmvaError(NOTHING_TRAINED)
        return self._trainer

    @property
    def trained(self) -> list[BookedMethod]:
        return [method for method in self.methods.values() if method.result]

    @property
    def untrained(self) -> list[BookedMethod]:
        return [method for method in self.methods.values() if not method.result]

    def prepare(self, chains: Sequence[str], task: Task | None) -> None:
        """Read and check the events. If they have changed, every method must be trained anew."""
        earlier = len(self.warned)
        with noting_warnings(self.warned):
            dataset = self.loader.dataset()
            if self._read is not dataset:
                del self.warned[:earlier]
                summaries.event_counts(dataset)
                trainer, bins = Trainer(dataset, task), gConfig().fVariablePlotting.fNbins1D
                self.inputs = [
                    inputs_of(trainer.dataset.data, chain, bins) for chain in ("I", *chains)
                ]
                self._trainer, self._read = trainer, dataset
                for method in self.methods.values():
                    method.result = None

    def gather(self, get: Callable[[BookedMethod], T], failures: Failures) -> dict[str, T]:
        """Return what `get` gives for each trained method, by title, where it succeeds."""
        results = {}
        for method in self.trained:
            with failures.kept(method), noting_warnings(self.warned):
                results[method.title] = get(method)
        return results
