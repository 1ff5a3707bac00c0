"""What the Factory prints."""

from collections.abc import Mapping
from textwrap import fill

import numpy as np

from pytmva import log
from pytmva._threads import slices
from pytmva.data.sample import Dataset
from pytmva.evaluation.working_points import working_point
from pytmva.methods.base import Ranking
from pytmva.methods.category import CategoryOptions
from pytmva.model import Model
from pytmva.options import Options
from pytmva.plots import tables
from pytmva.plots.report import Report
from pytmva.predictors.boxes import Boxes
from pytmva.predictors.linear import Linear
from pytmva.tmva.factory_options import FactoryOptions
from pytmva.tmva.option_strings import format_options
from pytmva.training import Trained

_HISTORY_ROWS = 10


def event_counts(dataset: Dataset) -> None:
    print_table(dataset, tables.event_counts(dataset))


def training(trained: Trained) -> None:
    if log.style().silent:  # which spares working out the text
        return
    options = trained.fit.options
    _options(options)
    for region in options.regions if isinstance(options, CategoryOptions) else ():
        log.info(f"Options of {region.booking.title} ({region.booking.kind}):")
        _options(region.booking.options)
    log.info(f"Trained in {trained.seconds:.3f} s")
    _working_points(trained.model)
    for table in tables.of_fit(trained.fit):
        print_table(trained.dataset, table)


def _options(options: Options) -> None:
    text = format_options(options).replace(":", ": ")  # which still parses
    log.info(fill(text, 100, break_long_words=False, break_on_hyphens=False))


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
        numbers = np.vstack([model.predictor.coefficients.T, model.predictor.offsets])
        names = [target.label for target in model.targets] or model.classes
        log.table(
            f"Coefficients of {model.title}{', after VarTransform' if model.transforms else ''}",
            ["Variable", *(names if numbers.shape[1] > 1 else ["Coefficient"])],
            [
                [label, *(f"{x:+.4g}" for x in row)]
                for label, row in zip(labels, numbers, strict=True)
            ],
        )
    if history := trained.fit.history:
        steps = np.column_stack(list(history.values()))
        shown = np.linspace(0, len(steps) - 1, min(len(steps), _HISTORY_ROWS), dtype=int)
        rows = [[f"{number:.6g}" for number in step] for step in steps[shown]]
        log.table(f"Training of {model.title}", list(history), rows)


def rankings(dataset: Dataset, alone: Ranking, by_title: Mapping[str, Ranking]) -> None:
    """Print the variables by what they say alone, with each method's view beside it."""
    variables = dataset.data.variables
    columns = [("Variable alone", alone), *by_title.items()]
    order = (-alone.scores).argsort(kind="stable")
    for part in slices(len(columns), tables.COLUMNS_PER_TABLE):
        shown = columns[part]
        cells = [_ranked(ranking) for _, ranking in shown]
        log.table(
            tables.heading("Ranking of the variables", dataset),
            ["Variable", *(f"{title}\n{ranking.measure}" for title, ranking in shown)],
            [[variables[index].label, *(column[index] for column in cells)] for index in order],
        )


def evaluation(report: Report, options: FactoryOptions) -> None:
    """Print what the Factory's options ask for."""
    if options.silent:  # which spares working out the tables
        return
    if options.correlations:
        for table in report.printed_correlations():
            print_table(report.dataset, table)
    if options.print_results:
        results(report)
        for section in report.sections:
            for table in section.tables:
                print_table(report.dataset, table)


def results(report: Report) -> None:
    for each in report.printed():
        if isinstance(each, str):
            log.info(each)
        else:
            print_table(report.dataset, each)


def print_table(dataset: Dataset, table: tables.Table) -> None:
    if table.rows:  # in ASCII, which any log file can hold
        rows = ([name, *(cell.replace("±", "+-") for cell in cells)] for name, *cells in table.rows)
        log.table(tables.heading(table.title, dataset), table.header, rows)
    if table.note:
        log.info(fill(table.note, 100))


def _ranked(ranking: Ranking) -> list[str]:
    width = len(str(len(ranking.scores))) + 2
    return [
        f"{score:.4f} " + f"({np.count_nonzero(ranking.scores > score) + 1})".rjust(width)
        for score in ranking.scores
    ]
