"""TMVA's CrossValidation."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytmva._executors import Executor
from pytmva._threads import thread_count
from pytmva.composite import require_foldable
from pytmva.errors import OptionError, PytmvaError, holding_warnings
from pytmva.plots.report import Report
from pytmva.plots.reports import Results
from pytmva.selection.comparing import Comparison
from pytmva.tmva.booked_method import BookedMethod, method_kind
from pytmva.tmva.dataloader import DataLoader
from pytmva.tmva.factory import Factory, is_option_string
from pytmva.tmva.factory_options import CrossValidationOptions
from pytmva.tmva.fold_results import CrossValidationResult
from pytmva.tmva.folded_study import FoldedStudy, cross_validated
from pytmva.tmva.option_strings import parse_options
from pytmva.tmva.output_file import contents_of, writer_for


class _FoldFactory(Factory):
    """It has one loader, whose study holds the options that the folds go by."""

    _OPTIONS = CrossValidationOptions

    def fold(self, loader: DataLoader) -> FoldedStudy:
        assert isinstance(self._options, CrossValidationOptions)
        self._studies[loader.GetName()] = study = FoldedStudy(loader, options=self._options)
        return study

    def OptimizeAllMethods(self, *arguments: Any, **keywords: Any) -> dict[str, Any]:
        raise PytmvaError(
            "Options that are tuned on the folds would flatter their results. Use pytmva.tune."
        )

    OptimizeAllMethodsForClassification = OptimizeAllMethodsForRegression = OptimizeAllMethods

    def write_folds(self, study: FoldedStudy, folder: Path) -> None:
        report, chains = self.report(study.loader), self._options.chains()
        with self._styled(), holding_warnings():  # they have been given for all folds together
            for title in report.methods:
                for number in range(study.options.count):
                    name = f"{title}_fold{number + 1}"
                    fold = cross_validated(study.methods[title]).fold(number)
                    inputs, *transformed = study.inputs_of(fold.dataset.data, chains)
                    own = replace(report, dataset=fold.dataset, methods={name: fold})
                    own = replace(own, inputs=inputs, transformed=transformed)
                    writer_for(folder / f"{name}.root")(contents_of(own, None))


class CrossValidation:
    """`CrossValidation(job, loader, output, options)`, or with no `output` for no output file.

    It folds the loader's training sample, and takes the options of a Factory besides its own.
    """

    def __init__(
        self,
        job: str,
        loader: DataLoader,
        output: Any = None,
        options: str | None = None,
        **keywords: Any,
    ) -> None:
        if not isinstance(loader, DataLoader):
            raise PytmvaError(f"CrossValidation needs pytmva's DataLoader, not {type(loader)}.")
        if options is None and is_option_string(output):
            output, options = None, output
        self._factory = _FoldFactory(job, output, options or "", **keywords)
        self._study = self._factory.fold(loader)
        self._fold_folder = _folder_of(output) if self._study.options.fold_files else None

    def BookMethod(
        self, kind: object, title: str, options: str = "", **keywords: Any
    ) -> CrossValidationResult:
        """Return the method's result, which `Evaluate` fills."""
        loader = self._study.loader
        require_foldable(method_kind(kind))
        return CrossValidationResult(
            self._factory.BookMethod(loader, kind, title, options, **keywords)
        )

    def Evaluate(self, executor: Executor = None) -> None:
        """Train the folds, print the results, and write weight files, output file and report.

        With a `concurrent.futures.Executor` or a Dask client, the folds train side by side.
        """
        factory, workers = self._factory, self._study.options.workers or thread_count()
        with ExitStack() as stack:
            if executor is None and workers > 1:
                executor = stack.enter_context(ThreadPoolExecutor(workers))
            try:
                factory.TrainAllMethods(executor)
            except PytmvaError:
                if self._study.trained:  # one method's failure does not cost the others' results
                    self._publish()
                raise
        self._publish()

    def GetResults(self) -> list[CrossValidationResult]:
        """Return them in the order of booking."""
        if not self._study.trained:
            raise PytmvaError("There are no results yet; Evaluate makes them.")
        return [CrossValidationResult(method) for method in self._study.methods.values()]

    def GetMethods(self) -> list["_OptionMap"]:
        return [_OptionMap.of(method) for method in self._study.methods.values()]

    def GetFactory(self) -> Factory:
        """Return the Factory of the pooled results."""
        return self._factory

    def GetDataLoader(self) -> DataLoader:
        return self._study.loader

    def GetNumFolds(self) -> int:
        return self._study.options.count

    def GetSplitExpr(self) -> str:
        return self._study.options.split

    def SetNumFolds(self, count: int) -> None:
        self._refold(n_folds=parse_options(CrossValidationOptions, "", {"NumFolds": count}).n_folds)

    def SetSplitExpr(self, split: str) -> None:
        """Unlike an option string, it takes a formula with colons."""
        self._refold(split=str(split).strip(), split_type=None)

    def results(self) -> Results:
        """Return the figures of each method's pooled scores by title, best first."""
        return self._factory.results(self._study.loader)

    def comparison(self) -> Comparison:
        return self._factory.comparison(self._study.loader)

    def report(self) -> Report:
        return self._factory.report(self._study.loader)

    def _publish(self) -> None:
        self._factory.EvaluateAllMethods()
        if self._fold_folder:
            self._factory.write_folds(self._study, self._fold_folder)

    def _refold(self, **changes: Any) -> None:
        self._study.options = replace(self._study.options, **changes)
        for method in self._study.trained:
            method.result = None


class _OptionMap(dict[str, str]):
    @classmethod
    def of(cls, method: BookedMethod) -> "_OptionMap":
        options = ":".join(f"{name}={value}" for name, value in method.given.items())
        return cls(MethodName=method.kind, MethodTitle=method.title, MethodOptions=options)

    def GetValue(self, key: str) -> str:
        return self[key]


def _folder_of(output: Any) -> Path:
    path = output.GetName() if hasattr(output, "GetName") else getattr(output, "file_path", output)
    if not isinstance(path, str | os.PathLike):
        raise OptionError("FoldFileOutput needs an output file on disk, to write beside it.")
    return Path(path).expanduser().absolute().parent
