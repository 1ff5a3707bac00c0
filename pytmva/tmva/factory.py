"""The Factory: it books methods, and then trains, tests and evaluates them."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, ClassVar

from pytmva import log
from pytmva._executors import Executor
from pytmva.errors import OptionError, PytmvaError, noting_warnings, suggest, warn
from pytmva.methods.registry import METHODS
from pytmva.selection.figures import HEADLINE
from pytmva.tmva import summaries
from pytmva.tmva.booked_method import BookedMethod, method_kind
from pytmva.tmva.config import gConfig
from pytmva.tmva.dataloader import DataLoader
from pytmva.tmva.factory_options import FactoryOptions
from pytmva.tmva.factory_results import FactoryResults
from pytmva.tmva.names import checked_file_part
from pytmva.tmva.option_help import help_text
from pytmva.tmva.option_strings import given_items, parse_options
from pytmva.tmva.output_file import Contents, writer_for
from pytmva.tmva.study import NOTHING_TRAINED, Failures, Study
from pytmva.training import Trained


class Factory(FactoryResults):
    """`Factory(job, output, options)`, or `Factory(job, options)` for no output file.

    `output` is a path, a writable uproot file or an open TFile. Options can be keywords too.
    Where a call takes a loader, the results also take its name. The older form with no loader
    works as well: give the Factory itself the loader's calls, and leave the loader out.
    """

    _OPTIONS: ClassVar[type[FactoryOptions]] = FactoryOptions

    def __init__(
        self, job: str, output: Any = None, options: str | None = None, **keywords: Any
    ) -> None:
        if options is None and is_option_string(output):
            output, options = None, output
        job = checked_file_part(job, "job name")
        super().__init__(job, parse_options(self._OPTIONS, options or "", keywords))
        self._write = None if output is None else writer_for(output)
        self._own_loader = DataLoader("")
        self._own_loader_call: str | None = None

    def __getattr__(self, name: str) -> Any:
        if name[:1].isupper() and hasattr(DataLoader, name):
            return partial(self._forward, name)
        known = (call for call in (*dir(Factory), *dir(DataLoader)) if not call.startswith("_"))
        raise AttributeError(f"pytmva's Factory has no {name!r}.{suggest(name, known)}")

    def BookMethod(self, *arguments: Any, **keywords: Any) -> BookedMethod:
        """`BookMethod(loader, kind, title, options="")`; `kind` is a name or a `Types` constant."""
        if not (arguments and hasattr(arguments[0], "AddVariable")):
            arguments = (self._own_loader, *arguments)
        return self._book(*arguments, **keywords)

    def OptimizeAllMethods(
        self,
        fomType: str = HEADLINE,
        fitType: str = "FitGA",
        *,
        resume: bool = False,
        executor: Executor = None,
        **search: Any,
    ) -> dict[str, Any]:
        """Tune the options that were not given; `TrainAllMethods` then uses the best.

        `search` takes `trials`, `folds`, `seed` and `at_once`, as `pytmva.tune` does. With
        `resume`, trials are kept in a file beside each weight file. As in TMVA, the result holds
        the values found for the last method. Each method has its own as `tuning`.
        """
        from pytmva.tmva import tuning  # Optuna is slow to import

        failures, found = Failures(), dict[str, Any]()
        with self._styled():
            plan = tuning.search_for(str(fomType), str(fitType), search)
            self._prepare(executor)
            for study in self._studies.values():
                for method in study.methods.values():
                    file = method.weight_file.with_name(f"{self._job}_{method.title}.tuning.json")
                    with failures.kept(method), noting_warnings(study.warned):
                        dataset = study.trainer.dataset
                        tuning.optimise(method, dataset, plan, file if resume else None, executor)
                    found = method.tuning.best.options if method.tuning else found
        failures.raise_any("Tuning")
        return dict(found)

    OptimizeAllMethodsForClassification = OptimizeAllMethodsForRegression = OptimizeAllMethods

    def TrainAllMethods(self, executor: Executor = None) -> None:
        """Train what is not yet trained, and write its weight files.

        With a `concurrent.futures.Executor` or a Dask client, the methods train side by side.
        """
        failures = Failures()
        with self._styled():
            self._prepare(executor)
            for study in self._studies.values():
                with noting_warnings(study.warned):
                    study.train(executor, partial(self._finish, failures))
                if not self._options.silent:  # which spares working out the separations
                    study.print_rankings()
        failures.raise_any("Training")

    def TestAllMethods(self) -> None:
        """Score every sample with every trained method."""
        failures = Failures()
        with self._styled():
            for study in self._trained_studies():
                study.gather(lambda method: method.scores, failures)
        failures.raise_any("Testing")

    def EvaluateAllMethods(self) -> None:
        """Print the results, and write the output file and each loader's report."""
        failures, contents = Failures(), Contents()
        with self._styled():
            reports = {}
            for study in self._trained_studies():
                if results := study.gather(lambda method: method.evaluation, failures):
                    path = gConfig().fIONames.report_file(study.loader.GetName(), self._job)
                    reports[path] = report = self._report(study, results)
                    summaries.evaluation(report, self._options)
                    if self._write:
                        contents |= study.contents(report, path if self._options.report else None)
            if contents and self._write:
                self._write(contents)
            for path, report in reports.items() if self._options.report else ():
                verb = "Overwrote" if path.exists() else "Wrote"
                report.save(path)
                log.info(f"{verb} the report {path}")
        failures.raise_any("Evaluation")

    def _forward(self, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        if not name.startswith("Get"):
            self._own_loader_call = name
        return getattr(self._own_loader, name)(*arguments, **keywords)

    def _book(
        self, loader: DataLoader, /, kind: object, title: str, options: str = "", **keywords: Any
    ) -> BookedMethod:
        if not isinstance(loader, DataLoader):
            raise PytmvaError(f"BookMethod needs pytmva's DataLoader, not {type(loader)}.")
        kind, title = method_kind(kind), checked_file_part(title, "title")
        study = self._studies.get(loader.GetName(), Study(loader))
        if study.loader is not loader:
            raise PytmvaError(f"Two loaders have the name {loader.GetName()!r}; give each its own.")
        if not title:
            raise OptionError(f"The {kind} method needs a title.")
        for taken in study.methods:  # file names ignore case on macOS and Windows
            if taken.casefold() == title.casefold():
                raise OptionError(f"The title {title!r} is already booked, as {taken!r}.")

        cls, tmva_defaults = METHODS[kind].options, self._options.defaults == "TMVA"
        with self._styled():
            parsed = parse_options(cls, options, keywords, tmva_defaults)
            if parsed.print_help:
                log.info(f"\nOptions of {kind}\n{help_text(cls)}")
        path = gConfig().fIONames.weight_file(loader.GetName(), self._job, title)
        given = dict(given_items(cls, options, keywords.items()))
        study.methods[title] = BookedMethod(kind, title, parsed, path, tmva_defaults, given)
        self._studies[loader.GetName()] = study
        return study.methods[title]

    def _prepare(self, executor: Executor) -> None:
        """Read every loader's events, so that bad input shows before any time is spent."""
        if not self._studies:
            raise PytmvaError("No method is booked; BookMethod does that.")
        loaders = [study.loader for study in self._studies.values()]
        if self._own_loader_call and self._own_loader not in loaders:
            raise PytmvaError(
                f"{self._own_loader_call} was called on the Factory, where it does not reach the "
                "methods that are booked on a DataLoader. Call it on the loader."
            )
        for study in self._studies.values():
            study.prepare(self._options.chains(), self._options.task, executor)

    def _finish(
        self, failures: Failures, method: BookedMethod, result: Callable[[], Trained]
    ) -> None:
        options = method.booked_options
        silent = options.verbosity in ("Warning", "Error", "Fatal")
        with failures.kept(method), self._styled(silent):
            kind = "" if method.title == method.kind else f" ({method.kind})"
            log.info(f"\nTraining {method.title}{kind}")
            method.result = result()
            summaries.training(method.result)
            if self._options.save_models:
                method.save()
            if any(
                o.verbose or o.verbosity in ("Debug", "Verbose") for o in (options, self._options)
            ):
                summaries.details(method.result)

    def _styled(self, silent: bool = False) -> AbstractContextManager[None]:
        most, options = gConfig().style, self._options
        return log.styled(
            log.Style(
                silent=silent or most.silent or options.silent,
                colour=most.colour and options.colour,
                progress_bars=most.progress_bars and options.progress_bars,
            )
        )

    def _trained_studies(self) -> list[Study]:
        studies = [study for study in self._studies.values() if study.trained]
        if not studies:
            raise PytmvaError(NOTHING_TRAINED)
        for study in self._studies.values():
            if missing := [method.title for method in study.untrained]:
                warn(f"Not trained, and so left out: {', '.join(missing)}.")
        return studies


def is_option_string(second_argument: Any) -> bool:
    is_text = isinstance(second_argument, str) or type(second_argument).__name__ == "TString"
    return is_text and not str(second_argument).lower().endswith(".root")
