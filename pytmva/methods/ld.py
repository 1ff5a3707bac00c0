"""The linear discriminant: a weighted least-squares fit to the targets, or to ±0.5 for a class."""

import numpy as np

from pytmva.data.sample import TrainingData
from pytmva.methods.base import Fit, Method, MethodOptions, Ranking
from pytmva.methods.linear import Classes, plane
from pytmva.numerics.statistics import moments, solve
from pytmva.predictors.linear import Linear

_MEASURE = "slope times width"


def fit(data: TrainingData, options: MethodOptions) -> Fit:
    if data.task == "Regression":
        return _fit_targets(data, options)
    classes = Classes.of(data)
    covariance = (
        classes.signal_share * classes.signal.covariance
        + (1 - classes.signal_share) * classes.background.covariance
        + classes.between
    )
    slopes = solve(covariance, classes.mean, classes.share_product * classes.difference)
    return Fit(
        plane(slopes, classes.mean / 2),  # TMVA's offset, so that cuts on the output carry over
        options,
        Ranking(_MEASURE, np.abs(slopes) * np.sqrt(np.abs(covariance.diagonal()))),
    )


def _fit_targets(data: TrainingData, options: MethodOptions) -> Fit:
    sample, count = data.training, len(data.variables)
    _, mean, covariance = moments(np.hstack([sample.values, sample.targets]), sample.weights)
    inputs = covariance[:count, :count]
    slopes = np.array([solve(inputs, mean[:count], row) for row in covariance[count:, :count]])
    widths = np.sqrt(np.abs(covariance.diagonal()))
    standardised = slopes * widths[:count] / np.where(widths > 0, widths, np.inf)[count:, None]
    return Fit(
        Linear(count, slopes, mean[count:] - slopes @ mean[:count]),
        options,
        Ranking(_MEASURE, np.sqrt(np.square(standardised).mean(axis=0))),
    )


LD = Method(MethodOptions, fit, linear=True, tasks=("Classification", "Regression"))
