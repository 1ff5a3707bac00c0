"""Functions that users add to the language."""

import numbers
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from pytmva._arrays import Array
from pytmva.data.formula import functions
from pytmva.data.formula.operators import double, whole
from pytmva.data.formula.syntax import CustomCall, Problem
from pytmva.errors import FormulaError

REGISTERED: dict[str, Callable[..., Any]] = {}
_SPOT_CHECKS = 16


def register_function(name: str, function: Callable[..., Any]) -> None:
    """Let the formulas made from now on call `function` as `name`.

    It gets one 1-D numpy array for each argument, of float64 or of 64-bit integers, and returns
    an array of the same length, element by element. A function that handles only plain numbers
    works too, more slowly. Registering a name again replaces its function.
    """
    if not (isinstance(name, str) and re.fullmatch(r"[^\W\d]\w*(::[^\W\d]\w*)*", name)):
        raise FormulaError(
            f"A function needs a name such as 'deltaPhi' or 'my::deltaPhi', not {name!r}."
        )
    if functions.find(name) or name in (*functions.CONSTANTS, "and", "or", "not"):
        raise FormulaError(f"'{name}' is built into the formula language. Choose another name.")
    if not callable(function):
        raise FormulaError(f"'{name}' needs a Python function, not {function!r}.")
    REGISTERED[name] = function


def call(node: CustomCall, arguments: Sequence[Array], count: int) -> Array:
    """Return the function's results for `count` sets of arguments."""
    columns = [double(x) if x.dtype.kind == "f" else whole(x) for x in arguments]
    if count > _SPOT_CHECKS and (results := _on_arrays(node, columns, count)) is not None:
        # Code meant for numbers, such as `x / np.max([x, y])`, may take arrays and be wrong.
        spots = np.linspace(0, count - 1, _SPOT_CHECKS).astype(np.int64)
        singly = _on_numbers(node, [column[spots] for column in columns], _SPOT_CHECKS)
        if np.allclose(results[spots], singly, rtol=1e-5, atol=0, equal_nan=True):
            return results
    return _on_numbers(node, columns, count)


def _on_arrays(node: CustomCall, columns: Sequence[Array], count: int) -> Array | None:
    """Return None for any failure: a real fault shows again, with the numbers that cause it."""
    with suppress(Exception):
        # Copies, since `phi -= 2*pi` in the function must not change a branch.
        results = np.asanyarray(node.function(*(column.copy() for column in columns)))
        if results.shape == (count,) and results.dtype.kind in "biuf":
            return np.ma.filled(double(results), np.nan) if np.ma.isMA(results) else results
    return None


def _on_numbers(node: CustomCall, columns: Sequence[Array], count: int) -> Array:
    rows = zip(*(column.tolist() for column in columns), strict=True) if columns else [()] * count
    results = np.array([_on_row(node, row) for row in rows])
    return results if results.dtype.kind in "biuf" else double(results)


def _on_row(node: CustomCall, row: tuple[float, ...]) -> Any:
    try:
        result = node.function(*row)
    except Exception as error:
        result = _on_arrays(node, [np.array([x]) for x in row], 1)  # it may take nothing else
        if result is None:
            raise _problem(node, row, f"raised {type(error).__name__}: {error}") from error
    if isinstance(result, np.ndarray | np.generic) and result.size == 1:
        result = np.nan if np.ma.is_masked(result) else result.item()
    if not isinstance(result, float | numbers.Real):
        raise _problem(node, row, f"returned {result!r:.80}, which is not a number.")
    return result


def _problem(node: CustomCall, row: tuple[float, ...], what: str) -> Problem:
    return Problem(node.span, f"{node.name}({', '.join(map(repr, row))}) {what}")
