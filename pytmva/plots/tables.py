"""The tables that the log and the report share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pytmva import log
from pytmva.data.sample import Dataset
from pytmva.evaluation.classification import BACKGROUND_EFFICIENCIES, Evaluation, Figures
from pytmva.evaluation.distributions import Matrix
from pytmva.evaluation.estimate import Estimate
from pytmva.evaluation.inputs import Inputs
from pytmva.evaluation.sculpting import Sculpting
from pytmva.evaluation.selections import FIGURES, Selection, Selections
from pytmva.plots.templating import render
from pytmva.review import Review

_STRONGEST_PAIRS = 10
_TRAINING_DIFFERS = (
    "Where the training scores differ, the method has adapted to its training events, as most "
    "flexible methods do. The test figures stay valid. Do not use the training events in an "
    "analysis: they are separated better than new events will be."
)
_UNRELIABLE = "* Too few background events pass for the significances to be trusted."


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""

    def __str__(self) -> str:
        return f"{self.title}\n{log.table_text(self.header, self.rows)}{self.note}".rstrip()

    def _repr_html_(self) -> str:
        return render("table.html", table=self)


def event_counts(dataset: Dataset) -> Table:
    rows = [
        [c.name, *(f"{n:,}" for n in (c.read, c.selected, c.training, c.validation, c.test))]
        for c in dataset.counts
    ]
    return Table("Events", ["Class", "Read", "Selected", "Training", "Validation", "Test"], rows)


def performance(results: Mapping[str, Evaluation]) -> Table:
    def figures(*each: Figures) -> Iterable[list[float]]:
        return ([one.roc_area, *one.efficiencies.values()] for one in each)

    def cell(test: float, error: float, training: float) -> str:
        spec = next((f".{n}f" for n in (3, 4, 5) if round(error, n)), ".3f")  # show a small error
        return f"{Estimate(test, error):{spec}} ({training:{spec}})"

    levels = (f"Signal kept at\n{level:.0%} background" for level in BACKGROUND_EFFICIENCIES)
    rows = [
        [title, *map(cell, *figures(e.test, e.test.errors, e.training))]
        for title, e in results.items()
    ]
    return Table("Test (and training) results", ["Method", "ROC area", *levels], rows)


def shapes(results: Mapping[str, Evaluation]) -> Table:
    rows, note = [], ""
    for title, result in results.items():
        test, checks = result.test, (result.signal_agreement, result.background_agreement)
        differs = any(check.differs for check in checks)
        rows.append(
            [
                title,
                f"{Estimate(test.separation, test.errors.separation):.3f}",
                f"{Estimate(test.significance, test.errors.significance):.3f}",
                *(check.p_text for check in checks),
                "differ" if differs else "agree",
            ]
        )
        note = _TRAINING_DIFFERS if differs else note
    tests = "KS p-value\nsignal", "KS p-value\nbackground", "Training and\ntest scores"
    header = ["Method", "Separation", "Significance", *tests]
    return Table("Shapes of the scores", header, rows, note)


def best_cuts(review: Review) -> Table:
    cuts = {title: review.selections(title).best() for title in review.methods}
    return _selections("Best cuts for S/sqrt(S+B)", review.yields, "Method", cuts.items())


def cuts(selections: Selections) -> Table:
    """List the cuts that keep round shares of the signal, and the best for each figure."""
    scan, levels = selections.scan, (0.9, 0.7, 0.5, 0.3, 0.1)
    places = np.maximum.accumulate(scan.signal.share).searchsorted(levels)
    names = [f"Signal efficiency ≥ {level:.0%}" for level in levels]
    rows = [
        *zip(names, selections.beyond(list(map(scan.round_cut, places))), strict=True),
        *((f"Best {figure}", selections.best(figure)) for figure in FIGURES),
    ]
    return _selections("Cuts", (selections.signal, selections.background), "Choice", rows)


def cut_table(selections: Selections, cuts: Sequence[float]) -> Table:
    """Return S, B and the significances beyond each cut."""
    rows = [(str(number), each) for number, each in enumerate(selections.beyond(cuts), 1)]
    return _selections("Cuts", (selections.signal, selections.background), "", rows)


def importance(review: Review, titles: Sequence[str]) -> Table:
    columns = [review.importance(title) for title in titles]
    rows = [
        [label, *(f"{column[label]:z.4f}" for column in columns)]
        for label in review.importance(next(iter(review.methods)))
    ]
    return Table("ROC area lost when a variable is scrambled", ["Variable", *titles], rows)


def strongest_correlations(inputs: Inputs) -> Table:
    signal, background = inputs.correlations
    strength = np.maximum(abs(signal.values), abs(background.values))
    pairs = np.triu_indices(len(strength), 1)
    order = (-strength[pairs]).argsort(kind="stable")[:_STRONGEST_PAIRS]
    rows = [
        [f"{inputs.labels[i]}, {inputs.labels[j]}", *(_entry(m, i, j) for m in inputs.correlations)]
        for i, j in np.transpose(pairs)[order]
    ]
    return Table("Strongest correlations", ["Variables", "Signal", "Background"], rows)


def matrix(title: str, figures: Matrix, columns: Sequence[int]) -> Table:
    header = ["", *(figures.labels[j] for j in columns)]
    rows = [
        [name, *(_entry(figures, i, j) for j in columns)] for i, name in enumerate(figures.labels)
    ]
    return Table(title, header, rows)


def sculpting(found: Iterable[tuple[str, str, Sculpting]]) -> Table:
    rows = [
        [
            f"{label}, by {title}",
            f"{each.correlation:z.3f}",
            f"{each.agreement.distance:.3f}",
            each.agreement.p_text,
            "changed" if each.agreement.differs else "no change seen",
        ]
        for title, label, each in found
    ]
    header = ["Spectator", "Correlation", "KS distance", "KS p-value", "Shape"]
    return Table("Spectators under a cut that keeps about 10% of the background", header, rows)


def width_hints(inputs: Inputs) -> list[str]:
    expressions = {variable.label: variable.expression for variable in inputs.data.variables}
    return [
        f"The classes differ in the width of {label} but hardly in its mean. A linear method "
        f"would gain from abs(({expressions[label]}){-mean:+.3g})."
        for label, mean in inputs.width_only.items()
    ]


def _entry(figures: Matrix, row: int, column: int) -> str:
    return f"{Estimate(figures.values[row, column], figures.errors[row, column]):z.3f}"


def _selections(
    title: str, yields: Sequence[float], first: str, named: Iterable[tuple[str, Selection]]
) -> Table:
    rows, note = [], ""
    for name, each in named:
        numbers = each.signal, each.background, *each.significances.values()
        cells = ("-" if np.isnan(number.value) else str(number) for number in numbers)
        rows.append([name + " *" * (not each.reliable), str(each.cut), *cells])
        note = note if each.reliable else _UNRELIABLE
    heading = "{}, of {:g} signal and {:g} background events".format(title, *yields)
    return Table(heading, [first, "Least score", "S", "B", *FIGURES], rows, note)
