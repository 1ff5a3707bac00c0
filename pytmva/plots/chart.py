"""A plot as plain data, which `axes.py` draws with matplotlib and `svg.py` for the report.

matplotlib takes a tenth of a second for each plot, which a report with hundreds cannot afford.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from pytmva._arrays import Array

SIGNAL, BACKGROUND, INK, GREY = "#1f6fb5", "#d1442e", "#222222", "#999999"
_PALETTE = (
    "#1f6fb5", "#e8890c", "#c22f2f", "#2a9461", "#8442b5",
    "#8a5a44", "#e066b0", "#17a9bd", "#a3a312", "#555555",
)  # fmt: skip


class Line(NamedTuple):
    """A NaN lifts the pen."""

    x: Array
    y: Array
    colour: str
    label: str = ""
    width: float = 2.0
    dashed: bool = False
    filled: bool = False


class Points(NamedTuple):
    x: Array
    y: Array
    colour: str
    label: str = ""
    errors: Array | None = None
    size: float = 4.0


class Text(NamedTuple):
    x: float
    y: float
    text: str
    size: float = 9.0
    anchor: Literal["left", "center", "right"] = "center"
    fill: str | None = None
    """The colour of a box behind it."""
    framed: bool = False


Mark = Line | Points | Text


@dataclass(frozen=True)
class Chart:
    title: str
    marks: Sequence[Mark]
    x_range: tuple[float, float]
    y_range: tuple[float, float]
    labels: tuple[str, str] | None = None
    """Of the x and y axes. A diagram has none."""
    log_y: bool = False
    inches: tuple[float, float] = (6.4, 4.8)


def curve(number: int, x: Array, y: Array, label: str) -> Line:
    """Return one of several lines, each of which looks different."""
    return Line(x, y, colour_of(number), label, dashed=number // len(_PALETTE) % 2 == 1)


def colour_of(number: int) -> str:
    return _PALETTE[number % len(_PALETTE)]


def shade(value: float) -> str:
    """Return a colour that text can lie on: red for -1, white for 0 and blue for 1."""
    full = (90, 160, 220) if value > 0 else (235, 120, 100)
    return "#" + "".join(f"{round(255 + (part - 255) * min(abs(value), 1)):02x}" for part in full)


def padded(values: Array) -> tuple[float, float]:
    """Return a range that holds the finite values, with some room at either end."""
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
    room = max(0.05 * (high - low), 1e-9 * abs(high)) if high > low else 0.05 * abs(high) or 1
    return low - room, high + room


def shortened(text: str, most: int) -> str:
    """Keep both ends, since similar names often differ only in one of them."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - (most + 1) // 2 :]}"
