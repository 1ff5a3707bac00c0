"""What the Factory keeps for each loader, and the errors that it holds back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from pytmva import log
from pytmva._executors import Executor, Outcome, run_each
from pytmva.data.sample import Dataset, Task, TrainingData
from pytmva.errors import PytmvaError, noting_warnings, warn
from pytmva.evaluation.by_class import ByClass
from pytmva.evaluation.inputs import Inputs
from pytmva.evaluation.tasks import inputs_of
from pytmva.plots import selection
from pytmva.plots.page import Section
from pytmva.plots.report import Report
from pytmva.plots.reports import REPORTS
from pytmva.selection.workers import Detached, train_detached
from pytmva.tmva import summaries
from pytmva.tmva.booked_method import BookedMethod
from pytmva.tmva.config import gConfig
from pytmva.tmva.dataloader import DataLoader
from pytmva.tmva.factory_options import FactoryOptions
from pytmva.tmva.output_file import Contents, contents_of
from pytmva.training import Trained, Trainer

T = TypeVar("T")
Finish = Callable[[BookedMethod, Callable[[], Trained]], None]
"""It takes a method, and the function that gives its result or raises its error."""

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

    def prepare(self, chains: Sequence[str], task: Task | None, executor: Executor) -> None:
        """Read and check the events. If they have changed, every method must be trained anew."""
        earlier = len(self.warned)
        with noting_warnings(self.warned):
            dataset = self.loader.dataset(executor)
            if self._read is not dataset:
                del self.warned[:earlier]
                summaries.event_counts(dataset)
                trainer = Trainer(self._arranged(dataset), task)
                self.inputs = self.inputs_of(trainer.dataset.data, chains)
                self._trainer, self._read = trainer, dataset
                for method in self.methods.values():
                    method.result = None
                    if method.tuning:
                        method.forget_tuning()
                        warn(
                            f"{method.title} was tuned on other events, some of which may now be "
                            "test events, so it is back to its booked options. Tune it again."
                        )

    @staticmethod
    def inputs_of(data: TrainingData, chains: Sequence[str]) -> list[Inputs]:
        bins = gConfig().fVariablePlotting.fNbins1D
        return [inputs_of(data, chain, bins) for chain in ("I", *chains)]

    def train(self, executor: Executor, finish: Finish) -> None:
        """Call `finish` for each untrained method, in the order in which they are done."""
        methods, trainer = self.untrained, self.trainer
        if executor is None:
            for method in methods:
                options = method.booked_options
                finish(method, partial(trainer.train, method.kind, method.title, options))
            return

        def done(index: int, outcome: Outcome[Detached]) -> None:
            method, dataset = methods[index], trainer.dataset
            finish(method, lambda: Trained(*outcome.result(), dataset, booking=method.booking))

        run_each(train_detached, trainer, [method.booking for method in methods], executor, done)

    def reviewed(self, method: BookedMethod) -> Trained:
        """Return a method as the report is to see it."""
        return method.trained

    def contents(self, report: Report, path: Path | None) -> Contents:
        """Return this loader's part of the output file. `path` is that of the report."""
        return contents_of(report, path)

    def sections(self, methods: dict[str, Trained]) -> list[Section]:
        """Return the report's further sections. The log shows their `tables` too."""
        tunings = [method.tuning for method in self.trained if method.tuning]
        return [*selection.comparison(methods), *selection.tunings(tunings)]

    def report(
        self,
        job: str,
        methods: dict[str, Trained],
        options: FactoryOptions,
        sections: Sequence[Section] = (),
    ) -> Report:
        """`methods` come best first."""
        dataset = next(iter(methods.values())).dataset
        failed = [title for title in self.methods if title not in methods]
        return REPORTS[dataset.data.task](
            job,
            dataset,
            methods,
            self.inputs[0],
            self.inputs[1:],
            ByClass(options.signal_yield, options.background_yield),
            gConfig().fVariablePlotting.fNbinsMVAoutput,
            [
                *dict.fromkeys(self.warned),
                *(f"{title} failed or was not trained, and is left out." for title in failed),
            ],
            sections=sections,
        )

    def print_rankings(self) -> None:
        own = {m.title: m.trained.fit.ranking for m in self.trained if m.trained.fit.ranking}
        summaries.rankings(self.trainer.dataset, self.trainer.ranking, own)

    def gather(self, get: Callable[[BookedMethod], T], failures: Failures) -> dict[str, T]:
        """Return what `get` gives for each trained method, by title, where it succeeds."""
        results = {}
        for method in self.trained:
            with failures.kept(method), noting_warnings(self.warned):
                results[method.title] = get(method)
        return results

    def _arranged(self, dataset: Dataset) -> Dataset:
        return dataset
