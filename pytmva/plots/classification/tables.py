"""The tables of signal against background."""

from collections.abc import Iterable, Mapping

import numpy as np

from pytmva.evaluation.classification import Evaluation
from pytmva.evaluation.estimate import Estimate
from pytmva.evaluation.inputs_by_task import ClassificationInputs
from pytmva.evaluation.sculpting import Sculpting
from pytmva.evaluation.selections import FIGURES, Selections
from pytmva.plots import tables
from pytmva.plots.tables import Table
from pytmva.review.classification import ClassificationReview


def performance(results: Mapping[str, Evaluation]) -> Table:
    rows = [[title, *tables.roc_cells(e.test, e.training)] for title, e in results.items()]
    return Table(tables.RESULTS, ["Method", *tables.ROC_HEADER], rows)


def shapes(results: Mapping[str, Evaluation]) -> Table:
    rows, note = [], ""
    for title, result in results.items():
        test, checks = result.test, (result.signal_agreement, result.background_agreement)
        rows.append(
            [
                title,
                f"{Estimate(test.separation, test.errors.separation):.3f}",
                f"{Estimate(test.significance, test.errors.significance):.3f}",
                *(check.p_text for check in checks),
                tables.verdict(*checks),
            ]
        )
        note = tables.TRAINING_DIFFERS if any(check.differs for check in checks) else note
    tests = "KS p-value\nsignal", "KS p-value\nbackground", "Training and\ntest scores"
    header = ["Method", "Separation", "Significance", *tests]
    return Table("Shapes of the scores", header, rows, note)


def best_cuts(review: ClassificationReview) -> Table:
    cuts = {title: review.selections(title).best() for title in review.methods}
    return tables.of_selections("Best cuts for S/sqrt(S+B)", review.yields, "Method", cuts.items())


def cuts(selections: Selections) -> Table:
    """List the cuts that keep round shares of the signal, and the best for each figure."""
    scan, levels = selections.scan, (0.9, 0.7, 0.5, 0.3, 0.1)
    places = np.maximum.accumulate(scan.signal.share).searchsorted(levels)
    names = [f"Signal efficiency ≥ {level:.0%}" for level in levels]
    rows = [
        *zip(names, selections.beyond(list(map(scan.round_cut, places))), strict=True),
        *((f"Best {figure}", selections.best(figure)) for figure in FIGURES),
    ]
    return tables.of_selections("Cuts", (selections.signal, selections.background), "Choice", rows)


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


def width_hints(inputs: ClassificationInputs) -> list[str]:
    expressions = {variable.label: variable.expression for variable in inputs.data.variables}
    return [
        f"The classes differ in the width of {label} but hardly in its mean. A linear method "
        f"would gain from abs(({expressions[label]}){-mean:+.3g})."
        for label, mean in inputs.width_only.items()
    ]
