"""PDERS, whose file holds the training events as the nodes of a binary search tree.

TMVA's Reader never acts on VolumeRangeMode and KernelEstimator: it takes Adaptive and Box.
"""

import math

import numpy as np

from pytmva._arrays import Bools, Float32s, Integers
from pytmva.model import Model
from pytmva.predictors.range_search import RangeSearch, spreads_of
from pytmva.tmva.xml.base import NotExactError, Setup, Written
from pytmva.tmva.xml.markup import Lines, digits, element
from pytmva.tmva.xml.neighbours import check_size


def read_pders(setup: Setup) -> RangeSearch:
    if setup.analysis == "Multiclass" or setup.n_outputs > 1:
        raise ValueError("PDERS has neither several classes nor several targets")
    regression = setup.analysis == "Regression"
    nodes = setup.root.one("Weights/BinaryTree").all("Node")
    for node in nodes:  # the list grows as it is walked
        nodes.extend(node.all("Node"))
    count, width = setup.n_inputs, setup.n_inputs + regression
    table = np.array([node.numbers(width) for node in nodes], np.float32).reshape(-1, width)
    points = table[:, :count].copy()
    weights = np.array([node.number("weight") for node in nodes], np.float32)
    is_first = np.array([node["type"] in ("0", "Signal") for node in nodes], bool)
    members = (
        np.ones((len(nodes), 1), bool) if regression else np.column_stack([is_first, ~is_first])
    )
    if not all(weights[rows].sum(dtype=np.float64) > 0 for rows in members.T):
        raise ValueError("the stored events of a class have no positive weight")
    is_signal = is_first if _signal_is_first(setup.classes) else ~is_first
    return RangeSearch(
        setup.n_inputs,
        points,
        weights,
        is_signal,
        spreads_of(points, weights, members, "Adaptive"),
        float(setup.option("DeltaFrac", "3")),
        "Adaptive",
        "Box",
        float(setup.option("NEventsMin", "100")),
        float(setup.option("NEventsMax", "200")),
        math.ceil(min(float(setup.option("MaxVIterations", "150")), 1e9)),
        float(setup.option("InitialScale", "0.99")),
        float(setup.option("GaussSigma", "0.1")),
        1.0 if regression else _odds(weights, is_first),
        table[:, count:].copy() if regression else None,
    )


def write_pders(model: Model) -> Written:
    pders = model.predictor
    assert isinstance(pders, RangeSearch)
    if pders.n_outputs > 1:
        raise NotExactError("TMVA's PDERS has only one output")
    is_first = pders.is_signal == (bool(model.targets) or _signal_is_first(model.classes))
    check_size(pders)
    odds = 1 if model.targets else _odds(pders.weights, is_first)
    if not math.isclose(pders.odds, odds, rel_tol=1e-5):
        raise NotExactError("TMVA's PDERS swaps the classes' total weights if signal is not first")
    if pders.mode != "Adaptive" or pders.kernel not in ("Box", "Sphere"):
        raise NotExactError("TMVA's Reader would use VolumeRangeMode=Adaptive:KernelEstimator=Box")
    if np.isinf(pders.spreads).any():
        raise NotExactError("TMVA's PDERS finds no events if a variable is constant")
    options = {
        "VolumeRangeMode": pders.mode,
        "KernelEstimator": pders.kernel,
        "DeltaFrac": pders.size,
        "NEventsMin": pders.fewest,
        "NEventsMax": pders.most,
        "MaxVIterations": pders.iterations,
        "InitialScale": pders.initial_scale,
        "GaussSigma": pders.sigma,
    }
    nodes = _node_lines(pders, is_first, np.arange(len(is_first)), "s", 0)
    tree = element("BinaryTree", nodes, type="BinarySearchTree")
    return Written("PDERS", model.task, options, element("Weights", tree))


def _signal_is_first(classes: tuple[str, ...]) -> bool:
    return "Signal" not in classes[1:]


def _odds(weights: Float32s, is_first: Bools) -> float:
    """TMVA takes the first class for the signal here, whichever it is."""
    return float(weights[is_first].sum(dtype=np.float64) / weights[~is_first].sum(dtype=np.float64))


def _node_lines(
    pders: RangeSearch, is_first: Bools, rows: Integers, side: str, depth: int
) -> Lines:
    """Split at the median. TMVA's search finds a value equal to the node's on either side."""
    selector, middle = depth % pders.n_inputs, len(rows) // 2
    rows = rows[pders.points[rows, selector].argpartition(middle)]
    own = rows[middle]

    def content() -> Lines:
        yield digits(
            np.append(pders.points[own], [] if pders.targets is None else pders.targets[own])
        )
        for place, part in ("l", rows[:middle]), ("r", rows[middle + 1 :]):
            if len(part):
                yield from _node_lines(pders, is_first, part, place, depth + 1)

    return element(
        "Node",
        content(),
        pos=side,
        depth=depth,
        selector=selector,
        weight=float(pders.weights[own]),
        type=int(not is_first[own]),
        NVars=pders.n_inputs,
    )
