"""Rosenblatt's perceptron: one step node, which is a plane cut."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numba import uint64

from pytmva import log
from pytmva._arrays import Float32s, Float64s, Integers
from pytmva._jit import inner, kernel
from pytmva.data.sample import TrainingData
from pytmva.methods.base import Fit, Method, Ranking
from pytmva.methods.networks.options import MAX_EPOCHS, SeededOptions
from pytmva.methods.networks.problem import Problem
from pytmva.numerics.intrinsics import prefetch
from pytmva.options import option
from pytmva.predictors.network import Dense

_ENOUGH_STEPS = 20_000_000
_AHEAD = 16  # events, for which the cache is prepared


@dataclass(frozen=True, kw_only=True)
class PerceptronOptions(SeededOptions):
    transformations: str = option(
        "VarTransform", "None", "Transform the variables first, with a chain such as G,D."
    )
    epochs: int | None = option(
        "NCycles",
        None,
        "The most epochs: 100, or from 200,000 events fewer, down to 5.",
        at_least=1,
        at_most=MAX_EPOCHS,
    )
    output: Literal["Distance", "Step"] = option(
        "Output",
        "Distance",
        "Step is 1 on the signal's side of the plane, else 0. Distance is the signed distance "
        "from it in standardised variables, which gives a whole ROC curve.",
    )


def fit(data: TrainingData, options: PerceptronOptions) -> Fit:
    """Where no plane separates the classes the rule never settles, but the mean plane does."""
    epochs = options.epochs or min(max(_ENOUGH_STEPS // len(data.training), 5), 100)
    options = replace(options.for_task(data.task), epochs=epochs)
    problem = Problem.of(data, 0, options.balance, options.seed)
    events, random = problem.training, np.random.default_rng(options.seed)
    counted = np.flatnonzero(events.weights)
    plane, total = np.zeros((2, problem.n_inputs + 1))
    errors = []
    with log.progress("Epochs", epochs) as advance:
        for _ in range(epochs):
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
    size, mistakes, added = len(plane), 0, 0
    for done, row in enumerate(rows):
        prefetch(events, rows[min(done + _AHEAD, len(rows) - 1)] * events.shape[1])
        event = events[row]
        sign, weight = 2 * event[size] - 1, event[size + 1]
        if sign * _side(plane, event) <= 0:
            for j in range(size):
                total[j] += (done - added) * plane[j]  # for all the events that it has stood
                plane[j] += weight * sign * event[j]
            mistakes, added = mistakes + 1, done
    for j in range(size):
        total[j] += (len(rows) - added) * plane[j]
    return mistakes


@inner
def _side(plane: Float64s, event: Float32s) -> float:
    """In four sums, since each addition to one would wait for the last."""
    a = b = c = d = 0.0
    for k in range(uint64(len(plane) // 4)):
        j = uint64(4) * k
        a += plane[j] * event[j]
        b += plane[j + uint64(1)] * event[j + uint64(1)]
        c += plane[j + uint64(2)] * event[j + uint64(2)]
        d += plane[j + uint64(3)] * event[j + uint64(3)]
    for last in range(len(plane) // 4 * 4, len(plane)):
        a += plane[last] * event[last]
    return a + b + c + d


PERCEPTRON = Method(PerceptronOptions, fit, linear=True)
