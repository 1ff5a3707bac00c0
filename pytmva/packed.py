"""A model as nested tuples of arrays, which compiled code can take as an argument."""
# mypy: disable-error-code="untyped-decorator"

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload_method

from pytmva._arrays import Float32s, Float64s
from pytmva._jit import allocating_kernel, kernel, reentrant
from pytmva.errors import OptionError
from pytmva.predictors.base import score_event
from pytmva.predictors.boxes import PackedBoxes, box_index
from pytmva.predictors.switch import NO_FOLD, ROUNDED, both_forms, choose_part
from pytmva.transforms.chain import restore_event, transform_event


class PackedModel(NamedTuple):
    """Pass it to your own `@njit` function, and call its methods there.

    They take one event's variables as an array, a list, or a tuple whose items share one type.
    Categories and folds take all of its spectators in the same way.
    """

    n_inputs: int
    n_outputs: int
    transforms: Any
    predictor: Any
    target_transforms: Any
    switch: Any

    def evaluate(
        self, x: Any, signal_efficiency: float | None = None, spectators: Any = None
    ) -> float:
        """Return the score of one event, or NaN if a variable is NaN. Cuts take an efficiency."""
        event = np.ascontiguousarray(x, np.float32)
        if signal_efficiency is None:
            return evaluate(self, event, _as_array(spectators))
        _require_cuts(type(self.predictor))
        return evaluate_at(self, event, signal_efficiency)

    def evaluate_all(self, x: Any, spectators: Any = None) -> Float64s:
        """Return all outputs for one event, for a model that has several."""
        return evaluate_all(self, np.ascontiguousarray(x, np.float32), _as_array(spectators))


def _as_array(spectators: Any) -> Any:
    return None if spectators is None else np.asarray(spectators)


@allocating_kernel
def evaluate_all(model: PackedModel, x: Any, spectators: Any) -> Float64s:
    if len(x) != model.n_inputs:
        raise ValueError("The number of values is not the model's number of variables.")
    event, out = np.empty(len(x) + 1, np.float32), np.empty(model.n_outputs)
    for j in range(len(x)):
        event[j] = x[j]
    evaluate_into(model, event[: len(x) + _add_part(model.switch, event, spectators)], out)
    return out


@allocating_kernel
def _add_part(switch: Any, event: Float32s, spectators: Any) -> int:
    """Put the number of the event's part last, if the model has parts. Return how many values."""
    if switch is None:
        return 0
    reals, wholes = np.empty(switch.n_spectators), np.empty(switch.n_spectators, np.int64)
    if spectators is None:
        if len(switch.needed):
            raise ValueError("This model chooses a category or fold by its spectators: give them.")
    else:
        if len(spectators) != len(reals):
            raise ValueError("The number of spectators is not the model's.")
        for j in range(len(reals)):
            reals[j], wholes[j] = both_forms(spectators[j])
    part = choose_part(switch, event, reals, wholes)
    if part == ROUNDED:
        raise ValueError("The event number may have been rounded: give it as a 64-bit integer.")
    if part == NO_FOLD:
        raise ValueError("The SplitExpr chooses no fold for this event.")
    event[-1] = part if part >= 0 else math.nan
    return 1


@reentrant
def evaluate_into(model: PackedModel, event: Float32s, out: Float64s) -> None:
    """Fill `out` for an event of the right length, which is transformed in place."""
    missing = False
    for j in range(len(event)):
        missing |= math.isnan(event[j])
    if missing:
        out[:] = math.nan
    else:
        _score(model.transforms, model.predictor, model.target_transforms, event, out)


@allocating_kernel
def evaluate(model: PackedModel, x: Any, spectators: Any) -> float:
    if model.n_outputs != 1:
        raise ValueError("This model has several outputs: call evaluate_all.")
    return evaluate_all(model, x, spectators)[0]


@allocating_kernel
def evaluate_at(model: PackedModel, x: Any, signal_efficiency: float) -> float:
    if not 0 < signal_efficiency <= 1:
        raise ValueError("The signal efficiency must be above 0 and at most 1.")
    lower, upper, rows = model.predictor
    i = box_index(rows, signal_efficiency)
    box = PackedBoxes(lower[i : i + 1], upper[i : i + 1], rows)
    return evaluate(PackedModel(model.n_inputs, 1, model.transforms, box, None, None), x, None)


def _require_cuts(packed_class: type) -> None:
    if packed_class is not PackedBoxes:
        raise OptionError("Only Cuts has working points, so this model takes no signal efficiency.")


@reentrant
def _score(transforms: Any, predictor: Any, targets: Any, x: Float32s, out: Float64s) -> None:
    """The parts are separate arguments so that numba compiles nothing for one that is None."""
    if transforms is not None:
        transform_event(transforms, x)
    score_event(predictor, x, out)
    if targets is not None:
        restore_event(targets, out)


@kernel
def restore_targets(targets: Any, out: Float64s) -> None:
    for i in range(len(out)):
        restore_event(targets, out[i])


@overload_method(types.BaseNamedTuple, "evaluate", strict=False)
def _evaluate_method(
    model: Any, x: Any, signal_efficiency: Any = None, spectators: Any = None
) -> Any:
    if model.instance_class is not PackedModel:
        return None
    if signal_efficiency is None or isinstance(signal_efficiency, types.NoneType | types.Omitted):
        return lambda model, x, signal_efficiency=None, spectators=None: evaluate(
            model, x, spectators
        )
    _require_cuts(model[model.fields.index("predictor")].instance_class)
    return lambda model, x, signal_efficiency=None, spectators=None: evaluate_at(
        model, x, signal_efficiency
    )


@overload_method(types.BaseNamedTuple, "evaluate_all", strict=False)
def _evaluate_all_method(model: Any, x: Any, spectators: Any = None) -> Any:
    ours = model.instance_class is PackedModel
    return (lambda model, x, spectators=None: evaluate_all(model, x, spectators)) if ours else None
