"""The linear discriminant: a weighted least-squares fit to +0.5 for signal, -0.5 for background."""

import numpy as np

from pytmva.data.sample import TrainingData
from pytmva.methods.base import Fit, Method, MethodOptions, Ranking
from pytmva.methods.linear import Classes, plane
from pytmva.numerics.statistics import solve


def fit(data: TrainingData, options: MethodOptions) -> Fit:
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
        Ranking("slope times width", np.abs(slopes) * np.sqrt(np.abs(covariance.diagonal()))),
    )


LD = Method(MethodOptions, fit, linear=True)
