"""SVM. TMVA labels signal -1, so every sign is the opposite of ours."""

import numpy as np

from pytmva.errors import WeightFileError
from pytmva.model import Model
from pytmva.numerics.kernel_functions import GAUSSIAN, POLYNOMIAL, Kernel
from pytmva.predictors.support_vectors import SupportVectors
from pytmva.tmva.xml.base import NotExactError, Setup, Written
from pytmva.tmva.xml.elements import Element
from pytmva.tmva.xml.markup import element, joined, matrix
from pytmva.tmva.xml.numbers import float32s

_LEADING = 4  # a vector's number, label, alpha, and an alpha for regression


def read_svm(setup: Setup) -> SupportVectors:
    setup.require_classification()
    weights, width = setup.root.one("Weights"), _LEADING + setup.n_inputs
    rows = [vector.numbers(width) for vector in weights.all("SupportVector")]
    if len(rows) != weights.integer("NSupVec"):
        raise ValueError("NSupVec does not count the support vectors")
    table = np.array(rows, np.float32).reshape(-1, width)
    return SupportVectors(
        setup.n_inputs,
        _read_kernel(setup, weights),
        table[:, _LEADING:].copy(),
        -(table[:, 1] * table[:, 2]).astype(np.float64),
        float(np.float32(weights.number("fBparm"))),
    )


def _read_kernel(setup: Setup, weights: Element) -> Kernel:
    name, ones = setup.option("Kernel", "RBF"), np.ones(setup.n_inputs, np.float32)
    if name in ("rbf", "gauss"):
        return Kernel(GAUSSIAN, ones * weights.number("fGamma"))
    if name == "multigauss":
        return Kernel(GAUSSIAN, float32s(weights["fGammaList"].strip(", ").split(",")))
    if name == "polynomial":
        return Kernel(POLYNOMIAL, ones, weights.number("fTheta"), weights.integer("fOrder"))
    raise WeightFileError(
        f"its kernel is '{name}', and pytmva reads RBF, MultiGauss and Polynomial"
    )


def write_svm(model: Model) -> Written:
    machine = model.predictor
    if not isinstance(machine, SupportVectors):
        raise NotExactError("TMVA's SVM is a sum over support vectors")
    shape, scales, theta, order = machine.kernel
    vectors, coefficients = machine.vectors, machine.coefficients
    if shape == GAUSSIAN:
        name = "RBF" if (scales == scales[0]).all() else "MultiGauss"
    elif shape == POLYNOMIAL:
        name, vectors = "Polynomial", vectors * scales
    else:
        raise NotExactError("TMVA has no sigmoid kernel")
    leading = [np.arange(len(vectors)), -np.sign(coefficients), abs(coefficients), 0 * coefficients]
    parts = [matrix("SupportVector", row) for row in np.column_stack([*leading, vectors])]
    for tag, end in ("Maxima", 1), ("Minima", -1):  # required, and never used
        parts.append(element(tag, **{f"Var{j}": end for j in range(machine.n_inputs)}))
    weights = element(
        "Weights",
        joined(parts),
        fBparm=machine.offset,
        fGamma=float(scales[0]),
        fGammaList=",".join(map(repr, scales.tolist())) if name == "MultiGauss" else "",
        fTheta=theta,
        fOrder=order,
        NSupVec=len(vectors),
    )
    return Written("SVM", "Classification", {"Kernel": name}, weights)
