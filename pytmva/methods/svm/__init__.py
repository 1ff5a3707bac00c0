"""The support vector machine, with a soft margin."""

import numpy as np

from pytmva import log
from pytmva.data.sample import TrainingData
from pytmva.errors import warn
from pytmva.methods.base import Fit, Method, Ranking
from pytmva.methods.svm.dual import solve_dual
from pytmva.methods.svm.landmarks import solve_on_landmarks
from pytmva.methods.svm.options import SVMOptions
from pytmva.methods.svm.problem import Events
from pytmva.methods.svm.tuning import kernel_of, tuned
from pytmva.numerics.kernel_functions import slopes
from pytmva.numerics.statistics import moments
from pytmva.predictors.support_vectors import SupportVectors

_RANKING_EVENTS = 250  # or up to twice as many


def fit(data: TrainingData, options: SVMOptions) -> Fit:
    if (data.training.weights < 0).any():
        log.info("An event of negative weight counts as one of the other class.")
    options, history = tuned(data, options)
    events, function = (
        Events.of(data.training, data.signal_class),
        kernel_of(options, len(data.variables)),
    )
    assert options.cost is not None
    problem = events, function, options.cost, options.tolerance, options.most_passes
    if len(events.labels) <= options.most_exact:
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
    predictor = SupportVectors(len(data.variables), function, vectors, coefficients, offset)
    return Fit(predictor, options, _ranking(predictor, events), history)


def _ranking(machine: SupportVectors, events: Events) -> Ranking:
    """How far the output typically moves when a variable does so by its standard deviation."""
    rows = slice(None, None, max(1, len(events.labels) // _RANKING_EVENTS))
    values, weights = events.values[rows], events.weights[rows]
    gradients = slopes(machine.kernel, machine.vectors, machine.coefficients, values)
    squares = np.average(np.square(gradients), axis=0, weights=weights)
    return Ranking("slope times width", np.sqrt(squares * moments(values, weights).variance))


SVM = Method(SVMOptions, fit)
