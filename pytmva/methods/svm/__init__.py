"""The support vector machine, with a soft margin."""

from dataclasses import replace

import numpy as np

from pytmva import log
from pytmva._arrays import Array, Float32s, Float64s
from pytmva.data.sample import Sample, TrainingData
from pytmva.errors import warn
from pytmva.methods.base import Fit, Method, Ranking
from pytmva.methods.svm.dual import solve_dual
from pytmva.methods.svm.landmarks import solve_on_landmarks
from pytmva.methods.svm.options import SVMOptions
from pytmva.methods.svm.problem import Events, Solution
from pytmva.methods.svm.tuning import kernel_of, tuned
from pytmva.methods.trees.negative_weights import cancel_negative_weights
from pytmva.numerics.kernel_functions import Kernel, slopes
from pytmva.numerics.statistics import moments
from pytmva.predictors.support_vectors import SupportVectors

_MEASURE = "slope times width"
_RANKING_EVENTS = 250  # or up to twice as many


def fit(data: TrainingData, options: SVMOptions) -> Fit:
    options = options.for_task(data.task)
    if data.task == "Regression":
        return _fit_targets(data, options)
    if (data.training.weights < 0).any():
        log.info("An event of negative weight counts as one of the other class.")
    options, history = tuned(data, options)
    events = Events.of(data.training, data.signal_class)
    function = kernel_of(options, len(data.variables))
    vectors, coefficients, offset, _ = _solve(events, len(events.labels), function, options)
    predictor = SupportVectors(len(data.variables), function, vectors, coefficients, offset)
    scores = _mean_squared_slopes(function, vectors, coefficients, events.values, events.weights)
    return Fit(predictor, options, Ranking(_MEASURE, np.sqrt(scores)), history)


def _fit_targets(data: TrainingData, options: SVMOptions) -> Fit:
    """Fit a machine to each standardised target. They share their kernel, C and Epsilon."""
    sample, count = data.training, len(data.variables)
    if (sample.weights < 0).any():
        log.info("Negative weights are cancelled against positive ones nearby.")
        table, alike = np.hstack([sample.values, sample.targets]), np.ones(len(sample), bool)
        sample = replace(sample, weights=cancel_negative_weights(table, alike, sample.weights))
    _, centres, covariance = moments(sample.targets, sample.weights)
    widths = np.sqrt(covariance.diagonal())

    def standardised(sample: Sample) -> Sample:
        targets = (sample.targets - centres) / np.where(widths > 0, widths, 1)
        return replace(sample, targets=targets.astype(np.float32))[sample.weights != 0]

    sample = standardised(sample)
    data = replace(data, training=sample, validation=standardised(data.validation))
    options, history = tuned(data, options)
    function = kernel_of(options, count)
    problems = (Events.of_target(sample, j, options.epsilon or 0) for j in range(len(widths)))
    vectors, coefficients, offsets, _ = zip(
        *(_solve(events, len(sample), function, options) for events in problems), strict=True
    )
    shared, places = np.unique(np.concatenate(vectors), axis=0, return_inverse=True)
    owners = np.repeat(np.arange(len(widths)), list(map(len, vectors)))
    rows = np.zeros((len(widths), len(shared)))
    np.add.at(rows, (owners, places), np.concatenate(coefficients))
    restored = rows * widths[:, None], 0.0, tuple((centres + widths * offsets).tolist())
    scores = [
        _mean_squared_slopes(function, shared, row, sample.values, sample.weights) for row in rows
    ]
    ranking = Ranking(_MEASURE, np.sqrt(np.mean(scores, axis=0)))
    return Fit(SupportVectors(count, function, shared, *restored), options, ranking, history)


def _solve(events: Events, size: int, function: Kernel, options: SVMOptions) -> Solution:
    """`size` is the number of training events that `events` stand for."""
    assert options.cost is not None
    problem = events, function, options.cost, options.tolerance, options.most_passes
    if size <= options.most_exact:
        solution = solve_dual(*problem)
    else:
        log.info(
            f"With over {options.most_exact:,} events (MaxExactEvents), the SVM is approximated by "
            f"Nyström's method, on {options.landmarks:,} landmarks (NLandmarks)."
        )
        solution = solve_on_landmarks(*problem, options.landmarks, options.seed)
    vectors, coefficients, offset, converged = solution
    if not converged:
        warn(
            f"The SVM stopped before it reached Tol={options.tolerance:g}. Raise MaxIter, lower C, "
            "or scale the variables with a VarTransform."
        )
    if options.kernel == "Linear":  # the sum of the support vectors does the work of them all
        vectors, coefficients = (coefficients @ vectors)[None].astype(np.float32), np.ones(1)
    return Solution(vectors, coefficients, offset, converged)


def _mean_squared_slopes(
    function: Kernel, vectors: Float32s, coefficients: Float64s, values: Float32s, weights: Array
) -> Float64s:
    """How far the output typically moves when a variable does so by its standard deviation."""
    rows = slice(None, None, max(1, len(values) // _RANKING_EVENTS))
    values, weights = values[rows], weights[rows]
    gradients = slopes(function, vectors, coefficients, values)
    squares = np.average(np.square(gradients), axis=0, weights=weights)
    return squares * moments(values, weights).variance


SVM = Method(SVMOptions, fit, tasks=("Classification", "Regression"))
