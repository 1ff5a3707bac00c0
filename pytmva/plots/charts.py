"""The charts that the tasks share."""

from collections.abc import Iterable, Mapping
from typing import Any

import hist
import numpy as np

from pytmva._arrays import Array, Float64s
from pytmva.evaluation.inputs import Inputs
from pytmva.evaluation.inputs_by_task import ClassificationInputs
from pytmva.numerics.roc import RocCurve
from pytmva.plots.chart import (
    BACKGROUND,
    SIGNAL,
    Chart,
    Line,
    Points,
    colour_of,
    curve,
    padded,
)

CURVE_POINTS = 200


def variable(inputs: Inputs, label: str) -> Chart:
    place, names, each = inputs.index(label), inputs.class_names, inputs.histograms[label]
    looks = zip(each, names, class_colours(len(names)), strict=True)
    marks = [outline(*look, filled=len(names) <= 2) for look in looks]
    measure, figures = inputs.ranking.measure, inputs.ranking.scores
    if isinstance(inputs, ClassificationInputs):
        heading = f"Separation {inputs.separations[label]}"
    else:
        heading = (
            f"{measure.capitalize()} {figures[place]:.3f}" if place < len(figures) else "Target"
        )
    return shapes(heading, each[0], marks)


def class_colours(count: int) -> list[str]:
    return [SIGNAL, BACKGROUND] if count == 2 else list(map(colour_of, range(count)))


def roc(curves: Mapping[str, RocCurve], log: bool, subject: str = "") -> Chart:
    """With `log`, show the factor by which the background falls, which resolves tight cuts."""
    lines = []
    for number, (title, result) in enumerate(curves.items()):
        _, signal, background = result
        at = spread(signal + background, np.log(background.clip(min=1e-7)))
        kept = background[at]
        y = 1 / np.where(kept > 0, kept, np.nan) if log else 1 - kept
        lines.append(curve(number, signal[at], y, f"{title} ({result.area():.3f})"))
    heading = "Background suppression (and ROC area)" if log else "ROC curve (and area)"
    heading = f"{subject} (and ROC area)" if subject else heading
    top = min(1.5 * max(np.nanmax(line.y, initial=10) for line in lines), 1e7) if log else 1.02
    labels = "Signal efficiency", "1 / background efficiency" if log else "Background rejection"
    return Chart(heading, lines, (0, 1), (float(log), top), labels, log)


def histories(title: str, history: Mapping[str, Float64s]) -> dict[str, Chart]:
    """Return a chart for each quantity. `training loss` and `validation loss` share `loss`."""
    if not history:
        return {}
    (step_name, steps), *columns = history.items()
    groups: dict[str, list[Line]] = {}
    at = np.linspace(0, len(steps) - 1, min(len(steps), 2 * CURVE_POINTS), dtype=int)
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


def outline(histogram: hist.Hist[Any], label: str, colour: str, filled: bool = True) -> Line:
    total = histogram.sum(flow=True).value
    shares = histogram.values() / total
    outside = 1 - shares.sum()
    note = f" ({outside:.0%} outside)" if abs(outside) >= 0.01 else ""
    x, y = np.repeat(histogram.axes[0].edges, 2), np.pad(np.repeat(shares, 2), 1)
    return Line(x, y, colour, label + note, 1.5, filled=filled)


def dots(histogram: hist.Hist[Any], label: str, colour: str) -> Points:
    total, view = histogram.sum(flow=True).value, histogram.view()
    at = view["variance"] > 0
    errors = np.sqrt(view["variance"][at]) / total
    return Points(histogram.axes[0].centers[at], view["value"][at] / total, colour, label, errors)


def shapes(
    title: str, histogram: hist.Hist[Any], marks: Iterable[Line | Points], log: bool = False
) -> Chart:
    marks, axis = list(marks), histogram.axes[0]
    heights = np.concatenate([mark.y for mark in marks])
    top = heights.max() or 1
    low = heights.min(initial=top, where=heights > 0)
    y_range = (low / 2, top * 30) if log else (min(0, 1.1 * heights.min()), 1.4 * top)
    x_range = axis.edges[0], axis.edges[-1]
    return Chart(title, marks, x_range, y_range, (axis.label, "Share per bin"), log)


def spread(*measures: Float64s) -> Array:
    """Return places along a curve that are evenly spread in each measure, with their neighbours."""
    places = [np.array([0, len(measures[0]) - 1])]
    for measure in measures:
        rising = np.maximum.accumulate(measure)
        found = rising.searchsorted(np.linspace(rising[0], rising[-1], CURVE_POINTS // 2))
        places += [found, np.maximum(found - 1, 0)]
    return np.unique(np.concatenate(places))
