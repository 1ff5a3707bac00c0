"""The report's sections on folds, tuning and comparisons."""

import statistics
from collections.abc import Mapping, Sequence

import numpy as np

from pytmva._threads import slices
from pytmva.evaluation.estimate import Estimate
from pytmva.numerics.roc import RocCurve
from pytmva.plots.chart import (
    BACKGROUND,
    GREY,
    INK,
    SIGNAL,
    Chart,
    Line,
    Points,
    colour_of,
    curve,
    padded,
)
from pytmva.plots.page import Row, Section
from pytmva.plots.tables import COLUMNS_PER_TABLE, Table
from pytmva.selection.comparing import Comparison
from pytmva.selection.cross_validating import CrossValidated, mean_curve
from pytmva.selection.trials import Tuning
from pytmva.training import Trained

_CURVE_POINTS = np.linspace(0, 1, 201)
_NAMED_FOLDS = 10


def comparison(methods: Mapping[str, Trained]) -> list[Section]:
    if len(methods) < 2:
        return []
    return [Section("Which method is best", tables=[Table(*Comparison.of(methods).listing())])]


def tunings(found: Sequence[Tuning]) -> list[Section]:
    rows = [Row([trials(each), Table(*each.listing())]) for each in found]
    return [Section("Tuning", blocks=rows)] if rows else []


def trials(tuning: Tuning) -> Chart:
    """Trials that are far worse than the rest lie outside the range."""
    ranked = sorted(tuning.ranked, key=lambda each: each[0])
    numbers = np.array([number for number, _, _ in ranked])
    values, merit = np.array([each.value for _, _, each in ranked]), ranked[0][2]
    best = (np.maximum if merit.higher_is_better else np.minimum).accumulate(values)
    steps = np.repeat(numbers, 2)[1:], np.repeat(best, 2)[:-1]
    marks: list[Line | Points] = [
        Line(*steps, GREY, "Best so far", 1.5),
        Points(numbers, values, SIGNAL, "Trials", size=5),
    ]
    if not ranked[0][1].options:
        marks.append(Points(numbers[:1], values[:1], BACKGROUND, "As booked", size=7))
    distances = abs(values - best[-1])
    shown = values[(distances <= 5 * np.median(distances) + merit.error) | (numbers == 0)]
    heading = f"Trials of {tuning.title}"
    return Chart(heading, marks, padded(numbers), padded(shown), ("Trial", merit.name))


def folds(results: Mapping[str, CrossValidated]) -> Section:
    titles = list(results)
    parts = (titles[part] for part in slices(len(titles), COLUMNS_PER_TABLE))
    tables = [fold_table({title: results[title] for title in part}) for part in parts]
    text = (
        "The test sample of this report is the loader's training sample, in which each event is "
        "scored by the model that never saw it. Its training scores are those of a model that did."
    )
    several = len(results[titles[0]].fits) > 2
    return Section("Folds", text, tables, [_by_fold(results)] if several else [])


def fold_table(results: Mapping[str, CrossValidated]) -> Table:
    def column(result: CrossValidated) -> dict[str, str]:
        merits = [each.merit for each in result.evaluations]
        values, pooled = [each.value for each in merits], result.evaluation.merit
        spread = Estimate(statistics.fmean(values), statistics.stdev(values))
        cells = {str(number): each.estimate for number, each in enumerate(merits)}
        cells |= {"Mean, and spread of the folds": spread, "Pooled": pooled.estimate}
        if result.test_merit:
            cells["The loader's test sample"] = result.test_merit.estimate
        return {name: str(cell) for name, cell in cells.items()}

    columns, first = list(map(column, results.values())), next(iter(results.values()))
    rows = [[name, *(each[name] for each in columns)] for name in columns[0]]
    note = f"The loader's test sample, of {len(first.spared):,}, is in no fold and trained nothing."
    title = f"{first.evaluation.merit.name} by fold"
    return Table(title[0].upper() + title[1:], ["Fold", *results], rows, note * bool(first.spared))


def fold_curves(title: str, curves: Sequence[RocCurve], mean: RocCurve | None) -> Chart:
    lines = []
    for number, each in enumerate(curves):
        label = f"Fold {number} ({each.area():.3f})" if len(curves) <= _NAMED_FOLDS else ""
        _, signal, background = mean_curve([each], _CURVE_POINTS)
        lines.append(curve(number, signal, 1 - background, label)._replace(width=1.2))
    if mean:
        label = f"Mean ({mean.area():.3f})"
        lines.append(Line(mean.signal_efficiency, mean.background_rejection, INK, label))
    return Chart(title, lines, (0, 1), (0, 1.02), ("Signal efficiency", "Background rejection"))


def _by_fold(results: Mapping[str, CrossValidated]) -> Chart:
    marks, reach = [], []
    for number, (title, result) in enumerate(results.items()):
        values, errors = np.transpose([each.merit.estimate for each in result.evaluations])
        places = np.arange(len(values)) + 0.4 * ((number + 0.5) / len(results) - 0.5)
        marks.append(Points(places, values, colour_of(number), title, errors))
        reach += [values - errors, values + errors]
    labels = "Fold", result.evaluation.merit.name
    return Chart("Each fold", marks, (-0.6, len(values) - 0.4), padded(np.array(reach)), labels)
