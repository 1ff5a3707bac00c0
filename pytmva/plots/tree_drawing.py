"""One tree of a forest, as a picture."""

from textwrap import fill

import numpy as np
from matplotlib import colormaps, pyplot
from matplotlib.axes import Axes

from pytmva.model import Model
from pytmva.plots.tree_text import describe_nodes, tree_title
from pytmva.predictors.forest import Forest

_INCHES_PER_LEAF, _INCHES_PER_LEVEL = 0.95, 1.0
_TEXT_WIDTH = 18


def draw_tree(
    model: Model, index: int = 0, max_depth: int | None = 4, ax: Axes | None = None
) -> Axes:
    """Draw a tree down to `max_depth`. Signal-like leaves are blue, background-like ones red."""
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

    if ax is None:
        size = max(_INCHES_PER_LEAF * width, 4), _INCHES_PER_LEVEL * (height + 1)
        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    forest = model.predictor
    neutral = 0.5 if isinstance(forest, Forest) and forest.trees.value.min() >= 0 else 0.0
    reach = max(abs(node.response - neutral) if node.response is not None else 0 for node in nodes)
    for node, here in zip(nodes, x, strict=True):
        colour = (1.0, 1.0, 1.0, 1.0)
        if node.response is not None:
            shade = 0.5 + 0.3 * (node.response - neutral) / (reach or 1)
            colour = colormaps["RdBu"](shade)
        box = {"boxstyle": "round,pad=0.35", "facecolor": colour, "edgecolor": "0.4"}
        text = fill(node.text, _TEXT_WIDTH)
        ax.text(
            here, node.depth, text, ha="center", va="center", bbox=box, parse_math=False, size=9
        )
        if node.parent is not None:
            above = x[node.parent]
            ax.plot([above, here], [node.depth - 1, node.depth], color="0.6", linewidth=1)
            ax.text(
                (above + here) / 2,
                node.depth - 0.5,
                "yes" if node.passed else "no",
                ha="center",
                va="center",
                size=8,
                color="0.35",
                bbox={"facecolor": "white", "edgecolor": "none", "pad": 1},
            )
    ax.set(xlim=(0.4, width + 0.6), ylim=(height + 0.4, -0.4))
    ax.set_title(tree_title(model, index), parse_math=False)
    ax.set_axis_off()
    return ax
