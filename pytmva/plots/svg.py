"""A chart's coordinates on the page, for the template that writes it as SVG."""

import math
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Array, Float64s
from pytmva.plots.chart import Chart, Line, Points

_PIXELS_PER_INCH = 96
_FAR = 10  # in lengths of an axis: what lies further out is drawn there, and clipped


class Scale(NamedTuple):
    """The pixels at which the two ends of a range lie."""

    values: tuple[float, float]
    start: float
    end: float
    log: bool = False

    def __call__(self, values: Array | float) -> Float64s:
        low, high = self.values
        if self.log:
            low, high, values = np.log(low), np.log(high), np.log(np.maximum(values, 1e-300))
        along = np.minimum(np.maximum((values - np.float64(low)) / (high - low), -_FAR), _FAR)
        return np.rint(10 * (self.start + along * (self.end - self.start))) / 10

    def ticks(self) -> list[tuple[float, str]]:
        low, high = self.values
        if self.log:
            powers = range(math.ceil(math.log10(low)), math.floor(math.log10(high)) + 1)
            return [(float(self(10.0**power)), f"{10.0**power:g}") for power in powers]
        rough = (high - low) / 6
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor >= rough)
        values = step * np.arange(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)
        digits = max(4, 2 + math.ceil(math.log10(max(-low, high) / step)))
        ticks = [
            (at, f"{x:.{digits}g}") for at, x in zip(self(values).tolist(), values, strict=True)
        ]
        return ticks[:: 1 + max(len(text) for _, text in ticks) // 8]


class Frame(NamedTuple):
    width: float
    height: float
    x: Scale
    y: Scale

    @classmethod
    def of(cls, chart: Chart, width: float, height: float) -> "Frame":
        """Fit a plot into this size. A diagram keeps its own, which its texts need."""
        left, right, top, bottom = 62, 16, 8, 42
        if chart.labels is None:
            width, height = (round(_PIXELS_PER_INCH * inches) for inches in chart.inches)
            left = right = top = bottom = 8
        x = Scale(chart.x_range, left, width - right)
        return cls(width, height, x, Scale(chart.y_range, height - bottom, top, chart.log_y))

    def path(self, line: Line) -> str:
        commands, pen = [], "M"
        for x, y in zip(self.x(line.x).tolist(), self.y(line.y).tolist(), strict=True):
            if math.isnan(x + y):
                pen = "M"
            else:
                commands.append(f"{pen}{x:g} {y:g}")
                pen = "L"
        return "".join(commands)

    def dots(self, points: Points) -> str:
        """Return strokes of no length, which round caps turn into dots."""
        return "".join(map("M{:g} {:g}h0".format, self.x(points.x), self.y(points.y)))

    def error_bars(self, points: Points) -> str:
        if points.errors is None:
            return ""
        ends = self.y(points.y - points.errors), self.y(points.y + points.errors)
        return "".join(map("M{:g} {:g}V{:g}".format, self.x(points.x), *ends))
