"""Carries out a job file, with the calls that a script would make."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from pytmva import log
from pytmva._executors import Executor
from pytmva.cli.job_file import Job, Method, Sample, as_arguments
from pytmva.data.sources import files
from pytmva.errors import OptionError, PytmvaError
from pytmva.tmva.booked_method import method_kind
from pytmva.tmva.dataloader import DataLoader
from pytmva.tmva.factory import Factory


def train(job: Job, executor: Executor) -> None:
    if not job.methods:
        raise OptionError("The job has no methods. Add one, as in methods = [{ type = 'BDT' }].")
    loader = loader_of(job)
    root_file = Path(job.root_file).expanduser() if job.root_file else None
    if root_file:
        _protect_samples(job, root_file)
    with _within("options"):
        text, keywords = as_arguments(job.options)
        factory = Factory(job.name, root_file, text, **keywords)
    for method in job.methods:
        with _within(f"the method {title_of(method)}"):
            _book(factory, loader, method)
    log.info(f"Training {job.name} in {Path.cwd()}")
    factory.TrainAllMethods(executor)
    factory.TestAllMethods()
    factory.EvaluateAllMethods()


def title_of(method: Method) -> str:
    return method.title or method.type


def loader_of(job: Job) -> DataLoader:
    loader = DataLoader(os.path.expanduser(job.output))  # noqa: PTH111  (it may be empty)
    for add, variables in [
        (loader.AddVariable, job.variables),
        (loader.AddTarget, job.targets),
        (loader.AddSpectator, job.spectators),
    ]:
        for each in variables:
            add(each) if isinstance(each, str) else add(**msgspec.structs.asdict(each))
    for number, sample in enumerate(job.samples, 1):
        with _within(f"samples number {number}"):
            if not (sample.class_name or job.targets):
                raise OptionError("The key 'class' is missing. Only a regression needs none.")
            use = "training and testing" if sample.use == "split" else sample.use
            trees = [files.from_name(name, sample.tree) for name in _names(sample)]
            loader.AddTree(trees, sample.class_name or "Regression", sample.scale, sample.cut, use)
    loader.SetWeightExpression(job.weight)
    for name, own in job.classes.items():
        loader.AddCut(own.cut, name)
        if own.weight:
            both = f"({job.weight})*({own.weight})" if job.weight else own.weight
            loader.SetWeightExpression(both, name)
    loader.AddCut(job.cut)
    with _within("split"):
        text, keywords = as_arguments(job.split)
        loader.PrepareTrainingAndTestTree("", text, **keywords)
    return loader


def _names(sample: Sample) -> list[str]:
    return [sample.files] if isinstance(sample.files, str) else sample.files


def _protect_samples(job: Job, root_file: Path) -> None:
    for name in (name for sample in job.samples for name in _names(sample)):
        matches = files.matching_files(files.split_name(name)[0])
        if root_file.resolve() in (Path(match).resolve() for match in matches):
            raise OptionError(f"The root_file {root_file} is also among the samples, as {name!r}.")


def _book(factory: Factory, loader: DataLoader, method: Method) -> None:
    if method.categories and method_kind(method.type) != "Category":
        raise OptionError("Only a method of type 'Category' has categories.")
    text, keywords = as_arguments(method.options)
    booked: Any = factory.BookMethod(loader, method.type, title_of(method), text, **keywords)
    for number, part in enumerate(method.categories, 1):
        text, keywords = as_arguments(part.options)
        title = part.title or f"{part.type}_{number}"
        booked.AddMethod(part.cut, part.variables, part.type, title, text, **keywords)


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except PytmvaError as error:
        raise PytmvaError(f"In {place}: {error}") from error
