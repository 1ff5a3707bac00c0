"""Reading <Transformations>. Of the sets of parameters by class, TMVA's Reader uses the last."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pytmva.tmva.xml.base import Setup, class_numbers
from pytmva.tmva.xml.elements import Element
from pytmva.tmva.xml.histograms import read_histogram
from pytmva.tmva.xml.numbers import float32s
from pytmva.tmva.xml.variables import Role, declarations
from pytmva.transforms.chain import Chain
from pytmva.transforms.steps import (
    MAX_MIXED,
    MAX_STEPS,
    AnyStep,
    Cumulative,
    Flatten,
    Mix,
    Normalize,
)

_Selection = list[tuple[str, int]]
"""The role and the index of each input of a transformation."""
_Owner = int | None
"""The number of the class whose parameters are wanted; None for all classes together."""


class _Stored(NamedTuple):
    """One <Transform>, as far as it concerns one role."""

    transform: Element
    inputs: _Selection
    places: list[int]
    """Of that role's inputs among all."""
    columns: tuple[int, ...]
    owner: _Owner


def read_class_chains(setup: Setup) -> tuple[Chain, Chain]:
    """Return the chains of signal and of background, for methods that use each class's own."""
    signal, background = (
        read_chain(setup.root, "Variable", number) or Chain(setup.n_inputs)
        for number in class_numbers(setup.classes)
    )
    return signal, background


def read_chain(root: Element, role: Role, owner: _Owner = None) -> Chain | None:
    """Return what the transformations do to the variables, or to the targets."""
    steps: list[AnyStep] = []
    transforms = root.all("Transformations/Transform")
    if len(transforms) > MAX_STEPS:
        raise ValueError(f"it has {len(transforms)} transformations; the limit is {MAX_STEPS}")
    for transform in transforms:
        if transform["Name"] not in _READERS:
            raise ValueError(f"the transformation '{transform['Name']}' is not one of TMVA's")
        inputs, outputs = (_selection(root, transform, side) for side in ("Input", "Output"))
        if sorted(inputs) != sorted(outputs) or any(
            given[0] != taken[0] for given, taken in zip(inputs, outputs, strict=True)
        ):
            raise ValueError("a transformation's outputs are not its inputs")
        places = [place for place, (kind, _) in enumerate(inputs) if kind == role]
        if not places:
            continue
        columns = tuple(inputs[place][1] for place in places)
        stored = _Stored(transform, inputs, places, columns, owner)
        steps.append(_READERS[transform["Name"]](stored))
        results = [outputs[place][1] for place in places]
        if list(columns) != results:  # the keyword _REARRANGE_
            if len(columns) > MAX_MIXED:
                raise ValueError(f"a transformation rearranges over {MAX_MIXED} variables")
            order = np.equal.outer(results, columns).astype(np.float64)
            steps.append(Mix(columns, np.zeros(len(columns)), order))
    return Chain(len(declarations(root, role)), tuple(steps)) if steps else None


def _selection(root: Element, transform: Element, side: str) -> _Selection:
    roles: tuple[Role, ...] = ("Variable", "Target", "Spectator")
    declared = [(role, i, e) for role in roles for i, e in enumerate(declarations(root, role))]
    if not transform.all("Selection"):  # before ROOT 5.28, a transformation took everything
        taken = roles[:2] if transform["Name"] == "Normalize" else roles[:1]
        return [(role, i) for role, i, _ in declared if role in taken]

    by_name: dict[tuple[str, str | None, str | None], list[int]] = {}
    for role, i, variable in declared:
        label, expression = variable.get("Label"), variable["Expression"]
        for key in ((role, label, expression), (role, None, expression), (role, label, None)):
            by_name.setdefault(key, []).append(i)
    names = [
        (item["Type"], item["Label"], item["Expression"])
        for item in transform.all(f"Selection/{side}/{side}")
    ]
    if not names or len(names) != transform.one(f"Selection/{side}").integer(f"N{side}s"):
        raise ValueError(f"a transformation's N{side}s does not count what it lists")
    # The elements of an array share one name, and are listed in order.
    matches = {}
    for (kind, label, expression), count in Counter(names).items():
        keys = ((kind, label, expression), (kind, None, expression), (kind, label, None))
        found = next((by_name[key] for key in keys if key in by_name), [])
        if len(found) != count:
            raise ValueError(
                f"a transformation takes '{label}' {count} time(s), "
                f"but there are {len(found)} of that name"
            )
        matches[kind, label, expression] = iter(found)
    return [(name[0], next(matches[name])) for name in names]


def _normalize(stored: _Stored) -> Normalize:
    transform, inputs, places, columns, owner = stored
    parameters = transform.last("Class", owner)
    if transform.all("Selection"):
        ranges = parameters.indexed("Ranges/Range", "Index", len(inputs))
    else:
        count = sum(role == "Variable" for role, _ in inputs)
        ranges = parameters.indexed("Variables/Variable", "VarIndex", count)
        ranges += parameters.indexed("Targets/Target", "TargetIndex", len(inputs) - count)
    low, high = (float32s([ranges[place][end] for place in places]) for end in ("Min", "Max"))
    return Normalize(columns, low, high, shifts=transform.get("UseOffsetOrNot") != "NoOffset")


def _mix(stored: _Stored) -> Mix:
    transform, inputs, _, columns, owner = stored
    if any(role != "Variable" for role, _ in inputs):
        raise ValueError(f"its {transform['Name']} takes a target or spectator, not only variables")
    count = len(columns)
    if transform["Name"] == "PCA":
        matrix = transform.last("Eigenvectors", owner).numbers(count**2).reshape(count, count)
        return Mix(columns, transform.last("Statistics", owner).numbers(count), matrix)
    matrix = transform.last("Matrix", owner).numbers(count**2).reshape(count, count)
    return Mix(columns, np.zeros(count), matrix.T.copy())


def _flatten(stored: _Stored) -> Flatten:
    transform, inputs, places, columns, owner = stored
    variables = transform.indexed("Variable", "VarIndex", len(inputs))
    distributions = tuple(_cumulative(variables[place], owner) for place in places)
    return Flatten(columns, distributions, gaussian=transform["FlatOrGauss"] != "Flat")


def _cumulative(variable: Element, owner: _Owner) -> Cumulative:
    last = max(len(variable.children) - 1, 0)
    pdf = variable.one(f"CumulativePDF_cls{last if owner is None else min(owner, last)}/PDF")
    interpolation = pdf.integer("InterpolMethod")
    if interpolation not in (0, 1) or pdf.integer("MaxNSmooth") > 0:
        raise ValueError("a cumulative distribution is smoothed or splined, as TMVA's never are")
    return Cumulative(*read_histogram(pdf), interpolated=interpolation == 1)


_READERS: dict[str, Callable[[_Stored], AnyStep]] = {
    "Normalize": _normalize,
    "Decorrelation": _mix,
    "PCA": _mix,
    "Gauss": _flatten,
    "Uniform": _flatten,
}
