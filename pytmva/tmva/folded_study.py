"""The Factory behind a CrossValidation: it trains each method once for every fold."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import cast

from pytmva import log
from pytmva._executors import Executor, Outcome, run_each
from pytmva._memory import bytes_in, require_memory
from pytmva.data.sample import Dataset
from pytmva.errors import holding_warnings, warn
from pytmva.plots import selection
from pytmva.plots.page import Section
from pytmva.plots.report import Report
from pytmva.selection.cross_validating import CrossValidated, FoldFit, Prescored, fit_fold
from pytmva.selection.folds import Folds
from pytmva.tmva.booked_method import BookedMethod
from pytmva.tmva.factory_options import CrossValidationOptions
from pytmva.tmva.output_file import Contents
from pytmva.tmva.study import Finish, Study
from pytmva.training import Trained


@dataclass
class FoldedStudy(Study):
    """As in TMVA, the loader's training sample is folded, and becomes the test sample too."""

    options: CrossValidationOptions = field(default_factory=CrossValidationOptions)

    def train(self, executor: Executor, finish: Finish) -> None:
        methods, folds = self.untrained, self.options.folds(self.trainer.dataset.data)
        tasks = list(product((method.booking for method in methods), range(folds.count)))
        outcomes: list[dict[int, Outcome[FoldFit]]] = [{} for _ in methods]

        def require_room(each: int) -> None:
            require_memory(folds.count * each, f"{folds.count} folds", "Lower NumFolds.")

        require_room(8 * len(folds.data.training) * folds.data.n_outputs * len(methods))  # scores
        with log.progress("Training folds", len(tasks)) as advance:

            def done(index: int, outcome: Outcome[FoldFit]) -> None:
                place, fold = divmod(index, folds.count)
                outcomes[place][fold] = outcome
                advance(1)
                if outcome.value:
                    require_room(bytes_in(outcome.value.model))
                if len(outcomes[place]) == folds.count:
                    finish(methods[place], partial(self._joined, folds, outcomes[place]))

            run_each(fit_fold, folds, tasks, executor, done)

    def reviewed(self, method: BookedMethod) -> Trained:
        return cross_validated(method).routed

    def contents(self, report: Report, path: Path | None) -> Contents:
        """As in TMVA, the TrainTree too has the scores of the models that never saw its events."""
        unseen = {
            title: Prescored(m.model, m.fit, m.seconds, m.dataset, m.scores._replace(training=own))
            for title, m in report.methods.items()
            for own in [m.scores.test]
        }
        with holding_warnings():  # their evaluations would raise the same doubts again
            return super().contents(replace(report, methods=unseen), path)

    def sections(self, methods: dict[str, Trained]) -> list[Section]:
        results = {title: cross_validated(self.methods[title]) for title in methods}
        return [selection.folds(results), *super().sections(methods)]

    def _arranged(self, dataset: Dataset) -> Dataset:
        return replace(dataset, test=dataset.data.training)

    def _joined(self, folds: Folds, outcomes: dict[int, Outcome[FoldFit]]) -> CrossValidated:
        try:
            with holding_warnings() as messages:
                fits = [outcomes[fold].result() for fold in range(folds.count)]
        finally:
            for message in dict.fromkeys(messages):  # most come from every fold
                warn(message)
        split = self.options.split if self.options.ensembling == "None" else ""
        assert self._read is not None
        result = CrossValidated.of(self._read, folds, fits, split or None)
        if not split:
            log.info(
                "The model averages the folds, so it suits new events only. To score these events "
                "later, choose each one's fold with a SplitExpr and no OutputEnsembling."
            )
        return result


def cross_validated(method: BookedMethod) -> CrossValidated:
    return cast(CrossValidated, method.trained)
