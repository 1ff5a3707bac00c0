"""What the Factory prints."""

from collections.abc import Mapping
from textwrap import fill

import numpy as np

from pytmva import log
from pytmva._threads import slices
from pytmva.data.sample import Dataset
from pytmva.evaluation.working_points import working_point
from pytmva.methods.base import Ranking
from pytmva.model import Model
from pytmva.plots import tables
from pytmva.plots.report import Report
from pytmva.predictors.boxes import Boxes
from pytmva.predictors.linear import Linear
from pytmva.tmva.option_strings import format_options
from pytmva.training import Trained

_RANKINGS_PER_TABLE = 5
_HISTORY_ROWS = 10


def event_counts(dataset: Dataset) -> None:
    _print(dataset, tables.event_counts(dataset))


def training(trained: Trained) -> None:
    text = format_options(trained.fit.options).replace(":", ": ")  # which still parses
    log.info(fill(text, 100, break_on_hyphens=False))
    log.info(f"Trained in {trained.seconds:.3f} s")
    _working_points(trained.model)


def _working_points(model: Model) -> None:
    """Print some of the boxes of the method Cuts, each on one line so that it can be pasted."""
    if isinstance(model.predictor, Boxes):
        log.info("Signal and background kept in training, and the cuts:")
        for tenth in range(1, 10):
            point = working_point(model, tenth / 10)
            kept = f"{point.signal_efficiency:7.1%} {point.background_efficiency:7.2%}"
            log.info(f"{kept}  {point.formula or '(no formula after this VarTransform)'}")


def details(trained: Trained) -> None:
    """Print a linear method's coefficients, and some steps of each training curve."""
    model = trained.model
    if isinstance(model.predictor, Linear):
        labels = [*(variable.label for variable in model.variables), "(offset)"]
        numbers = [*model.predictor.coefficients[0], model.predictor.offsets[0]]
        log.table(
            f"Coefficients of {model.title}{', after VarTransform' if model.transforms else ''}",
            ["Variable", "Coefficient"],
            [[label, f"{number:+.4g}"] for label, number in zip(labels, numbers, strict=True)],
        )
    if history := trained.fit.history:
        steps = np.column_stack(list(history.values()))
        shown = np.linspace(0, len(steps) - 1, min(len(steps), _HISTORY_ROWS), dtype=int)
        rows = [[f"{number:.6g}" for number in step] for step in steps[shown]]
        log.table(f"Training of {model.title}", list(history), rows)


def rankings(dataset: Dataset, separation: Ranking, by_title: Mapping[str, Ranking]) -> None:
    """Print the variables in the order of their separation, with each method's view beside it."""
    variables = dataset.data.variables
    columns = [("Variable alone", separation), *by_title.items()]
    order = (-separation.scores).argsort(kind="stable")
    for part in slices(len(columns), _RANKINGS_PER_TABLE):
        shown = columns[part]
        cells = [_ranked(ranking) for _, ranking in shown]
        log.table(
            _heading("Ranking of the variables", dataset),
            ["Variable", *(f"{title}\n{ranking.measure}" for title, ranking in shown)],
            [[variables[index].label, *(column[index] for column in cells)] for index in order],
        )


def results(report: Report) -> None:
    """Print the figures, and end with those that most people look for."""
    dataset, titles = report.dataset, list(report.methods)
    _print(dataset, tables.strongest_correlations(report.inputs))
    for hint in tables.width_hints(report.inputs):
        log.info(hint)
    for part in slices(len(titles), _RANKINGS_PER_TABLE):
        _print(dataset, tables.importance(report, titles[part]))
    _print(dataset, tables.sculpting(report.sculpted))
    _print(dataset, tables.best_cuts(report))
    _print(dataset, tables.shapes(report.results))
    _print(dataset, tables.performance(report.results))


def correlations(report: Report) -> None:
    """Print a column for each method."""
    count = len(report.methods)
    for what, pair in ("Correlations", report.input_correlations), ("Overlaps", report.overlaps):
        for name, matrix in pair._asdict().items():
            columns = range(len(matrix.labels))[-count:]
            for part in slices(count, _RANKINGS_PER_TABLE):
                title = f"{what} of the methods, for {name}"
                _print(report.dataset, tables.matrix(title, matrix, columns[part]))


def _print(dataset: Dataset, table: tables.Table) -> None:
    if table.rows:  # in ASCII, which any log file can hold
        rows = ([name, *(cell.replace("±", "+-") for cell in cells)] for name, *cells in table.rows)
        log.table(_heading(table.title, dataset), table.header, rows)
    if table.note:
        log.info(fill(table.note, 100))


def _heading(text: str, dataset: Dataset) -> str:
    return f"{text}: {dataset.name}" if dataset.name else text


def _ranked(ranking: Ranking) -> list[str]:
    width = len(str(len(ranking.scores))) + 2
    return [
        f"{score:.4f} " + f"({np.count_nonzero(ranking.scores > score) + 1})".rjust(width)
        for score in ranking.scores
    ]
