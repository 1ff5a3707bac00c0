"""BDT and DT. Every forest is written as a BDT, the type that all of TMVA's clients read."""

import functools
import itertools
import re
from collections.abc import Iterator

import numpy as np

from pytmva._arrays import LARGEST, Float64s
from pytmva.data.sample import Task
from pytmva.model import Model
from pytmva.predictors.forest import Forest, Link
from pytmva.predictors.trees import LEAF, Trees
from pytmva.tmva.xml.base import NotExactError, Setup, Written
from pytmva.tmva.xml.elements import Element
from pytmva.tmva.xml.markup import element
from pytmva.tmva.xml.nodes import Response, StoredTrees
from pytmva.tmva.xml.preselections import preselection_attributes, read_preselections

_AVERAGING = ("adaboost", "realadaboost", "adacost", "bagging", "adaboostr2")
_BOOST_TYPES: dict[tuple[Task, Link], str] = {
    ("Classification", "mean"): "AdaBoost",
    ("Classification", "tanh"): "Grad",
    ("Multiclass", "softmax"): "Grad",
    ("Regression", "mean"): "Bagging",
    ("Regression", "median"): "AdaBoostR2",
    ("Regression", "sum"): "Grad",
}
# Written for the record: TMVA knows them, and its Reader takes any number or flag for them.
_RECORDED = (
    *("MaxDepth", "MinNodeSize", "nCuts", "Shrinkage", "AdaBoostBeta", "NodePurityLimit"),
    *("UseBaggedBoost", "BaggedSampleFraction", "UseRandomisedTrees", "UseNvars", "UseFisherCuts"),
)
_PLAIN_VALUE = re.compile(r"True|False|[-+.0-9e]+%?")


def read_bdt(setup: Setup) -> Forest:
    section = setup.root.one("Weights")
    stored = _stored_trees(section)
    boost = setup.option("BoostType", "AdaBoost")
    link: Link
    if boost != "grad" and boost not in _AVERAGING:
        raise ValueError(f"BoostType '{boost}' is not one of TMVA's")
    if setup.analysis == "Multiclass":
        link = "softmax"
    elif setup.analysis == "Regression":
        link = "sum" if boost == "grad" else "median" if boost == "adaboostr2" else "mean"
    else:
        link = "tanh" if boost == "grad" else "mean"

    classifies = setup.analysis == "Classification"
    response: Response = "purity"
    if section.integer("TreeType" if "TreeType" in section.attributes else "AnalysisType") == 1:
        response = "res"
    elif classifies and link == "mean" and setup.flag("UseYesNoLeaf", True):
        response = "nType"
    trees = stored.build(setup.n_inputs, response)
    weights = stored.weights if link in ("mean", "median") else np.ones(len(trees))
    offsets = stored.weights[:1] if link == "sum" else np.zeros(setup.n_outputs)
    preselects = classifies and setup.flag("DoPreselection", False)
    preselections = read_preselections(section, setup.n_inputs) if preselects else ()
    return Forest(setup.n_inputs, trees, weights, link, offsets, preselections)


def read_dt(setup: Setup) -> Forest:
    setup.require_classification()
    # TMVA writes the tree beside <Weights>, where its own Reader then fails to find it.
    stored = _stored_trees(setup.root if setup.root.trees else setup.root.one("Weights"))
    trees = stored.build(setup.n_inputs, "nType" if setup.flag("UseYesNoLeaf", True) else "purity")
    if len(trees) != 1:
        raise ValueError(f"a DT has one tree, not {len(trees)}")
    return Forest(setup.n_inputs, trees, np.ones(1), "mean", np.zeros(1))


def _stored_trees(parent: Element) -> StoredTrees:
    if parent.trees is None or any(tree.attributes for tree in parent.all("BinaryTree")):
        raise ValueError(f'<{parent.tag}> lacks trees that all have type="DecisionTree"')
    return parent.trees


def write_forest(model: Model) -> Written:
    forest = model.predictor
    if not isinstance(forest, Forest):
        raise NotExactError("TMVA's BDT holds only trees")
    analysis = _analysis(model, forest)
    leaves = forest.trees.value[forest.trees.variable == LEAF]
    response: Response = "res"
    if (analysis, forest.link) == ("Classification", "mean"):
        response = "nType" if (abs(leaves) == 1).all() else "purity"
    if forest.preselections and analysis != "Classification":
        raise NotExactError("TMVA applies preselections only in two-class classification")

    options = {
        "NTrees": len(forest.trees),
        "BoostType": _BOOST_TYPES[analysis, forest.link],
        "UseYesNoLeaf": response == "nType",
        "DoPreselection": bool(forest.preselections),
    }
    for name in _RECORDED:
        if _PLAIN_VALUE.fullmatch(value := str(model.options.get(name))):
            options[name] = value
    weights = element(
        "Weights",
        _tree_lines(forest.trees, _boost_weights(forest), response),
        **preselection_attributes(forest.preselections, forest.n_inputs),
        NTrees=len(forest.trees),
        AnalysisType=int(response == "res"),
    )
    return Written("BDT", analysis, options, weights)


def _analysis(model: Model, forest: Forest) -> Task:
    analysis = model.task
    n_outputs = len(model.classes) if analysis == "Multiclass" else 1
    if (analysis, forest.link) not in _BOOST_TYPES or forest.n_outputs != n_outputs:
        raise NotExactError(
            f"TMVA's BDT has no {analysis.lower()} with the link '{forest.link}' "
            f"and {forest.n_outputs} output(s)"
        )
    return analysis


def _boost_weights(forest: Forest) -> Float64s:
    """Return each tree's boostWeight. Grad uses only the first, as a regression's offset."""
    if forest.link in ("mean", "median"):
        if forest.weights.sum() < 1e-15 or abs(forest.weights).max() > LARGEST:
            raise NotExactError("the trees' weights are too small or too large for TMVA")
        return forest.weights
    if (forest.weights != 1).any() or (forest.link != "sum" and forest.offsets.any()):
        raise NotExactError("TMVA's gradient boosting has no weights or offset for its trees")
    weights = forest.weights.copy()
    if forest.link == "sum":
        weights[0] = forest.offsets[0]
        if weights[0] != np.float32(weights[0]):
            raise NotExactError("TMVA would round the regression's offset to float32")
    return weights


def _tree_lines(trees: Trees, weights: Float64s, response: Response) -> Iterator[str]:
    """Yield the trees. Nodes are far too many to go through `element`, and hold no user's text."""
    all_cuts = trees.cut.clip(-LARGEST, LARGEST)
    for index, (start, stop) in enumerate(itertools.pairwise(trees.starts.tolist())):
        weight = float(weights[index])
        yield f'<BinaryTree type="DecisionTree" boostWeight="{weight}" itree="{index}">'
        variables, lefts = trees.variable[start:stop].tolist(), trees.left[start:stop].tolist()
        cuts, values = all_cuts[start:stop].tolist(), trees.value[start:stop].tolist()
        pending: list[tuple[int | None, str, int]] = [(0, '  <Node pos="s" depth="0"', 0)]
        while pending:
            node, tag, depth = pending.pop()
            if node is None:
                yield tag
            elif variables[node] == LEAF:
                leaf = _leaf(values[node], response)
                yield f'{tag} NCoef="0" IVar="-1" Cut="0" cType="1" {leaf}/>'
            else:
                yield (
                    f'{tag} {_test(trees, variables[node])} Cut="{cuts[node]:.9g}" cType="1" '
                    'res="0" rms="0" purity="0.5" nType="0">'
                )
                (end, right, left), first = _tags_within(depth), lefts[node]
                pending += (None, end, 0), (first + 1, right, depth + 1), (first, left, depth + 1)
        yield "</BinaryTree>"


@functools.cache
def _tags_within(depth: int) -> tuple[str, str, str]:
    """Return the end of a node at this depth, and the starts of its right and left children."""
    indent = "  " * (depth + 1)
    right, left = (f'{indent}  <Node pos="{side}" depth="{depth + 1}"' for side in "rl")
    return f"{indent}</Node>", right, left


def _test(trees: Trees, variable: int) -> str:
    n_inputs = trees.planes.shape[1] - 1
    if variable < n_inputs:
        return f'NCoef="0" IVar="{variable}"'
    plane = trees.planes[variable - n_inputs].tolist()
    coefficients = " ".join(f'fC{i}="{value!r}"' for i, value in enumerate(plane))
    return f'NCoef="{len(plane)}" {coefficients} IVar="{n_inputs}"'


def _leaf(value: float, response: Response) -> str:
    if response == "res":
        return f'res="{value:.9g}" rms="0" purity="0.5" nType="-99"'
    purity = value if response == "purity" else (value + 1) / 2
    return f'res="-99" rms="0" purity="{purity:.9g}" nType="{1 if purity > 0.5 else -1}"'
