"""Tuning, with options written as in a booking."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, get_args

from pytmva import log
from pytmva._executors import Executor
from pytmva.data.sample import Dataset, Task
from pytmva.errors import OptionError, PytmvaError, holding_warnings, warn
from pytmva.methods.base import Booking, MethodOptions
from pytmva.methods.registry import METHODS
from pytmva.plots.tables import Table
from pytmva.selection.figures import HEADLINE
from pytmva.selection.spaces import Space, ranges_of
from pytmva.selection.trials import Tuning
from pytmva.selection.tuning import Search, search_space
from pytmva.selection.usual_spaces import usual_space
from pytmva.tmva import summaries
from pytmva.tmva.booked_method import BookedMethod, method_kind
from pytmva.tmva.config import gConfig
from pytmva.tmva.dataloader import DataLoader
from pytmva.tmva.option_strings import given_items, parse_items, parse_options
from pytmva.training import Trainer

_FIT_TYPES = "FitGA", "Minuit", "Scan"


def tune(
    loader: DataLoader,
    kind: object,
    space: Mapping[str, Any] | None = None,
    options: str = "",
    *,
    trials: int = Search.trials,
    folds: int | None = None,
    figure: str = HEADLINE,
    seed: int = Search.seed,
    at_once: int = Search.at_once,
    task: Task | None = None,
    file: str | PathLike[str] | None = None,
    executor: Executor = None,
    **keywords: Any,
) -> Tuning:
    """Find the best options of a method, without looking at the test sample.

    `space` gives each option `(low, high)`, `(low, high, "log")`, a `range` or a list of choices;
    by default it is that of `OptimizeAllMethods`. `options` and `keywords` stay fixed. Trials are
    judged on the validation sample or, with `folds` or without that sample, on folds of the
    training sample. `file` keeps the finished trials, and the same call resumes from it.
    """
    if not isinstance(loader, DataLoader):
        raise PytmvaError(f"tune needs pytmva's DataLoader, not {type(loader)}.")
    if not (space is None or (isinstance(space, Mapping) and space)):
        raise OptionError(f"The space is a dict with the values of each option, not {space!r}.")
    if task not in (None, *get_args(Task)):
        raise OptionError(f"The task is one of {', '.join(get_args(Task))}, not {task!r}.")
    kind = method_kind(kind)
    search = Search(trials=trials, folds=folds, figure=figure, seed=seed, at_once=at_once)
    given = dict(given_items(METHODS[kind].options, options, keywords.items()))
    read = partial(_read, kind, False)
    with log.styled(gConfig().style):
        parsed = parse_options(METHODS[kind].options, options, keywords)
        booking = Booking(kind, METHODS[kind], kind, parsed)
        ranges, dataset = ranges_of(space or {}, given, read), loader.dataset()
        data = Trainer(replace(dataset, test=dataset.test[:0]), task).dataset.data
        if ranges:
            chosen = Space(ranges, given, read, data.task)
            if idle := ", ".join(chosen.idle()):
                warn(f"With the other options as they are, these have no effect: {idle}.")
        else:
            chosen = usual_space(booking, given, read, data)
        if not chosen.ranges:
            raise OptionError(f"{kind} has nothing to tune with these options. Give a space.")
        path = None if file is None else Path(file).expanduser()
        tuning = search_space(data, booking, chosen, search, path, executor)
        summaries.print_table(dataset, Table(*tuning.listing()))
    return tuning


def search_for(figure: str, fit_type: str, settings: Mapping[str, Any]) -> Search:
    """Read the arguments of `OptimizeAllMethods`."""
    if fit_type not in _FIT_TYPES:
        raise OptionError(f"The fitType is one of {', '.join(_FIT_TYPES)}, not {fit_type!r}.")
    if fit_type != _FIT_TYPES[0]:
        log.info(f"fitType={fit_type} has no effect: one search serves all of TMVA's choices.")
    return Search(figure=figure, **settings)


def optimise(
    method: BookedMethod, dataset: Dataset, search: Search, file: Path | None, executor: Executor
) -> None:
    """Give a booked method the best options of its usual space, to be trained with."""
    read = partial(_read, method.kind, method.tmva_defaults)
    booking = method.booking._replace(options=read(method.given))
    space = usual_space(booking, method.given, read, dataset.data)
    if not space.ranges:
        log.info(f"\n{method.title} has nothing to tune, besides any options that it was given.")
        return
    log.info(f"\nTuning {', '.join(space.ranges)} of {method.title}")
    method.tuning = search_space(dataset.data, booking, space, search, file, executor)
    method.booked_options, method.result = read(method.tuning.options), None
    summaries.print_table(dataset, Table(*method.tuning.listing()))


def _read(kind: str, tmva_defaults: bool, items: Mapping[str, Any]) -> MethodOptions:
    """The booking has said what there is to say of the fixed options."""
    with log.styled(log.Style(silent=True)), holding_warnings():
        return parse_items(METHODS[kind].options, items.items(), tmva_defaults)
