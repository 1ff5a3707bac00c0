"""The support vector machine, with a soft margin."""

import numpy as np

from pytmva import log
from pytmva.data.sample import TrainingData
from pytmva.errors import warn
from pytmva.methods.base import Fit, Method
from pytmva.methods.shuffling import rank_by_shuffling
from pytmva.methods.svm.dual import solve_dual
from pytmva.methods.svm.landmarks import solve_on_landmarks
from pytmva.methods.svm.options import SVMOptions
from pytmva.methods.svm.problem import Events
from pytmva.methods.svm.tuning import kernel_of, tuned
from pytmva.predictors.support_vectors import SupportVectors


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
    return Fit(predictor, options, rank_by_shuffling(predictor, data), history)


SVM = Method(SVMOptions, fit)
