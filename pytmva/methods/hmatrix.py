"""The H-matrix: which class's Gaussian an event lies closer to, in chi-square."""

from dataclasses import dataclass

import numpy as np

from pytmva._arrays import Float64s
from pytmva.data.sample import TrainingData
from pytmva.methods.base import Fit, Method, MethodOptions, Ranking
from pytmva.numerics.statistics import Moments, class_moments, inverse, moments
from pytmva.options import option
from pytmva.predictors.chi_squares import ChiSquares
from pytmva.transforms.chain import Chain

_LEAST_VARIANCE = 1e-8  # of that of all events, for a direction in which one class is constant


@dataclass(frozen=True, kw_only=True)
class HMatrixOptions(MethodOptions):
    transformations: str = option(
        "VarTransform",
        "G",
        "Transform the variables first. G makes each one Gaussian.",
        tmva="None",
    )


def fit(data: TrainingData, options: HMatrixOptions) -> Fit:
    sample, count = data.training, len(data.variables)
    classes = class_moments(sample.values, sample.classes == data.signal_class, sample.weights)
    floor = _LEAST_VARIANCE * moments(sample.values, abs(sample.weights)).covariance
    predictor = ChiSquares(
        count,
        (Chain(count), Chain(count)),
        np.array([own.mean for own in classes]),
        np.array([inverse(own.covariance + floor, own.mean) for own in classes]),
    )
    losses = sum(map(_divergence_lost, predictor.means, predictor.inverses, classes[::-1]))
    ranking = Ranking("divergence lost without it", np.asarray(losses))
    return Fit(predictor, options, ranking, parameters=count * (count + 3))


def _divergence_lost(mean: Float64s, inverse: Float64s, other: Moments) -> Float64s:
    """Return half the excess chi-square that each variable adds for events of the other class."""
    spread = other.covariance + np.outer(other.mean - mean, other.mean - mean)
    added, own = (inverse @ spread * inverse).sum(axis=1), inverse.diagonal()
    return (np.divide(added, own, out=np.ones_like(own), where=own > 0) - 1) / 2


HMATRIX = Method(HMatrixOptions, fit)
