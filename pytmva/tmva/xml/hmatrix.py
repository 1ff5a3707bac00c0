"""HMatrix: each class's mean and inverse covariance."""

import numpy as np

from pytmva.model import Model
from pytmva.predictors.chi_squares import ChiSquares
from pytmva.tmva.xml.base import NotExactError, Setup, Written
from pytmva.tmva.xml.markup import element, joined, matrix
from pytmva.tmva.xml.read_transforms import read_class_chains


def read_hmatrix(setup: Setup) -> ChiSquares:
    setup.require_classification()
    weights, count = setup.root.one("Weights"), setup.n_inputs
    means = np.array([weights.one(f"VecMean{side}").numbers(count) for side in "SB"])
    inverses = np.array([weights.one(f"InvHMat{side}").numbers(count**2) for side in "SB"])
    return ChiSquares(count, read_class_chains(setup), means, inverses.reshape(2, count, count))


def write_hmatrix(model: Model) -> Written:
    classes = model.predictor
    if not isinstance(classes, ChiSquares):
        raise NotExactError("TMVA's HMatrix compares two chi-squares")
    parts = [
        *map(matrix, ("VecMeanS", "VecMeanB"), classes.means),
        *map(matrix, ("InvHMatS", "InvHMatB"), classes.inverses),
    ]
    return Written("HMatrix", "Classification", {}, element("Weights", joined(parts)))
