"""What the Factory prints."""

from collections.abc import Mapping
from textwrap import fill

import numpy as np

from pytmva import log
from pytmva._threads import slices
from pytmva.data.sample import Dataset
from pytmva.evaluation.classification import BACKGROUND_EFFICIENCIES, Evaluation, Performance
from pytmva.evaluation.working_points import working_point
from pytmva.methods.base import Ranking
from pytmva.model import Model
from pytmva.predictors.boxes import Boxes
from pytmva.predictors.linear import Linear
from pytmva.tmva.option_strings import format_options
from pytmva.training import Trained

_RANKINGS_PER_TABLE = 5
_HISTORY_ROWS = 10
_OVERTRAINED_BELOW = 0.01


def event_counts(dataset: Dataset) -> None:
    log.table(
        _heading("Events", dataset),
        ["Class", "Read", "Selected", "Training", "Validation", "Test"],
        [
            [c.name, *(f"{n:,}" for n in (c.read, c.selected, c.training, c.validation, c.test))]
            for c in dataset.counts
        ],
    )


def effective_options(trained: Trained) -> None:
    text = format_options(trained.fit.options).replace(":", ": ")  # which still parses
    log.info(fill(text, 100, break_on_hyphens=False))
    log.info(f"Trained in {trained.seconds:.3f} s")


def working_points(model: Model) -> None:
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


def results(dataset: Dataset, by_title: Mapping[str, Evaluation]) -> None:
    log.table(
        _heading("Test (and training) results", dataset),
        [
            "Method",
            "ROC area",
            *(f"Signal kept at\n{level:.0%} background" for level in BACKGROUND_EFFICIENCIES),
        ],
        [
            [title, *map("{:.3f} ({:.3f})".format, _figures(e.test), _figures(e.training))]
            for title, e in by_title.items()
        ],
    )
    log.table(
        _heading("Shapes of the scores", dataset),
        [
            "Method",
            "Separation",
            "Significance",
            "KS p-value\nsignal",
            "KS p-value\nbackground",
            "Overtrained",
        ],
        [[title, *_shape(evaluation)] for title, evaluation in by_title.items()],
    )


def _heading(text: str, dataset: Dataset) -> str:
    return f"{text}: {dataset.name}" if dataset.name else text


def _ranked(ranking: Ranking) -> list[str]:
    width = len(str(len(ranking.scores))) + 2
    return [
        f"{score:.4f} " + f"({np.count_nonzero(ranking.scores > score) + 1})".rjust(width)
        for score in ranking.scores
    ]


def _figures(performance: Performance) -> list[float]:
    return [performance.roc_area, *performance.efficiencies.values()]


def _shape(evaluation: Evaluation) -> list[str]:
    p_values = evaluation.signal_agreement.p_value, evaluation.background_agreement.p_value
    numbers = evaluation.test.separation, evaluation.test.significance, *p_values
    verdict = "likely" if min(p_values) < _OVERTRAINED_BELOW else "no sign"
    return [*(f"{number:.3f}" for number in numbers), verdict]
