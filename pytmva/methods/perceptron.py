"""Rosenblatt's perceptron: one step node, which is a plane cut."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pytmva import log
from pytmva._arrays import Float32s, Float64s, Integers
from pytmva._jit import kernel
from pytmva.data.sample import TrainingData
from pytmva.methods.base import Fit, Method, Ranking
from pytmva.methods.networks.options import MAX_EPOCHS, SeededOptions
from pytmva.methods.networks.problem import Problem
from pytmva.options import option
from pytmva.predictors.network import Dense


@dataclass(frozen=True, kw_only=True)
class PerceptronOptions(SeededOptions):
    transformations: str = option(
        "VarTransform", "None", "Transform the variables first, with a chain such as G,D."
    )
    epochs: int = option("NCycles", 100, "The most epochs.", at_least=1, at_most=MAX_EPOCHS)
    output: Literal["Distance", "Step"] = option(
        "Output",
        "Distance",
        "Step is 1 on the signal's side of the plane, else 0. Distance is the signed distance "
        "from it in standardised variables, which gives a whole ROC curve.",
    )


def fit(data: TrainingData, options: PerceptronOptions) -> Fit:
    """Where no plane separates the classes the rule never settles, but the mean plane does."""
    options = options.for_task(data.task)
    problem = Problem.of(data, 0, options.balance, options.seed)
    events, random = problem.training, np.random.default_rng(options.seed)
    counted = np.flatnonzero(events.weights)
    plane, total = np.zeros((2, problem.n_inputs + 1))
    errors = []
    with log.progress("Epochs", options.epochs) as advance:
        for _ in range(options.epochs):
            rows = events.draw(len(events), random)
            errors.append(_apply_rule(events.drawing_table, rows, plane, total) / len(events))
            advance(1)
            # An epoch can miss the lightest events, so all of them have the last word.
            if not errors[-1] and not _apply_rule(events.drawing_table, counted, plane, total):
                log.info(f"A plane separates the training classes after {len(errors)} epochs.")
                total = plane
                break
    total /= np.linalg.norm(total[:-1]) or 1
    node = Dense(total[None].astype(np.float32), "step" if options.output == "Step" else "linear")
    return Fit(
        problem.predictor([node], "identity"),
        options,
        Ranking("squared weights", np.square(total[:-1])),
        {"epoch": np.arange(1.0, len(errors) + 1), "share misclassified": np.array(errors)},
    )


@kernel
def _apply_rule(events: Float32s, rows: Integers, plane: Float64s, total: Float64s) -> int:
    """Move the plane towards each event on its wrong side, and add every plane to `total`."""
    size, mistakes = len(plane), 0
    for row in rows:
        event, side = events[row], 0.0
        for j in range(size):
            side += plane[j] * event[j]
        sign, weight = 2 * event[size] - 1, event[size + 1]
        if sign * side <= 0:
            mistakes += 1
            for j in range(size):
                plane[j] += weight * sign * event[j]
        for j in range(size):
            total[j] += plane[j]
    return mistakes


PERCEPTRON = Method(PerceptronOptions, fit, linear=True)
