"""PDEFoam: cells that each hold a class's share of the events, or the mean of a target."""

from dataclasses import replace

import numpy as np

from pytmva import log
from pytmva.data.sample import Sample, TrainingData
from pytmva.data.subsets import rows_worth
from pytmva.errors import OptionError
from pytmva.methods.base import Fit, Method, Ranking, report_idle
from pytmva.methods.lone_tree import node_boxes
from pytmva.methods.pdefoam.cells import Space, divide
from pytmva.methods.pdefoam.options import Kernel, PDEFoamOptions
from pytmva.methods.scoring import outputs
from pytmva.methods.several_tasks import ALL_TASKS
from pytmva.methods.trees.tree import Tree, as_forest
from pytmva.methods.truth import ideal_outputs
from pytmva.methods.validating import Division
from pytmva.numerics.roc import RocCurve
from pytmva.predictors.foam import Foam
from pytmva.predictors.forest import Forest, Link

_VALIDATION_FRACTION = 0.25
_CHECKED_PER_CLASS = 10_000
_BOX_SHARE = 1 / 15
_FEWEST_CELLS, _MOST_CELLS = 8, 4000  # roughly, of the foams that are tried
_SMOOTH_KERNELS: tuple[Kernel, ...] = ("LinNeighbors", "Gauss")


def fit(data: TrainingData, options: PDEFoamOptions) -> Fit:
    if options.votes and data.task != "Classification":
        raise OptionError(f"UseYesNoCell is for two classes, not for {data.task}.")
    if options.logic != "None" and data.task == "Regression":
        raise OptionError("DTLogic separates classes. For Regression, leave it at None.")
    data = replace(data, training=data.training[data.training.weights != 0])
    if options.least_events is None:
        options = _chosen(data, options)
    options = replace(options, kernel=options.kernel or "None")
    report_idle(["VolFrac"] if options.box_share and options.kernel != "Gauss" else [])
    space = Space.of(data.training, options)
    foams = _foams(data, space, options)
    gains = np.array(
        [np.bincount(f.nodes["variable"], f.nodes["gain"], len(data.variables)) for f in foams]
    )
    shares = (gains / gains.sum(axis=1, keepdims=True).clip(min=1e-300)).mean(axis=0)
    return Fit(_predictor(data, space, foams, options), options, Ranking("gain of splits", shares))


def _chosen(data: TrainingData, options: PDEFoamOptions) -> PDEFoamOptions:
    """Halve Nmin until that has twice failed to help on unseen events, with either kernel."""
    sample, unseen, _ = Division.of(data, _VALIDATION_FRACTION, options.seed)
    if data.task != "Multiclass":  # whose loss needs the classes in their true proportions
        unseen = unseen[rows_worth(unseen, _CHECKED_PER_CLASS)]
    space, least = Space.of(sample, options), max(len(sample) // _FEWEST_CELLS, 1)
    best, lowest = replace(options, least_events=least), np.inf
    while least > len(sample) // _MOST_CELLS and 4 * least >= (best.least_events or 0):
        foams = _foams(data, space, replace(options, least_events=least))
        for kernel in [options.kernel] if options.kernel else _SMOOTH_KERNELS:
            trial = replace(options, least_events=least, kernel=kernel)
            loss = _loss(data, _predictor(data, space, foams, trial), unseen)
            if loss < lowest:
                best, lowest = trial, loss
        least //= 2
    log.info(f"On validation events, Nmin={best.least_events}:Kernel={best.kernel} does best.")
    return best


def _loss(data: TrainingData, predictor: Forest | Foam, sample: Sample) -> float:
    truth = ideal_outputs(data, sample).astype(np.float64)
    scores = outputs(predictor, sample.values)
    if data.task == "Classification":
        return -RocCurve.of(scores[:, 0], truth[:, 0] > 0, sample.weights).area()
    spread = truth.std(axis=0)
    return float(np.sum(sample.weights @ np.square((scores - truth) / np.where(spread, spread, 1))))


def _foams(data: TrainingData, space: Space, options: PDEFoamOptions) -> list[Tree]:
    is_share = data.task != "Regression"
    truths = ideal_outputs(data, space.sample).astype(np.float64).T
    return [divide(space, truth, options, is_share) for truth in truths]


def _predictor(
    data: TrainingData, space: Space, foams: list[Tree], options: PDEFoamOptions
) -> Forest | Foam:
    count, shares = len(data.variables), data.task == "Multiclass"
    if options.kernel == "None":
        if options.votes:
            foams = [f._replace(values=2 * (f.values >= 0.5).astype(np.float32) - 1) for f in foams]
        link: Link = "shares" if shares else "mean" if len(foams) == 1 else "sum"
        return as_forest(foams, count, link, len(foams))
    boxes = np.concatenate([node_boxes(foam.nodes, count) for foam in foams])
    return Foam(
        count,
        as_forest(foams, count, "sum").trees,
        boxes.clip(space.ranges[:, :1], space.ranges[:, 1:]).astype(np.float64, order="C"),
        (options.box_share or _BOX_SHARE) / 2 if options.kernel == "Gauss" else None,
        "vote" if options.votes else "shares" if shares else "none",
    )


PDE_FOAM = Method(PDEFoamOptions, fit, tasks=ALL_TASKS)
