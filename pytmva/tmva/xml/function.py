"""FDA: a formula, and its parameters for one output after another."""

import re

import numpy as np

from pytmva.errors import FormulaError, WeightFileError
from pytmva.model import Model
from pytmva.predictors.function import Function
from pytmva.predictors.program import Program
from pytmva.tmva.xml.base import NotExactError, Setup, Written
from pytmva.tmva.xml.markup import element, joined

# What ROOT's TFormula, which TMVA uses here, is known to read as we do.
_SHARED = re.compile(
    r"(?:exp|log|log10|sqrt|abs|pow|sin|cos|tan|atan|sinh|cosh|tanh)\((?!\d+\))|x\d+"
    r"|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[<>]=?(?![<>])|[-+*/^(), ]"
)


def read_function(setup: Setup) -> Function:
    from pytmva.data.formula.parametric import parametric_steps  # other files need no parser

    weights = setup.root.one("Weights")
    count = weights.integer("NPars")
    if int(weights.get("NDim", "1")) != setup.n_outputs:
        raise ValueError(f"<Weights> lacks parameters for each of {setup.n_outputs} outputs")
    found = weights.indexed("Parameter", "Index", count * setup.n_outputs)
    parameters = np.array([each.number("Value") for each in found]).reshape(setup.n_outputs, count)
    try:
        steps = parametric_steps(weights["Formula"], setup.n_inputs, count)
    except FormulaError as error:
        raise WeightFileError(
            f"its formula is refused: {str(error).splitlines()[0].rstrip('.')}"
        ) from None
    program = Program(weights["Formula"], steps)
    return Function(setup.n_inputs, program, parameters, setup.analysis == "Multiclass")


def write_function(model: Model) -> Written:
    function = model.predictor
    assert isinstance(function, Function)
    if len(model.targets) > 1:
        raise NotExactError("TMVA's FDA gives only the first of several targets")
    if rest := _SHARED.sub("", function.program.text):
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
