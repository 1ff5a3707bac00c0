"""The built-in functions and constants, by the names that formulas use."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from pytmva._arrays import Array, Float64s
from pytmva.data.formula import tmath
from pytmva.data.formula.operators import CASTS, Patched, double, zero_where

CONSTANTS = {
    "pi": np.float64(np.pi),
    "M_PI": np.float64(np.pi),
    "M_PI_2": np.float64(np.pi / 2),
    "M_PI_4": np.float64(np.pi / 4),
    "M_E": np.float64(np.e),
    "M_SQRT2": np.sqrt(2.0),
    "true": np.True_,
    "kTRUE": np.True_,
    "false": np.False_,
    "kFALSE": np.False_,
}


def find(name: str) -> Callable[..., Any] | None:
    return FUNCTIONS.get(name.removeprefix("std::"))


def arity(function: Callable[..., Any]) -> tuple[int, int | None]:
    """Return the least and the most arguments that a function takes; None is no limit."""
    function = inspect.unwrap(function)
    if isinstance(function, np.ufunc):
        return function.nin, function.nin
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # compiled functions need not say
        return 0, None
    named = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    unlimited = any(p.kind == p.VAR_POSITIONAL for p in parameters)
    return sum(p.default is p.empty for p in named), None if unlimited else len(named)


def _of_doubles(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def widened(*arguments: Array) -> Any:
        return function(*map(double, arguments))

    return widened


def _abs(x: Array) -> Array:
    return np.abs(x if x.dtype.kind == "f" else double(x))  # exact in any float type


def _sqrt(x: Float64s) -> Array | Patched:
    negative = x < 0
    return Patched(np.sqrt(np.abs(x)), negative) if negative.any() else np.sqrt(x)


def _exp(x: Float64s) -> Array | Patched:
    if not (np.abs(x) > 700).any():
        return np.exp(x)
    return Patched(np.where(x < -700, 0, np.exp(np.minimum(x, 700))), x > 700)


def _round(x: Float64s) -> Float64s:
    integral = np.trunc(x)
    return integral + np.copysign(np.abs(x - integral) >= 0.5, x)


_LOWER_CASE: dict[str, Callable[..., Any]] = {
    "sqrt": _sqrt,
    "exp": _exp,
    "log": lambda x: zero_where(~(x > 0), np.log(x)),
    "log10": lambda x: zero_where(~(x > 0), np.log10(x)),
    "asin": lambda x: zero_where(np.abs(x) > 1, np.arcsin(x)),
    "acos": lambda x: zero_where(np.abs(x) > 1, np.arccos(x)),
    "acosh": lambda x: zero_where(x < 1, np.arccosh(x)),
    "atanh": lambda x: zero_where(np.abs(x) > 1, np.arctanh(x)),
    "min": lambda a, b: np.where(b < a, b, a),
    "max": lambda a, b: np.where(a < b, b, a),
    "sign": lambda x: np.where(x < 0, -1.0, 1.0),
    "round": _round,
    "sq": np.square,
    "pow": np.power,
    "cbrt": np.cbrt,
    "exp2": np.exp2,
    "expm1": np.expm1,
    "log2": np.log2,
    "log1p": np.log1p,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "atan": np.arctan,
    "atan2": np.arctan2,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "asinh": np.arcsinh,
    "hypot": np.hypot,
    "fmin": np.fmin,
    "fmax": np.fmax,
    "fmod": np.fmod,
    "copysign": np.copysign,
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "rint": np.rint,
    "isnan": np.isnan,
    "isinf": np.isinf,
    "isfinite": np.isfinite,
    "erf": tmath.FUNCTIONS["TMath::Erf"],
    "erfc": tmath.FUNCTIONS["TMath::Erfc"],
    "tgamma": lambda x: tmath.special().gamma(x),
    "lgamma": tmath.FUNCTIONS["TMath::LnGamma"],
}

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _of_doubles(function) for name, function in (_LOWER_CASE | tmath.FUNCTIONS).items()},
    **dict.fromkeys(("abs", "fabs", "TMath::Abs"), _abs),
    **{name: cast for name, cast in CASTS.items() if name.isidentifier()},
}
