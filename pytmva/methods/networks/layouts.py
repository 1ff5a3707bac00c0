"""TMVA's two ways to write a network's layers: `N+5,N` for MLP, `DENSE|64|RELU,...` for DL."""

import math
import re

import numpy as np

from pytmva.data.formula import Formula
from pytmva.errors import FormulaError, OptionError, suggest
from pytmva.methods.base import report_idle
from pytmva.methods.networks.architecture import Layer
from pytmva.numerics.activations import Activation
from pytmva.predictors.network import MAX_WIDTH

MAX_LAYERS = 100

_HIDDEN = re.compile(r"([Nn])([+-][0-9]{1,9})?|\+?[0-9]{1,9}")
_WIDTH = re.compile(r"[0-9Nn+\-*/().]+")
_ACTIVATIONS: dict[str, Activation] = {
    "LINEAR": "linear",
    "RELU": "relu",
    "SIGMOID": "sigmoid",
    "TANH": "tanh",
    "FTANH": "tanh",
    "SYMMRELU": "abs",
    "SOFTSIGN": "softsign",
    "GAUSS": "gauss",
    "SILU": "silu",
}
_NOT_DENSE = {
    "CONV": "convolutional",
    "MAXPOOL": "pooling",
    "RESHAPE": "reshaping",
    **dict.fromkeys(("RNN", "LSTM", "GRU"), "recurrent"),
}
_EPSILON = 1e-4


def hidden_widths(text: str, n_inputs: int | None) -> list[int]:
    """Read `HiddenLayers`. Without `n_inputs`, only check what can be checked and return none."""
    widths = []
    for item in _items("HiddenLayers", text):
        if not (match := _HIDDEN.fullmatch(item)):
            raise OptionError(
                f"HiddenLayers has '{item}'. Give each layer as a number, N, N+k or N-k, where N "
                "is the number of variables."
            )
        if n_inputs is not None:
            width = n_inputs + int(match[2] or 0) if match[1] else int(item)
            widths.append(_checked_width(width, "HiddenLayers", item))
    return widths


def check_layout(text: str) -> None:
    """Check `Layout` as far as can be done without the data."""
    layers = [_fields(item) for item in _items("Layout", text)]
    if not layers:
        raise OptionError("Layout names no layer.")
    for fields in layers:
        if fields[0] == "BNORM":
            if _normalisation(fields)[0] >= 0:
                report_idle(["the momentum of BNORM, as its moments are measured afresh"])
        else:
            _dense(fields)


def layout_layers(text: str, n_inputs: int, n_outputs: int) -> tuple[Layer, ...]:
    """Read `Layout`, whose last layer is the output."""
    layers, nodes = [], n_inputs
    for item in _items("Layout", text):
        fields = _fields(item)
        if fields[0] == "BNORM":
            layers.append(Layer(nodes, epsilon=_normalisation(fields)[1]))
            continue
        width, activation = _dense(fields)
        value = float(width.evaluate({"N": np.array([float(n_inputs)])})[0])
        nodes = _checked_width(value or n_outputs, "Layout", item)  # 0 means the output's width
        layers.append(Layer(nodes, activation))
    if nodes != n_outputs:
        raise OptionError(
            f"Layout ends with {nodes} nodes, but the model has {n_outputs} output(s). End it with "
            "LINEAR and no width."
        )
    return tuple(layers)


def _items(name: str, text: str) -> list[str]:
    items = [item for item in "".join(text.split()).split(",") if item]
    if len(items) > MAX_LAYERS:
        raise OptionError(f"{name} has {len(items)} layers; the limit is {MAX_LAYERS}.")
    return items


def _fields(item: str) -> list[str]:
    fields = item.upper().split("|")
    if fields[0] in _NOT_DENSE:
        raise OptionError(
            f"Layout has the {_NOT_DENSE[fields[0]]} layer {fields[0]}, but pytmva trains only "
            "DENSE and BNORM layers."
        )
    return fields


def _dense(fields: list[str]) -> tuple[Formula, Activation]:
    """The width and the activation come in either order, and both are optional."""
    names = [field for field in fields if field in _ACTIVATIONS]
    widths = [field for field in fields if field not in (*_ACTIVATIONS, "DENSE", "")]
    for width in widths:
        if not _WIDTH.fullmatch(width):
            raise OptionError(
                f"Layout has '{width}', which is neither a width nor one of "
                f"{', '.join(_ACTIVATIONS)}.{suggest(width, [*_ACTIVATIONS, 'DENSE', 'BNORM'])}"
            )
    if len(names) > 1 or len(widths) > 1:
        raise OptionError(f"Layout has '{'|'.join(fields)}' as one layer; ',' separates layers.")
    try:
        return Formula(widths[0] if widths else "0"), _ACTIVATIONS[names[0] if names else "TANH"]
    except FormulaError as error:
        raise OptionError(f"Layout has a width that cannot be read. {error}") from None


def _normalisation(fields: list[str]) -> tuple[float, float]:
    given = fields[1:]
    try:
        momentum, epsilon = [*map(float, given), *(-1.0, _EPSILON)[len(given) :]]
    except ValueError:
        momentum = epsilon = math.nan
    if not 0 < epsilon < math.inf:
        raise OptionError(
            f"Layout has '{'|'.join(fields)}'. Write BNORM|momentum|epsilon, with epsilon above 0."
        )
    return momentum, epsilon


def _checked_width(width: float, name: str, item: str) -> int:
    if not 1 <= width <= MAX_WIDTH:
        raise OptionError(
            f"'{item}' in {name} gives {width:g} nodes, but a layer has from 1 to {MAX_WIDTH}."
        )
    return int(width)
