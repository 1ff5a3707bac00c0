"""Fisher's discriminant: the axis along which the class means lie most widths apart."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pytmva.data.sample import TrainingData
from pytmva.methods.base import Fit, Method, MethodOptions, Ranking
from pytmva.methods.linear import Classes, plane
from pytmva.numerics.statistics import solve
from pytmva.options import option

_LEAST_WITHIN_SHARE = 1e-12  # bounds the output where the classes have no spread of their own


@dataclass(frozen=True, kw_only=True)
class FisherOptions(MethodOptions):
    method: Literal["Fisher", "Mahalanobis"] = option(
        "Method",
        "Fisher",
        "Invert the covariance within the classes, or (Mahalanobis) within and between them. "
        "Only the scale of the output differs.",
    )


def fit(data: TrainingData, options: FisherOptions) -> Fit:
    classes = Classes.of(data)
    total = classes.signal.covariance + classes.background.covariance + classes.between
    # The total covariance gives the same axis as that within the classes, and keeps a direction
    # that separates them perfectly, in which the other is singular.
    axis = solve(total, classes.mean, classes.difference)
    if options.method == "Fisher":  # rescale by the Sherman-Morrison formula
        within_share = 1 - classes.share_product * float(axis @ classes.difference)
        axis /= max(abs(within_share), _LEAST_WITHIN_SHARE)
    midpoint = (classes.signal.mean + classes.background.mean) / 2

    variance = np.abs(total.diagonal())
    power = classes.between.diagonal() / np.where(variance > 0, variance, 1)
    return Fit(
        plane(np.sqrt(classes.share_product) * axis, midpoint),
        options,
        Ranking("variance between classes", power),
    )


FISHER = Method(FisherOptions, fit, linear=True)
