"""FDA: a formula, and its parameters for one output after another."""

import re

import numpy as np

from pytmva.errors import FormulaError, WeightFileError
from pytmva.model import Model
from pytmva.predictors.function import PARAMETER, Function
from pytmva.tmva.xml.base import NotExactError, Setup, Written
from pytmva.tmva.xml.markup import element, joined

# What ROOT's TFormula, which TMVA uses here, is known to read as we do.
_SHARED = re.compile(
    r"(?:exp|log|log10|sqrt|abs|pow|sin|cos|tan|atan|sinh|cosh|tanh)\(|x\d+|\[\d+\]"
    r"|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[-+/(), ]|\*(?!\*)"
    r"|(?<=[\d)\]])(?:\^|\*\*)\d+(?![\w.]| *(?:\^|\*\*))"  # a plain, whole power
)


def read_function(setup: Setup) -> Function:
    weights = setup.root.one("Weights")
    count = weights.integer("NPars")
    if int(weights.get("NDim", "1")) != setup.n_outputs:
        raise ValueError(f"<Weights> lacks parameters for each of {setup.n_outputs} outputs")
    found = weights.indexed("Parameter", "Index", count * setup.n_outputs)
    parameters = np.array([each.number("Value") for each in found]).reshape(setup.n_outputs, count)
    softmax = setup.analysis == "Multiclass"
    try:
        return Function.of(weights["Formula"], setup.n_inputs, parameters, softmax)
    except FormulaError as error:
        raise WeightFileError(str(error).removesuffix(".")) from None


def write_function(model: Model) -> Written:
    function = model.predictor
    assert isinstance(function, Function)
    if len(model.targets) > 1:
        raise NotExactError("TMVA's FDA gives only the first of several targets")
    if rest := _SHARED.sub("", PARAMETER.sub(r"[\1]", function.program.text)):
        raise NotExactError(f"TMVA's FDA may read {rest!r} in the formula differently")
    outputs, count = function.parameters.shape
    lines = (
        element("Parameter", Index=i, Value=value)
        for i, value in enumerate(function.parameters.ravel())
    )
    weights = element(
        "Weights", joined(lines), NPars=count, NDim=outputs, Formula=function.program.text
    )
    # TMVA's Reader checks these two, and then takes the formula from the weights.
    return Written("FDA", model.task, {"Formula": "(0)", "ParRanges": "(0,1)"}, weights)
