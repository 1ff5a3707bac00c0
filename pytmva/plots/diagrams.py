"""A tree and a network, as charts."""

from itertools import pairwise
from textwrap import fill

import numpy as np

from pytmva._arrays import Array, Float64s
from pytmva.errors import PytmvaError
from pytmva.model import Model
from pytmva.plots.chart import (
    BACKGROUND,
    GREY,
    INK,
    SIGNAL,
    Chart,
    Line,
    Mark,
    Points,
    Text,
    shade,
    shortened,
)
from pytmva.plots.tree_text import describe_nodes, tree_title
from pytmva.predictors.forest import Forest
from pytmva.predictors.network import Network

_INCHES_PER_LEAF, _INCHES_PER_LEVEL = 0.95, 1.0
_TEXT_WIDTH = 18
_INCHES_PER_LAYER, _INCHES_PER_NODE, _INCHES_PER_LETTER = 2.0, 0.26, 0.085
_LINE_WIDTHS = 0.15, 0.5, 1.1, 2.2


def tree(model: Model, index: int, max_depth: int | None) -> Chart:
    nodes = describe_nodes(model, index, max_depth)
    children: list[list[int]] = [[] for _ in nodes]
    for number, node in enumerate(nodes):
        if node.parent is not None:
            children[node.parent].append(number)
    x = np.cumsum([not below for below in children], dtype=float)
    width, height = x[-1], max(node.depth for node in nodes)
    for number in reversed(range(len(nodes))):
        if children[number]:
            x[number] = x[children[number]].mean()

    forest = model.predictor
    neutral = 0.5 if isinstance(forest, Forest) and forest.trees.value.min() >= 0 else 0.0
    if model.task != "Classification":
        neutral = np.mean(
            [node.response for node in nodes if node.response is not None] or 0
        ).item()
    tints = np.array([0 if node.response is None else node.response - neutral for node in nodes])
    lines, texts = [], []
    for node, here, tint in zip(nodes, x, tints / (abs(tints).max() or 1), strict=True):
        text = fill(shortened(node.text, 4 * _TEXT_WIDTH), _TEXT_WIDTH)
        texts.append(Text(here, node.depth, text, fill=shade(tint), framed=True))
        if node.parent is not None:
            link = np.array([[x[node.parent], here], [node.depth - 1, node.depth]])
            lines.append(Line(link[0], link[1], GREY, width=1))
            answer = "yes" if node.passed else "no"
            texts.append(Text(link[0].mean(), link[1].mean(), answer, 8, fill=shade(0)))
    inches = max(_INCHES_PER_LEAF * width, 4), _INCHES_PER_LEVEL * (height + 1)
    ranges = (0.4, width + 0.6), (height + 0.4, -0.4)
    return Chart(tree_title(model, index), [*lines, *texts], *ranges, inches=inches)


def network(model: Model, max_nodes: int) -> Chart:
    """Show each layer's nodes with the largest outgoing weights, up to `max_nodes` of them."""
    if not isinstance(model.predictor, Network):
        raise PytmvaError(f"{model.title} is a {model.method}, which is not a single network.")
    if max_nodes < 1:
        raise PytmvaError(f"A layer must show at least one node, not {max_nodes}.")
    layers = model.predictor.layers
    matrices = [layer.weights[:, :-1].astype(np.float64) for layer in layers]
    if not model.transforms:  # so that the picture does not depend on units
        matrices[0] *= [variable.maximum - variable.minimum or 1 for variable in model.variables]
    strengths = [*(np.abs(m).sum(axis=0) for m in matrices), np.ones(len(matrices[-1]))]
    shown = [np.sort((-each).argsort(kind="stable")[:max_nodes]) for each in strengths]
    tallest = max(map(len, shown))
    heights = [(np.arange(len(nodes)) + 0.5) * tallest / len(nodes) for nodes in shown]

    marks: list[Mark] = []
    for x, (matrix, (sources, targets)) in enumerate(zip(matrices, pairwise(shown), strict=True)):
        marks += _links(matrix[np.ix_(targets, sources)], x, heights[x], heights[x + 1])
    names = ["inputs", *(layer.activation for layer in layers)]
    if model.predictor.output != "identity":
        names[-1] = model.predictor.output
    for x, (y, every, name) in enumerate(zip(heights, strengths, names, strict=True)):
        count = f"{len(y)} of {len(every)}" if len(y) < len(every) else str(len(y))
        marks += [
            Points(np.full(len(y), x), y, INK, size=9),
            Text(x, tallest + 0.6, f"{count} {name}", 10),
        ]
    labels = [shortened(model.variables[index].label, 30) for index in shown[0]]
    marks += [Text(-0.07, y, text, 10, "right") for y, text in zip(heights[0], labels, strict=True)]
    left = max(0.4, 0.1 + max(map(len, labels)) * _INCHES_PER_LETTER / _INCHES_PER_LAYER)
    right = len(layers) + 0.4
    inches = max(5, _INCHES_PER_LAYER * (left + right)), max(3, _INCHES_PER_NODE * (tallest + 3))
    title = f"{model.title}: positive weights blue, negative red"
    return Chart(title, marks, (-left, right), (tallest + 1.2, -0.2), inches=inches)


def _links(weights: Float64s, x: int, sources: Array, targets: Array) -> list[Line]:
    """Return one broken line for all the weights of each sign and rough size."""
    sizes = np.ceil(np.abs(weights) / (np.abs(weights).max() or 1) * len(_LINE_WIDTHS))
    lines = []
    for size, width in enumerate(_LINE_WIDTHS, 1):
        for sign, colour in (1, SIGNAL), (-1, BACKGROUND):
            to, start = np.nonzero(sizes * np.sign(weights) == sign * size)
            y = np.column_stack([sources[start], targets[to], np.full(len(to), np.nan)]).ravel()
            lines.append(Line(np.tile([x, x + 1, np.nan], len(to)), y, colour, width=width))
    return lines
