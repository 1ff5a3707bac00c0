"""The plots. Each function draws on `ax`, or else on a new pyplot figure, and returns the axes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy.ndimage import gaussian_filter

from pytmva.errors import PytmvaError
from pytmva.evaluation.distributions import Matrix
from pytmva.evaluation.estimate import Estimate
from pytmva.evaluation.inputs import Inputs
from pytmva.model import Model
from pytmva.plots import charts, diagrams
from pytmva.plots.axes import LABEL, TICK_SIZE, TITLE, axes_of, draw, label_axes
from pytmva.plots.chart import BACKGROUND, SIGNAL, Chart, shortened
from pytmva.review import Review

_MOST_NUMBERED_ROWS = 14
_LONGEST_LABEL = 28


def draw_roc(review: Review, log: bool = False, ax: Axes | None = None) -> Axes:
    """Draw every method's test ROC curve; with `log`, as 1 / background efficiency."""
    return draw(charts.roc(review, log), ax)


def draw_scores(review: Review, title: str, log: bool = False, ax: Axes | None = None) -> Axes:
    """Draw a method's training scores over its test scores."""
    return draw(charts.scores(review, title, log), ax)


def draw_efficiencies(review: Review, title: str, ax: Axes | None = None) -> Axes:
    return draw(charts.efficiencies(review.selections(title), title), ax)


def draw_significance(
    review: Review, title: str, figure: str = "S/sqrt(S+B)", ax: Axes | None = None
) -> Axes:
    return draw(charts.significance(review.selections(title), title, figure), ax)


def draw_sculpting(
    review: Review, title: str, spectator: str, cut: float | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the background's distribution of a spectator before and after a cut on the score."""
    found = review.sculpting(title, cut)
    if spectator not in found:
        raise PytmvaError(
            f"{spectator!r} is not among the spectators whose events the cut divides: {[*found]}."
        )
    return draw(charts.sculpting(title, found[spectator]), ax)


def draw_history(
    review: Review, title: str, quantity: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw one quantity of a method's training, such as `loss`; by default the first."""
    found = charts.histories(title, review.method(title).fit.history)
    wanted = quantity or next(iter(found), "any quantity")
    if wanted not in found:
        raise PytmvaError(f"{title} has no history of {wanted}; it has {[*found]}.")
    return draw(found[wanted], ax)


def draw_variable(inputs: Inputs, label: str, ax: Axes | None = None) -> Axes:
    return draw(charts.variable(inputs, label), ax)


def draw_scatter(inputs: Inputs, x: str, y: str, ax: Axes | None = None) -> Axes:
    """Draw the lines that enclose 50%, 80% and 95% of each class in two variables."""
    pair, ax = inputs.scatter(x, y), axes_of(ax, Chart.inches)
    across, up = pair.signal.axes
    keys = []
    for joint, colour in zip(pair, (SIGNAL, BACKGROUND), strict=True):
        # A rim of empty bins closes the lines.
        density = np.pad(gaussian_filter(joint.values(), 0.7).clip(min=0), 1)
        heights = np.sort(density, axis=None)
        outside = heights.cumsum().searchsorted(heights.sum() * np.array([0.05, 0.2, 0.5]))
        grid = (np.r_[axis.edges[0], axis.centers, axis.edges[-1]] for axis in (across, up))
        levels = np.unique(0.999 * heights[outside])
        ax.contour(*grid, density.T, levels, colors=colour, linewidths=[0.8, 1.5, 2.5])
        keys.append(Line2D([], [], color=colour))
    ax.legend(keys, ["Signal", "Background"], frameon=False, fontsize=11)
    label_axes(ax, across.label, up.label)
    return ax


def draw_correlations(matrix: Matrix, title: str = "", ax: Axes | None = None) -> Axes:
    """Draw a matrix of correlations or overlaps, in percent."""
    count, ax = len(matrix.labels), axes_of(ax, (7.2, 6))
    image = ax.imshow(100 * matrix.values, cmap="RdBu", vmin=-100, vmax=100)
    ax.figure.colorbar(image, ax=ax, label="%", shrink=0.85)
    labels = [shortened(label, _LONGEST_LABEL) for label in matrix.labels]
    style: dict[str, Any] = LABEL | {"size": min(TICK_SIZE, 300 / count)}
    ax.set_xticks(range(count), labels, rotation=45, ha="right", rotation_mode="anchor", **style)
    ax.set_yticks(range(count), labels, **style)
    ax.set_title(title, **TITLE)
    if count <= _MOST_NUMBERED_ROWS:
        for (row, column), value in np.ndenumerate(matrix.values):
            colour = "white" if abs(value) > 0.6 else "black"
            ax.text(column, row, str(round(100 * value)), ha="center", va="center", color=colour)
    return ax


def draw_ranking(
    ranking: Mapping[str, float | Estimate],
    measure: str = "",
    most: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """Draw the first `most` entries of a ranking, a separation or an importance as bars."""
    shown = list(ranking.items())[:most]
    if not shown:
        raise PytmvaError("The ranking is empty; `importance` gives one for any method.")
    values, errors = np.array([x if isinstance(x, Estimate) else (x, 0) for _, x in shown]).T
    ax = axes_of(ax, (6.4, max(3, 1 + 0.28 * len(shown))))
    ax.barh(range(len(shown)), values, xerr=errors if errors.any() else None, color=SIGNAL)
    labels = [shortened(label, _LONGEST_LABEL) for label, _ in shown]
    ax.set_yticks(range(len(shown)), labels, parse_math=False)
    ax.set_ylim(len(shown) - 0.4, -0.6)
    label_axes(ax, measure, "")
    return ax


def draw_tree(
    model: Model, index: int = 0, max_depth: int | None = 4, ax: Axes | None = None
) -> Axes:
    """Draw a tree down to `max_depth`. Signal-like leaves are blue, background-like ones red."""
    return draw(diagrams.tree(model, index, max_depth), ax)


def draw_network(model: Model, max_nodes: int = 16, ax: Axes | None = None) -> Axes:
    """Draw the strongest nodes of each layer, and the weights between them."""
    return draw(diagrams.network(model, max_nodes), ax)
