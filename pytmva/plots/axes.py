"""Charts on matplotlib axes, in type large enough for a talk. No text is read as mathematics."""

from typing import Any

from matplotlib.axes import Axes

from pytmva.plots.chart import GREY, Chart, Line, Points, Text, shortened

TITLE: dict[str, Any] = {"size": 15, "parse_math": False}
LABEL: dict[str, Any] = {"size": 14, "parse_math": False}
TICK_SIZE = 12

_MOST_IN_LEGEND = 6  # with more, it stands beside the axes


def axes_of(ax: Axes | None, inches: tuple[float, float]) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        return pyplot.subplots(figsize=inches, layout="constrained")[1]
    return ax


def draw(chart: Chart, ax: Axes | None) -> Axes:
    named = [mark for mark in chart.marks if not isinstance(mark, Text) and mark.label]
    beside = len(named) > _MOST_IN_LEGEND
    ax = axes_of(ax, (chart.inches[0] + 2.5 * beside, chart.inches[1]))
    ax.set(xlim=chart.x_range, ylim=chart.y_range, yscale="log" if chart.log_y else "linear")
    handles = []
    for mark in chart.marks:
        if isinstance(mark, Text):
            _write(ax, mark)
        else:
            artist = _line(ax, mark) if isinstance(mark, Line) else _points(ax, mark)
            handles += [artist] * bool(mark.label)
    ax.set_title(chart.title, **TITLE)
    if chart.labels:
        label_axes(ax, *chart.labels)
        ax.grid(color="0.92")
        ax.set_axisbelow(True)
    else:
        ax.set_axis_off()
    if handles:
        place: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5)} if beside else {}
        if any(isinstance(mark, Line) and mark.filled for mark in named):  # they leave room on top
            place = {"loc": "upper center", "ncols": 2}
        labels = [shortened(mark.label, 40) for mark in named]
        legend = ax.legend(handles, labels, frameon=False, fontsize=10 if beside else 11, **place)
        for text in legend.get_texts():
            text.set_parse_math(False)
    return ax


def label_axes(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(x, **LABEL)
    ax.set_ylabel(y, **LABEL)
    ax.tick_params(labelsize=TICK_SIZE)


def _line(ax: Axes, line: Line) -> Any:
    if line.filled:
        face = line.colour, 0.2
        return ax.fill(line.x, line.y, fc=face, ec=line.colour, linewidth=line.width)[0]
    style = "--" if line.dashed else "-"
    return ax.plot(line.x, line.y, style, color=line.colour, linewidth=line.width)[0]


def _points(ax: Axes, points: Points) -> Any:
    x, y, colour, _, errors, size = points
    return ax.errorbar(x, y, errors, fmt="o", color=colour, markersize=size, elinewidth=1)


def _write(ax: Axes, text: Text) -> None:
    box = {"boxstyle": "round,pad=0.35", "fc": text.fill, "ec": GREY if text.framed else "none"}
    ax.text(
        *(text.x, text.y, text.text),
        ha=text.anchor,
        va="center",
        size=text.size,
        bbox=box if text.fill else None,
        parse_math=False,
    )
