"""PDERS, whose file holds the training events as the nodes of a binary search tree.

TMVA's Reader never acts on VolumeRangeMode and KernelEstimator: it takes Adaptive and Box.
"""

import math

import numpy as np

from pytmva._arrays import Bools, Float32s, Integers
from pytmva.errors import WeightFileError
from pytmva.model import Model
from pytmva.predictors.range_search import RangeSearch, spreads_of
from pytmva.tmva.xml.base import NotExactError, Setup, Written
from pytmva.tmva.xml.markup import Lines, digits, element
from pytmva.tmva.xml.neighbours import check_size


def read_pders(setup: Setup) -> RangeSearch:
    if setup.analysis != "Classification":
        raise WeightFileError("pytmva reads PDERS only for two classes")
    nodes = setup.root.one("Weights/BinaryTree").all("Node")
    for node in nodes:  # the list grows as it is walked
        nodes.extend(node.all("Node"))
    points = np.array([node.numbers(setup.n_inputs) for node in nodes], np.float32)
    weights = np.array([node.number("weight") for node in nodes], np.float32)
    is_first = np.array([node["type"] in ("0", "Signal") for node in nodes], bool)
    if not all(weights[rows].sum(dtype=np.float64) > 0 for rows in (is_first, ~is_first)):
        raise ValueError("the stored events of a class have no positive weight")
    names = [each["Name"] for each in setup.root.all("Classes/Class")]
    is_signal = is_first if _signal_is_first(names) else ~is_first
    return RangeSearch(
        setup.n_inputs,
        points,
        weights,
        is_signal,
        spreads_of(points, weights, is_signal, "Adaptive"),
        float(setup.option("DeltaFrac", "3")),
        "Adaptive",
        "Box",
        float(setup.option("NEventsMin", "100")),
        float(setup.option("NEventsMax", "200")),
        math.ceil(min(float(setup.option("MaxVIterations", "150")), 1e9)),
        float(setup.option("InitialScale", "0.99")),
        float(setup.option("GaussSigma", "0.1")),
        _odds(weights, is_first),
    )


def write_pders(model: Model) -> Written:
    pders = model.predictor
    assert isinstance(pders, RangeSearch)
    is_first = pders.is_signal == _signal_is_first(list(model.classes))
    check_size(pders)
    if not math.isclose(pders.odds, _odds(pders.weights, is_first), rel_tol=1e-5):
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
    return Written("PDERS", "Classification", options, element("Weights", tree))


def _signal_is_first(classes: list[str]) -> bool:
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
        yield digits(pders.points[own])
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
