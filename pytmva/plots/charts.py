"""The charts of a review."""

from collections.abc import Iterable, Mapping
from typing import Any

import hist
import numpy as np

from pytmva._arrays import Array, Float64s
from pytmva.evaluation.inputs import Inputs
from pytmva.evaluation.sculpting import Sculpting
from pytmva.evaluation.selections import Selections
from pytmva.plots.chart import BACKGROUND, GREY, INK, SIGNAL, Chart, Line, Points, curve, padded
from pytmva.review import Review

_CLASSES = ("Signal", SIGNAL), ("Background", BACKGROUND)
_CURVE_POINTS = 200


def variable(inputs: Inputs, label: str) -> Chart:
    inputs.index(label)
    pair = inputs.histograms[label]
    marks = [_outline(each, *look) for each, look in zip(pair, _CLASSES, strict=True)]
    return _shapes(f"Separation {inputs.separations[label]}", pair.signal, marks)


def scores(review: Review, title: str, log: bool = False) -> Chart:
    marks: list[Line | Points] = []
    test, training = review.score_histograms(title), review.score_histograms(title, "training")
    for filled, dotted, (name, colour) in zip(test, training, _CLASSES, strict=True):
        marks += [
            _outline(filled, f"{name}, test", colour),
            _dots(dotted, f"{name}, training", colour),
        ]
    result = review.method(title).evaluation
    p_values = result.signal_agreement.p_text, result.background_agreement.p_text
    heading = "KS p-values: signal {}, background {}".format(*p_values)
    return _shapes(heading, test.signal, marks, log)


def sculpting(title: str, found: Sculpting) -> Chart:
    kept = found.after.sum(flow=True).value / found.before.sum(flow=True).value
    marks: list[Line | Points] = [
        _outline(found.before, "All background", GREY),
        _dots(found.after, f"Score ≥ {found.cut:.4g} ({kept:.0%})", BACKGROUND),
    ]
    return _shapes(f"Cut on {title}: KS p-value {found.agreement.p_text}", found.before, marks)


def roc(review: Review, log: bool = False) -> Chart:
    """With `log`, show the factor by which the background falls, which resolves tight cuts."""
    lines = []
    for number, (title, result) in enumerate(review.results.items()):
        _, signal, background = result.test.roc
        at = _spread(signal + background, np.log(background.clip(min=1e-7)))
        kept = background[at]
        y = 1 / np.where(kept > 0, kept, np.nan) if log else 1 - kept
        lines.append(curve(number, signal[at], y, f"{title} ({result.test.roc_area:.3f})"))
    heading = "Background suppression (and ROC area)" if log else "ROC curve (and area)"
    top = min(1.5 * max(np.nanmax(line.y, initial=10) for line in lines), 1e7) if log else 1.02
    labels = "Signal efficiency", "1 / background efficiency" if log else "Background rejection"
    return Chart(heading, lines, (0, 1), (float(log), top), labels, log)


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


def histories(title: str, history: Mapping[str, Float64s]) -> dict[str, Chart]:
    """Return a chart for each quantity. `training loss` and `validation loss` share `loss`."""
    if not history:
        return {}
    (step_name, steps), *columns = history.items()
    groups: dict[str, list[Line]] = {}
    at = np.linspace(0, len(steps) - 1, min(len(steps), 2 * _CURVE_POINTS), dtype=int)
    for name, values in columns:
        quantity = name.removeprefix("training ").removeprefix("validation ").removeprefix("test ")
        lines = groups.setdefault(quantity, [])
        lines.append(curve(len(lines), steps[at], values[at], name if name != quantity else ""))
    return {
        quantity: Chart(
            f"Training of {title}",
            lines if len(at) > 1 else [Points(*line[:4]) for line in lines],
            padded(steps),
            padded(np.concatenate([line.y for line in lines])),
            (step_name, quantity),
        )
        for quantity, lines in groups.items()
    }


def _outline(histogram: hist.Hist[Any], label: str, colour: str) -> Line:
    total = histogram.sum(flow=True).value
    shares = histogram.values() / total
    outside = 1 - shares.sum()
    note = f" ({outside:.0%} outside)" if abs(outside) >= 0.01 else ""
    x, y = np.repeat(histogram.axes[0].edges, 2), np.pad(np.repeat(shares, 2), 1)
    return Line(x, y, colour, label + note, 1.5, filled=True)


def _dots(histogram: hist.Hist[Any], label: str, colour: str) -> Points:
    total, view = histogram.sum(flow=True).value, histogram.view()
    at = view["variance"] > 0
    errors = np.sqrt(view["variance"][at]) / total
    return Points(histogram.axes[0].centers[at], view["value"][at] / total, colour, label, errors)


def _shapes(
    title: str, histogram: hist.Hist[Any], marks: Iterable[Line | Points], log: bool = False
) -> Chart:
    marks, axis = list(marks), histogram.axes[0]
    heights = np.concatenate([mark.y for mark in marks])
    top = heights.max() or 1
    low = heights.min(initial=top, where=heights > 0)
    y_range = (low / 2, top * 30) if log else (min(0, 1.1 * heights.min()), 1.4 * top)
    x_range = axis.edges[0], axis.edges[-1]
    return Chart(title, marks, x_range, y_range, (axis.label, "Share per bin"), log)


def _spread(*measures: Float64s) -> Array:
    """Return places along a curve that are evenly spread in each measure, with their neighbours."""
    places = [np.array([0, len(measures[0]) - 1])]
    for measure in measures:
        rising = np.maximum.accumulate(measure)
        found = rising.searchsorted(np.linspace(rising[0], rising[-1], _CURVE_POINTS // 2))
        places += [found, np.maximum(found - 1, 0)]
    return np.unique(np.concatenate(places))


def _cuts(selections: Selections) -> tuple[Float64s, Array]:
    """Return even cuts over all scores but outliers, and their places in the scan."""
    thresholds = selections.scan.thresholds[1:]
    tail = len(thresholds) // 2000
    cuts = np.linspace(thresholds[-1 - tail], thresholds[min(tail, 10)], _CURVE_POINTS)
    return cuts, selections.scan.places(cuts)


def _yields(what: str, selections: Selections) -> str:
    return f"{what} for S = {selections.signal:g}, B = {selections.background:g}"
