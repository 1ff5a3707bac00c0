"""One tree of a forest, in words."""

from typing import NamedTuple

from pytmva.errors import PytmvaError
from pytmva.model import Model
from pytmva.predictors.forest import Forest
from pytmva.predictors.trees import LEAF


class Node(NamedTuple):
    parent: int | None
    """Its place in the same list."""
    passed: bool
    """Whether its events passed the parent's cut."""
    depth: int
    text: str
    response: float | None
    """Of a leaf."""


def describe_nodes(model: Model, index: int, max_depth: int | None) -> list[Node]:
    """Return a tree's nodes, each before its children, and those that fail a cut first."""
    forest = model.predictor
    if not isinstance(forest, Forest):
        raise PytmvaError(f"{model.title} is a {model.method}, which has no trees.")
    trees = forest.trees
    if not 0 <= index < len(trees):
        raise PytmvaError(f"{model.title} has the trees 0 to {len(trees) - 1}, and no {index}.")
    nodes: list[Node] = []
    start = int(trees.starts[index])
    pending: list[tuple[int, int | None, bool, int]] = [(start, None, True, 0)]
    while pending:
        at, parent, passed, depth = pending.pop()
        if trees.variable[at] == LEAF:
            value = float(trees.value[at])
            nodes.append(Node(parent, passed, depth, f"{value:+.3g}", value))
        elif max_depth is not None and depth >= max_depth:
            nodes.append(Node(parent, passed, depth, "...", None))
        else:
            left = start + int(trees.left[at])
            pending += [(left + side, len(nodes), bool(side), depth + 1) for side in (1, 0)]
            nodes.append(Node(parent, passed, depth, _cut(model, forest, at), None))
    return nodes


def tree_title(model: Model, index: int) -> str:
    names, count = [t.label for t in model.targets] or model.classes, model.predictor.n_outputs
    output = f", for {names[index % count]}" if len(names) == count > 1 else ""
    transformed = ", on transformed variables" if model.transforms else ""
    return f"{model.title}, tree {index}{output}{transformed}"


def format_tree(model: Model, index: int = 0, max_depth: int | None = None) -> str:
    """Return a tree as indented text: a cut, then what follows if an event fails or passes it."""
    lines = [tree_title(model, index)]
    for node in describe_nodes(model, index, max_depth):
        answer = "" if node.parent is None else "yes: " if node.passed else "no:  "
        lines.append(f"{'    ' * node.depth}{answer}{node.text}")
    return "\n".join(lines)


def _cut(model: Model, forest: Forest, at: int) -> str:
    variable, cut = forest.trees.variable[at], float(forest.trees.cut[at])
    labels = [each.label for each in model.variables]
    if variable < len(labels):
        return f"{labels[variable]} >= {cut:.5g}"
    *factors, offset = forest.trees.planes[variable - len(labels)]
    names = (label if label.isidentifier() else f"({label})" for label in labels)
    terms = (f"{factor:+.3g}*{name}" for factor, name in zip(factors, names, strict=True) if factor)
    return f"{' '.join(terms)} > {cut - offset:.4g}"
