"""The sections that list variables, spectators and targets."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from pytmva.data.variables import Variable
from pytmva.tmva.names import branch_name
from pytmva.tmva.xml.base import NotExactError
from pytmva.tmva.xml.elements import Element
from pytmva.tmva.xml.markup import Lines, element, joined

Role = Literal["Variable", "Spectator", "Target"]

_COUNT_AND_INDEX = {
    "Variable": ("NVar", "VarIndex"),
    "Spectator": ("NSpec", "SpecIndex"),
    "Target": ("NTrgt", "TargetIndex"),
}
_SUBSCRIPT = re.compile(r"\[\d+\]$")


def declarations(root: Element, role: Role) -> list[Element]:
    if not root.all(f"{role}s"):
        return []
    section, (count, index) = root.one(f"{role}s"), _COUNT_AND_INDEX[role]
    return section.indexed(role, index, section.integer(count))


def read_variables(root: Element, role: Role) -> tuple[Variable, ...]:
    return tuple(map(_read_variable, declarations(root, role)))


def _read_variable(source: Element) -> Variable:
    expression = "".join(source["Expression"].split())
    if not expression:
        raise ValueError(f"a <{source.tag}> has an empty Expression")
    label = "".join(source.get("Label").split()) or expression
    title = source.get("Title", label)
    # The elements of an AddVariablesArray share their expression and label.
    if "[]" in source.get("Type") and (subscript := _SUBSCRIPT.search(source["Internal"])):
        expression, label = expression + subscript[0], label + subscript[0]
        title = label if title == subscript[0] else title
    is_integer = source.get("Type").startswith("I")
    return Variable(expression, label, title, source.get("Unit"), is_integer, *_range(source))


def _range(source: Element) -> tuple[float, float]:
    """Return the range, or zeros if there is none. It has no part in a score."""
    with suppress(ValueError):
        low, high = float(source["Min"]), float(source["Max"])
        if -math.inf < low <= high < math.inf:
            return low, high
    return 0.0, 0.0


def variable_lines(variables: Sequence[Variable], role: Role) -> Lines:
    count, index = _COUNT_AND_INDEX[role]
    spellings: dict[str, str] = {}
    for each in (variable for variable in variables if variable.is_column):
        if (other := spellings.setdefault(each.expression, each.label)) != each.label:
            raise NotExactError(f"TMVA drops spaces, and would take {each.label!r} for {other!r}")
    lines = (
        element(
            role,
            **{index: i},
            Expression=variable.expression,
            Label=variable.label,
            Title=variable.title or variable.label,
            Unit=variable.unit,
            Internal=branch_name(variable.label),
            Type="I" if variable.is_integer else "F",
            Min=variable.minimum,
            Max=variable.maximum,
        )
        for i, variable in enumerate(variables)
    )
    return element(f"{role}s", joined(lines), **{count: len(variables)})
