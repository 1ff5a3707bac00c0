"""The tables that the log and the report share, whatever the task."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pytmva import log
from pytmva.data.sample import Dataset
from pytmva.evaluation.agreement import Agreement
from pytmva.evaluation.classification import BACKGROUND_EFFICIENCIES, Performance
from pytmva.evaluation.estimate import Estimate
from pytmva.evaluation.inputs import Inputs
from pytmva.evaluation.matrices import Matrix
from pytmva.evaluation.merit import Merit
from pytmva.evaluation.selections import FIGURES, Selection, Selections
from pytmva.methods.base import Fit
from pytmva.numerics.statistics import effective_count
from pytmva.plots.templating import render
from pytmva.review.base import Review

_STRONGEST_PAIRS = 10

COLUMNS_PER_TABLE = 5
RESULTS = "Test (and training) results"
ROC_HEADER = "ROC area", *(f"Signal kept at\n{b:.0%} background" for b in BACKGROUND_EFFICIENCIES)
TRAINING_DIFFERS = (
    "Where the training scores differ, the method has adapted to its training events, as most "
    "flexible methods do. The test figures stay valid. Do not use the training events in an "
    "analysis: the method does better on them than it will on new events."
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


def heading(text: str, dataset: Dataset) -> str:
    return f"{text}: {dataset.name}" if dataset.name else text


def event_counts(dataset: Dataset) -> Table:
    rows = [
        [c.name, *(f"{n:,}" for n in (c.read, c.selected, c.training, c.validation, c.test))]
        for c in dataset.counts
    ]
    return Table("Events", ["Class", "Read", "Selected", "Training", "Validation", "Test"], rows)


def weights(dataset: Dataset) -> Table:
    data, rows = dataset.data, []
    for name, sample in ("training", data.training), ("test", dataset.test):
        for number, class_name in enumerate(data.class_names):
            own = sample.weights[sample.classes == number]
            total, negative = own.sum(dtype=np.float64), np.mean(own < 0)
            cells = f"{total:.6g}", f"{effective_count(own):,.0f}", f"{negative:.1%}"
            rows.append([f"{class_name}, {name}", *cells])
    return Table("Weights", ["Sample", "Sum", "Effective events", "Negative"], rows)


def of_fit(fit: Fit) -> list[Table]:
    """Return a method's own tables, such as the regions of a Category."""

    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:.4g}"
        return f"{value:,}" if type(value) is int else str(value)

    found = []
    for caption, rows in fit.tables.items():
        if header := list(dict.fromkeys(name for row in rows for name in row)):
            cells = [[cell(row.get(name, "")) for name in header] for row in rows]
            found.append(Table(caption, header, cells))
    return found


def with_training(test: Estimate, training: float) -> str:
    """Show a figure of about 1 with three decimals, or more if its error is small."""
    spec = next((f".{n}f" for n in (3, 4, 5) if round(test.error, n)), ".3f")
    return f"{test:{spec}} ({training:{spec}})"


def roc_cells(test: Performance, training: Performance) -> list[str]:
    """Return those under `ROC_HEADER`."""
    figures = ([f.roc_area, *f.efficiencies.values()] for f in (test, test.errors, training))
    return [with_training(Estimate(x, error), y) for x, error, y in zip(*figures, strict=True)]


def verdict(*checks: Agreement) -> str:
    return "differ" if any(check.differs for check in checks) else "agree"


def worsening(merit: Merit) -> str:
    """Return the words for how much worse a figure gets."""
    return f"{merit.name} lost" if merit.higher_is_better else f"Rise in the {merit.name}"


def cut_table(selections: Selections, cuts: Sequence[float]) -> Table:
    """Return S, B and the significances beyond each cut."""
    rows = [(str(number), each) for number, each in enumerate(selections.beyond(cuts), 1)]
    return of_selections("Cuts", (selections.signal, selections.background), "", rows)


def importance(review: Review, titles: Sequence[str]) -> Table:
    columns, best = [review.importance(title) for title in titles], next(iter(review.methods))
    merit = review.results[best].merit
    spec = "z.4f" if merit.higher_is_better else ""  # a loss may have any units
    rows = [[x, *(f"{column[x]:{spec}}" for column in columns)] for x in review.importance(best)]
    return Table(f"{worsening(merit)} when a variable is scrambled", ["Variable", *titles], rows)


def strongest_correlations(inputs: Inputs) -> Table:
    matrices = inputs.correlations
    labels, strength = matrices[0].labels, np.max([abs(m.values) for m in matrices], axis=0)
    pairs = np.triu_indices(len(strength), 1)
    order = (-strength[pairs]).argsort(kind="stable")[:_STRONGEST_PAIRS]
    rows = [
        [f"{labels[i]}, {labels[j]}", *(f"{m.at(i, j):z.3f}" for m in matrices)]
        for i, j in np.transpose(pairs)[order]
    ]
    return Table("Strongest correlations", ["Variables", *inputs.class_names], rows)


def matrix(title: str, figures: Matrix, columns: Sequence[int]) -> Table:
    header = ["", *(figures.labels[j] for j in columns)]
    rows = [
        [name, *(f"{figures.at(i, j):z.3f}" for j in columns)]
        for i, name in enumerate(figures.labels)
    ]
    return Table(title, header, rows)


def of_selections(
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
