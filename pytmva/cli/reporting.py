"""The results and the report of saved models, on a job file's samples."""

import math
from collections.abc import Sequence
from pathlib import Path

from pytmva import log
from pytmva._executors import Executor
from pytmva.cli.job_file import Job, as_arguments
from pytmva.cli.jobs import loader_of, title_of
from pytmva.data.sample import TrainingData
from pytmva.data.variables import Variable
from pytmva.errors import DataError, OptionError, noting_warnings, warn
from pytmva.methods.base import Fit, MethodOptions
from pytmva.model import Model
from pytmva.plots.reports import Results
from pytmva.tmva import summaries
from pytmva.tmva.config import gConfig
from pytmva.tmva.factory_options import FactoryOptions
from pytmva.tmva.option_strings import parse_options
from pytmva.tmva.study import Study
from pytmva.tmva.weight_files import load
from pytmva.training import Trained


def report(job: Job, models: Sequence[Model], path: Path | None, executor: Executor) -> None:
    """With no `models`, take those that training the job has saved."""
    options = parse_options(FactoryOptions, *as_arguments(job.options))
    loader, names = loader_of(job), gConfig().fIONames
    if not (models or loader.splits_alike):
        raise OptionError(
            "SplitSeed=0 splits the events anew in each run, so the test sample would hold "
            "events that the models were trained on."
        )
    study, folder = Study(loader), loader.GetName()
    warned: list[str] = []
    with noting_warnings(warned):
        if models:
            warn(
                "The job file says which events are test events. A model that was trained on any "
                "of them looks better than it is."
            )
        own = (load(names.weight_file(folder, job.name, title_of(each))) for each in job.methods)
        by_title = _by_title(models or list(own))
    study.prepare(options.chains(), options.task, executor)
    dataset = study.trainer.dataset

    methods = {}
    with noting_warnings(study.warned):
        for title, model in by_title.items():
            _require_match(model, dataset.data)
            methods[title] = Trained(
                model, Fit(model.predictor, MethodOptions()), math.nan, dataset
            )
        results = Results.best_first({title: each.evaluation for title, each in methods.items()})
    study.warned[:0] = warned
    made = study.report(job.name, {title: methods[title] for title in results}, options)
    summaries.results(made)
    path = path or names.report_file(folder, f"{job.name}_saved").absolute()
    made.save(path)
    log.info(f"\nWrote the report {path}")


def _by_title(models: Sequence[Model]) -> dict[str, Model]:
    titles = [model.title for model in models]
    if not titles:
        raise OptionError("The job has no methods, so name a model with -w.")
    if repeated := [title for title in titles if titles.count(title) > 1]:
        raise OptionError(f"Two models have the title {repeated[0]!r}. Name them: -w NAME=FILE.")
    return dict(zip(titles, models, strict=True))


def _require_match(model: Model, data: TrainingData) -> None:
    def formulas(variables: Sequence[Variable]) -> list[str]:
        return [variable.expression for variable in variables]

    pairs: dict[str, tuple[list[str], list[str]]] = {
        "task": ([model.task], [data.task]),
        "variables": (formulas(model.variables), formulas(data.variables)),
    }
    if data.task == "Multiclass":
        pairs["classes"] = list(model.classes), list(data.class_names)
    if data.task == "Regression":
        pairs["targets"] = formulas(model.targets), formulas(data.targets)
    if model.needed_spectators:
        pairs["spectators"] = formulas(model.spectators), formulas(data.spectators)
    for what, (its, ours) in pairs.items():
        if its != ours:
            raise DataError(
                f"{model.title} has the {what} {', '.join(its)}, but the job has {', '.join(ours)}."
            )
