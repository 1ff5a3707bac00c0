"""The values that tuning may give to each option, and the options that it holds fixed."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from pytmva.data.sample import Task
from pytmva.errors import OptionError
from pytmva.methods.base import MethodOptions, quietly
from pytmva.methods.mlp_options import MLPOptions
from pytmva.methods.several_tasks import TaskOptions
from pytmva.methods.trees.options import TreeOptions
from pytmva.options import declarations
from pytmva.selection.trials import Point, Value

Read = Callable[[Mapping[str, Any]], MethodOptions]

# To give some options changes the defaults of these: any tree option makes a BDT AdaBoost.
_ALGORITHM = (
    *("BoostType", "UseBaggedBoost", "BaggedSampleFraction", "RegressionLossFunctionBDTG"),
    *("TrainingMethod", "NeuronType", "VarTransform", "UseKernel"),
)


def ranges_of(
    space: Mapping[str, Any], given: Mapping[str, Any], read: Read
) -> dict[str, BaseDistribution]:
    """A range is `(low, high)`, `(low, high, "log")`, a `range`, or a list of choices."""
    known = {each.name.casefold(): each for each in declarations(type(read(given)))}
    taken, found = {name.casefold() for name in given}, {}
    for name, values in space.items():
        if (key := str(name).casefold()) in taken:
            raise OptionError(f"The option {name} is given twice, in the space or beside it.")
        taken.add(key)
        declared = known.get(key)
        real = declared is not None and declared.kind is float
        found[declared.name if declared else str(name)] = _distribution(name, values, real)
    for name, values in found.items():
        for value in _extremes(values):  # so a mistake shows before any event is read
            read({**given, name: value})
    return found


def in_effect(options: MethodOptions, task: Task) -> dict[str, Any]:
    """The task has a say too: with several classes, a BDT that would be AdaBoost is Grad."""
    if isinstance(options, TreeOptions | TaskOptions):
        with quietly():
            options = options.for_task(task)
    return (options.with_nodes() if isinstance(options, MLPOptions) else options).effective()


@dataclass(frozen=True)
class Space:
    ranges: dict[str, BaseDistribution]
    given: Mapping[str, Any]
    """The options that the user gave beside the space."""
    read: Read
    """It checks and completes options, as a booking does."""
    task: Task
    holds_booking: bool = False
    """The method as it was booked is tried too, since its own choices may lie outside."""

    @cached_property
    def fixed(self) -> dict[str, Any]:
        """What was given, and what else keeps the trials to the algorithm that it selects."""
        before, fixed = in_effect(self.read(self.given), self.task), dict(self.given)
        taken = {name.casefold() for name in (*self.given, *self.ranges)}
        free = [name for name in _ALGORITHM if name in before and name.casefold() not in taken]
        for name, values in self.ranges.items():
            for value in _extremes(values):
                with suppress(OptionError):  # a value that does not suit the task fails its trials
                    after = in_effect(self.read({**self.given, name: value}), self.task)
                    fixed |= {key: before[key] for key in free if after.get(key) != before[key]}
        return fixed

    def options(self, point: Point) -> MethodOptions:
        return self.read(self.fixed | point)

    def idle(self) -> list[str]:
        """Return the options whose values make no difference, with the others as they can be."""
        extremes = {name: _extremes(values) for name, values in self.ranges.items()}
        first = {name: values[0] for name, values in extremes.items()}
        settings = [first | {name: value} for name in extremes for value in extremes[name]]

        def outcome(point: Point) -> str:
            try:
                return repr(in_effect(self.options(point), self.task))
            except OptionError as error:
                return str(error)

        def varies(name: str, others: Point) -> bool:
            return len({outcome(others | {name: value}) for value in extremes[name]}) > 1

        return [
            name
            for name, values in extremes.items()
            if len(values) > 1 and not any(varies(name, each) for each in settings)
        ]

    def points(self, most: int) -> list[Point] | None:
        """Return every point, if there are no more than `most`."""
        axes = [_all_values(each) for each in self.ranges.values()]
        listed = [axis for axis in axes if axis is not None]
        if len(listed) < len(axes) or math.prod(map(len, listed)) > most:
            return None
        return [dict(zip(self.ranges, each, strict=True)) for each in itertools.product(*listed)]


def _distribution(name: str, values: Any, real: bool) -> BaseDistribution:
    try:
        match values:
            case IntDistribution() | FloatDistribution():
                return values
            case CategoricalDistribution():
                return _distribution(name, list(values.choices), real)
            case range() if values:
                low, high = sorted((values[0], values[-1]))
                return IntDistribution(low, high, step=abs(values.step))
            case tuple((Real() as start, Real() as end, *scale)) if scale in ([], ["log"]):
                if isinstance(start, bool):
                    raise ValueError("choices come in a list, not a tuple")
                if isinstance(start, Integral) and isinstance(end, Integral) and not real:
                    return IntDistribution(int(start), int(end), log=bool(scale))
                return FloatDistribution(float(start), float(end), log=bool(scale))
            case list() | np.ndarray():
                choices = [each.item() if isinstance(each, np.generic) else each for each in values]
                if all(isinstance(each, Value) for each in choices):
                    return CategoricalDistribution(list(dict.fromkeys(choices)))
    except ValueError as error:
        raise OptionError(f"The space cannot give {name} the values {values!r}: {error}") from None
    raise OptionError(
        f"The space gives {name} the values {values!r}. It takes (low, high), (low, high, 'log'), "
        "a range, or a list of numbers, words or truth values."
    )


def _extremes(values: Any) -> list[Any]:
    if isinstance(values, CategoricalDistribution):
        return list(values.choices)
    return list(dict.fromkeys((values.low, values.high)))


def _all_values(values: BaseDistribution) -> Sequence[Any] | None:
    if isinstance(values, IntDistribution):
        return range(values.low, values.high + 1, values.step)
    return values.choices if isinstance(values, CategoricalDistribution) else None
