"""SVM. TMVA labels signal -1, so every sign of a classifier is the opposite of ours."""

import numpy as np

from pytmva.errors import WeightFileError
from pytmva.model import Model
from pytmva.numerics.kernel_functions import GAUSSIAN, POLYNOMIAL, Kernel
from pytmva.predictors.support_vectors import SupportVectors
from pytmva.tmva.xml.base import NotExactError, Setup, Written
from pytmva.tmva.xml.elements import Element
from pytmva.tmva.xml.markup import element, joined, matrix
from pytmva.tmva.xml.numbers import float32s

_LEADING = 4  # a vector's number, label, alpha, and the alpha that regression subtracts


def read_svm(setup: Setup) -> SupportVectors:
    if setup.analysis == "Multiclass" or setup.n_outputs > 1:
        raise ValueError("SVM has neither several classes nor several targets")
    weights, width = setup.root.one("Weights"), _LEADING + setup.n_inputs
    rows = [vector.numbers(width) for vector in weights.all("SupportVector")]
    if len(rows) != weights.integer("NSupVec"):
        raise ValueError("NSupVec does not count the support vectors")
    table = np.array(rows, np.float32).reshape(-1, width)
    offset, regression = float(np.float32(weights.number("fBparm"))), setup.analysis == "Regression"
    _, labels, alphas, opposed = table[:, :_LEADING].T
    return SupportVectors(
        setup.n_inputs,
        _read_kernel(setup, weights),
        table[:, _LEADING:].copy(),
        np.array([alphas - opposed] if regression else -labels * alphas, np.float64),
        offset,
        (0.0,) * regression,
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
    if machine.n_outputs > 1:
        raise NotExactError("TMVA's SVM has only one target")
    shape, scales, theta, order = machine.kernel
    vectors, coefficients = machine.vectors, machine.coefficients.ravel()
    if shape == GAUSSIAN:
        name = "RBF" if (scales == scales[0]).all() else "MultiGauss"
    elif shape == POLYNOMIAL:
        name, vectors = "Polynomial", vectors * scales
    else:
        raise NotExactError("TMVA has no sigmoid kernel")
    opposed = (-coefficients).clip(0) if model.targets else 0 * coefficients
    alphas = abs(coefficients) - opposed
    leading = [np.arange(len(vectors)), -np.sign(coefficients), alphas, opposed]
    parts = [matrix("SupportVector", row) for row in np.column_stack([*leading, vectors])]
    for tag, end in ("Maxima", 1), ("Minima", -1):  # required, and never used
        parts.append(element(tag, **{f"Var{j}": end for j in range(machine.n_inputs)}))
    weights = element(
        "Weights",
        joined(parts),
        fBparm=machine.offset + sum(machine.target_offsets),
        fGamma=float(scales[0]),
        fGammaList=",".join(map(repr, scales.tolist())) if name == "MultiGauss" else "",
        fTheta=theta,
        fOrder=order,
        NSupVec=len(vectors),
    )
    return Written("SVM", model.task, {"Kernel": name}, weights)
