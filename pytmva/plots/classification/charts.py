"""The charts of signal against background."""

import numpy as np

from pytmva._arrays import Array, Float64s
from pytmva.evaluation.sculpting import Sculpting
from pytmva.evaluation.selections import Selections
from pytmva.plots import charts
from pytmva.plots.chart import BACKGROUND, GREY, INK, SIGNAL, Chart, Line, Points, padded
from pytmva.review.classification import ClassificationReview

_CLASSES = ("Signal", SIGNAL), ("Background", BACKGROUND)


def roc(review: ClassificationReview, log: bool = False) -> Chart:
    return charts.roc({title: result.test.roc for title, result in review.results.items()}, log)


def scores(review: ClassificationReview, title: str, log: bool = False) -> Chart:
    marks: list[Line | Points] = []
    test, training = review.score_histograms(title), review.score_histograms(title, "training")
    for filled, dotted, (name, colour) in zip(test, training, _CLASSES, strict=True):
        marks += [
            charts.outline(filled, f"{name}, test", colour),
            charts.dots(dotted, f"{name}, training", colour),
        ]
    result = review.results[title]
    p_values = result.signal_agreement.p_text, result.background_agreement.p_text
    heading = "KS p-values: signal {}, background {}".format(*p_values)
    return charts.shapes(heading, test.signal, marks, log)


def sculpting(title: str, found: Sculpting) -> Chart:
    kept = found.after.sum(flow=True).value / found.before.sum(flow=True).value
    marks: list[Line | Points] = [
        charts.outline(found.before, "All background", GREY),
        charts.dots(found.after, f"Score ≥ {found.cut:.4g} ({kept:.0%})", BACKGROUND),
    ]
    return charts.shapes(
        f"Cut on {title}: KS p-value {found.agreement.p_text}", found.before, marks
    )


def efficiencies(selections: Selections, title: str) -> Chart:
    cuts, at = _cuts(selections)
    signal, background = selections.scan.signal.share[at], selections.scan.background.share[at]
    s, b = selections.signal * signal, selections.background * background
    purity = s / np.where(selections.reliable(at), s + b, np.nan)
    marks = [
        Line(cuts, signal, SIGNAL, "Signal"),
        Line(cuts, background, BACKGROUND, "Background"),
        Line(cuts, purity, INK, "Purity", 1.5, dashed=True),
    ]
    labels = f"Cut on the {title} score", "Efficiency, purity"
    return Chart(_yields("Efficiencies", selections), marks, padded(cuts), (0, 1.05), labels)


def significance(selections: Selections, title: str, figure: str = "S/sqrt(S+B)") -> Chart:
    cuts, at = _cuts(selections)
    values, errors = selections.significance(figure, at)
    best, reliable = selections.best(figure), selections.reliable(at)
    height = best.significances[figure]
    shown = np.flatnonzero(reliable)
    band = np.append((values + errors)[shown], (values - errors)[shown[::-1]])
    marks: list[Line | Points] = [
        Line(np.append(cuts[shown], cuts[shown[::-1]]), band, SIGNAL, width=0, filled=True),
        Line(cuts, np.where(reliable, values, np.nan), SIGNAL),
        Line(cuts, np.where(reliable, np.nan, values), GREY, "Too little background", 1, True),
        Points(
            np.array([best.cut]),
            np.array([height.value]),
            INK,
            f"{height} at {best.cut:.4g}",
            size=7,
        ),
    ]
    ranges = padded(np.append(cuts, best.cut)), (0, 1.3 * (height.value + height.error))
    labels = f"Cut on the {title} score", figure
    return Chart(_yields("Significance", selections), marks, *ranges, labels)


def _cuts(selections: Selections) -> tuple[Float64s, Array]:
    """Return even cuts over all scores but outliers, and their places in the scan."""
    thresholds = selections.scan.thresholds[1:]
    tail = len(thresholds) // 2000
    cuts = np.linspace(thresholds[-1 - tail], thresholds[min(tail, 10)], charts.CURVE_POINTS)
    return cuts, selections.scan.places(cuts)


def _yields(what: str, selections: Selections) -> str:
    return f"{what} for S = {selections.signal:g}, B = {selections.background:g}"
