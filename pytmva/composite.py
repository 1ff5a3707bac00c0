"""Joining trained models into one, by regions or by folds."""

import re
from collections.abc import Sequence

import msgspec
import numpy as np

from pytmva._arrays import Array, Integers
from pytmva.data.variables import Variable
from pytmva.errors import DataError, OptionError
from pytmva.model import Model
from pytmva.parts.part import Blend, Choice
from pytmva.predictors.program import Program
from pytmva.predictors.switch import NOWHERE, Switch

_PARAMETER = re.compile(r"(?<![\w\]])\[((?:[^\[\]]|\[\d+\])+)\]")


def region_switch(
    cuts: Sequence[str], variables: Sequence[Variable], spectators: Sequence[Variable]
) -> Switch:
    return Switch(tuple(_program(cut, variables, spectators) for cut in cuts), len(spectators))


def fold_switch(split: str, n_folds: int, spectators: Sequence[Variable]) -> Switch:
    """`split` is TMVA's SplitExpr, in which `[name]` is a spectator or NumFolds."""

    def plain(match: re.Match[str]) -> str:
        return str(n_folds) if match[1].strip().casefold() == "numfolds" else f"({match[1]})"

    program = _program(_PARAMETER.sub(plain, split), (), spectators)
    switch = Switch((Program(split, program.steps),), len(spectators), n_folds)
    if not switch.needed:
        raise OptionError(f"SplitExpr={split} reads no spectator, so every event has one fold.")
    return switch


def fold_numbers(
    split: str, n_folds: int, spectators: Sequence[Variable], columns: Sequence[Array]
) -> Integers:
    """Return each row's fold, given a column for each spectator."""
    switch = fold_switch(split, n_folds, spectators)
    needed = [columns[number] for number in switch.needed]
    folds = switch.choose(np.empty((len(needed[0]), 0), np.float32), needed)
    if count := np.count_nonzero(folds == NOWHERE):
        raise DataError(f"SplitExpr={split} reads a spectator that is NaN for {count} events.")
    return folds


def require_foldable(method: str) -> None:
    if method == "Category":
        raise OptionError("Categories cannot be cross-validated: run each region on its own.")
    if method == "Cuts":
        raise OptionError("Cuts cannot be cross-validated, as each fold finds other cuts.")


def folded(models: Sequence[Model], split: str | None) -> Model:
    """Return a model that scores with the fold that `split` gives, or else averages the folds."""
    first, parts = models[0], tuple(model.as_part() for model in models)
    require_foldable(first.method)
    n_inputs, ballots = len(first.variables), np.tile([1 / len(parts), 0, 1], (len(parts), 1))
    predictor = (
        Choice(n_inputs, parts, fold_switch(split, len(parts), first.spectators))
        if split
        else Blend(n_inputs, parts, ballots)
    )
    return msgspec.structs.replace(
        first,
        method="CrossValidation",
        predictor=predictor,
        transforms=None,
        target_transforms=None,
        calibration=None,
    )


def _program(text: str, variables: Sequence[Variable], spectators: Sequence[Variable]) -> Program:
    from pytmva.data.formula.compiling import names_of, steps_of  # most XML needs no parser

    return Program(text, steps_of(text, names_of(variables, spectators)))
