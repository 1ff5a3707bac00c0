"""The plots. Each function draws on `ax`, or else on a new pyplot figure, and returns the axes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy.ndimage import gaussian_filter

from pytmva.errors import PytmvaError
from pytmva.evaluation.estimate import Estimate
from pytmva.evaluation.inputs import Inputs
from pytmva.evaluation.matrices import Matrix
from pytmva.model import Model
from pytmva.plots import charts, diagrams, multiclass, regression
from pytmva.plots.axes import LABEL, TICK_SIZE, TITLE, axes_of, draw, label_axes
from pytmva.plots.chart import SIGNAL, Chart, shortened
from pytmva.plots.classification import charts as two_classes
from pytmva.review.base import Review, SampleName
from pytmva.review.classification import ClassificationReview
from pytmva.review.multiclass import MulticlassReview
from pytmva.review.regression import RegressionReview

_MOST_NUMBERED_ROWS = 14
_LONGEST_LABEL = 28


def draw_roc(
    review: Review,
    log: bool = False,
    ax: Axes | None = None,
    *,
    signal: str | int | None = None,
    background: str | int | None = None,
) -> Axes:
    """Draw every method's test ROC curve; with `log`, as 1 / background efficiency.

    A multiclass job draws the class `signal`, or else each, against `background` or else the rest.
    """
    if review.task == "Multiclass" or (signal, background) != (None, None):
        many = MulticlassReview.required(review, "draw_roc with a class")
        return draw(multiclass.roc(many, log, signal, background), ax)
    return draw(two_classes.roc(ClassificationReview.required(review, "draw_roc"), log), ax)


def draw_scores(
    review: Review,
    title: str,
    log: bool = False,
    ax: Axes | None = None,
    *,
    output: str | int | None = None,
) -> Axes:
    """Draw a method's training scores over its test scores.

    A multiclass job draws the `output` for one class, by default the first.
    """
    if review.task == "Multiclass" or output is not None:
        many = MulticlassReview.required(review, "draw_scores with an output")
        return draw(multiclass.scores(many, title, output or 0, log), ax)
    two = ClassificationReview.required(review, "draw_scores")
    return draw(two_classes.scores(two, title, log), ax)


def draw_efficiencies(review: Review, title: str, ax: Axes | None = None) -> Axes:
    selections = ClassificationReview.required(review, "draw_efficiencies").selections(title)
    return draw(two_classes.efficiencies(selections, title), ax)


def draw_significance(
    review: Review, title: str, figure: str = "S/sqrt(S+B)", ax: Axes | None = None
) -> Axes:
    selections = ClassificationReview.required(review, "draw_significance").selections(title)
    return draw(two_classes.significance(selections, title, figure), ax)


def draw_sculpting(
    review: Review, title: str, spectator: str, cut: float | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the background's distribution of a spectator before and after a cut on the score."""
    found = ClassificationReview.required(review, "draw_sculpting").sculpting(title, cut)
    if spectator not in found:
        raise PytmvaError(
            f"{spectator!r} is not among the spectators whose events the cut divides: {[*found]}."
        )
    return draw(two_classes.sculpting(title, found[spectator]), ax)


def draw_confusion(
    review: Review, title: str, sample: SampleName = "test", ax: Axes | None = None
) -> Axes:
    """Draw for each true class the percentage of it whose largest output is each class's."""
    matrix = MulticlassReview.required(review, "draw_confusion").confusion(title, sample)
    ax = _draw_matrix(matrix, f"{title}, {sample} sample", ax, "Blues", least=0)
    ax.set_xlabel("Chosen class", **LABEL)
    ax.set_ylabel("True class", **LABEL)
    return ax


def draw_residuals(
    review: Review,
    title: str,
    against: str | None = None,
    target: str | int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw how output - target is distributed, or its bias and RMS `against` some quantity.

    That is the label of a target, a variable or a spectator, or the title for the output itself.
    """
    fitted = RegressionReview.required(review, "draw_residuals")
    if against is None:
        return draw(regression.deviations(fitted, title, target), ax)
    return draw(regression.residuals(fitted, title, against, target), ax)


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
    each, ax = inputs.scatter(x, y), axes_of(ax, Chart.inches)
    across, up = each[0].axes
    keys = []
    for joint, colour in zip(each, charts.class_colours(len(each)), strict=True):
        # A rim of empty bins closes the lines.
        density = np.pad(gaussian_filter(joint.values(), 0.7).clip(min=0), 1)
        heights = np.sort(density, axis=None)
        outside = heights.cumsum().searchsorted(heights.sum() * np.array([0.05, 0.2, 0.5]))
        grid = (np.r_[axis.edges[0], axis.centers, axis.edges[-1]] for axis in (across, up))
        levels = np.unique(0.999 * heights[outside])
        ax.contour(*grid, density.T, levels, colors=colour, linewidths=[0.8, 1.5, 2.5])
        keys.append(Line2D([], [], color=colour))
    for text in ax.legend(keys, inputs.class_names, frameon=False, fontsize=11).get_texts():
        text.set_parse_math(False)
    label_axes(ax, across.label, up.label)
    return ax


def draw_correlations(matrix: Matrix, title: str = "", ax: Axes | None = None) -> Axes:
    """Draw a matrix of correlations or overlaps, in percent."""
    return _draw_matrix(matrix, title, ax, "RdBu", least=-100)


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
    """Draw a tree down to `max_depth`. Signal-like or high leaves are blue, the others red."""
    return draw(diagrams.tree(model, index, max_depth), ax)


def draw_network(model: Model, max_nodes: int = 16, ax: Axes | None = None) -> Axes:
    """Draw the strongest nodes of each layer, and the weights between them."""
    return draw(diagrams.network(model, max_nodes), ax)


def _draw_matrix(matrix: Matrix, title: str, ax: Axes | None, colours: str, least: int) -> Axes:
    count, ax = len(matrix.labels), axes_of(ax, (7.2, 6))
    image = ax.imshow(100 * matrix.values, cmap=colours, vmin=least, vmax=100)
    ax.figure.colorbar(image, ax=ax, label="%", shrink=0.85)
    labels = [shortened(label, _LONGEST_LABEL) for label in matrix.labels]
    style: dict[str, Any] = LABEL | {"size": min(TICK_SIZE, 300 / count)}
    ax.set_xticks(range(count), labels, rotation=45, ha="right", rotation_mode="anchor", **style)
    ax.set_yticks(range(count), labels, **style)
    ax.set_title(title, **TITLE)
    if count <= _MOST_NUMBERED_ROWS:
        for row, column in np.argwhere(np.isfinite(matrix.values)):
            value = matrix.values[row, column]
            colour = "white" if abs(value) > 0.6 else "black"
            ax.text(column, row, str(round(100 * value)), ha="center", va="center", color=colour)
    return ax
