"""Fisher and LD, where coefficient 0 is the offset."""

import numpy as np

from pytmva._arrays import Float64s
from pytmva.model import Model
from pytmva.predictors.linear import Linear
from pytmva.tmva.xml.base import NotExactError, Setup, Written
from pytmva.tmva.xml.markup import element, joined


def read_fisher(setup: Setup) -> Linear:
    setup.require_classification()
    found = setup.root.one("Weights").indexed("Coefficient", "Index", setup.n_inputs + 1)
    return _linear(np.array([[coefficient.number("Value") for coefficient in found]]))


def read_ld(setup: Setup) -> Linear:
    if setup.analysis == "Multiclass":
        raise ValueError("LD has no analysis type Multiclass")
    shape = (setup.n_outputs, setup.n_inputs + 1)
    found = sorted(
        ((element.integer("IndexOut"), element.integer("IndexCoeff")), element.number("Value"))
        for element in setup.root.one("Weights").all("Coefficient")
    )
    places = [place for place, _ in found]
    if len(places) != shape[0] * shape[1] or places != list(np.ndindex(shape)):
        raise ValueError(f"<Weights> lacks {shape[1]} coefficients for each of {shape[0]} outputs")
    return _linear(np.array([value for _, value in found]).reshape(shape))


def write_fisher(model: Model) -> Written:
    table = _table(model)
    if model.targets:
        raise NotExactError("TMVA's Fisher does no regression")
    lines = (element("Coefficient", Index=i, Value=value) for i, value in enumerate(table[0]))
    weights = element("Weights", joined(lines), NCoeff=table.shape[1])
    return Written("Fisher", "Classification", {}, weights)


def write_ld(model: Model) -> Written:
    table = _table(model)
    lines = (
        element("Coefficient", IndexOut=output, IndexCoeff=i, Value=value)
        for (output, i), value in np.ndenumerate(table)
    )
    weights = element("Weights", joined(lines), NOut=len(table), NCoeff=table.shape[1])
    return Written("LD", model.task, {}, weights)


def _linear(table: Float64s) -> Linear:
    return Linear(table.shape[1] - 1, table[:, 1:].copy(), table[:, 0].copy())


def _table(model: Model) -> Float64s:
    linear = model.predictor
    if not isinstance(linear, Linear) or linear.n_outputs != (len(model.targets) or 1):
        raise NotExactError(f"TMVA's {model.method} is one linear function, or one for each target")
    return np.column_stack([linear.offsets, linear.coefficients])
