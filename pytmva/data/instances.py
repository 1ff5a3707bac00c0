"""Views of a formula's instances that have one item for each entry."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from pytmva._arrays import Array, Bools, Integers
from pytmva.errors import DataError

if TYPE_CHECKING:
    from pytmva.data.formula import Instances
    from pytmva.data.sources.source import Piece


def sizes(found: "Instances") -> Integers:
    """Return the number of instances in each entry."""
    return np.ones(len(found.values), np.int64) if found.counts is None else found.counts


def require_equal_sizes(
    found: Mapping[str, "Instances"],
    lead: str,
    text: str,
    piece: "Piece",
    among: Bools | bool = True,
) -> None:
    """Refuse an entry in which two formulas, given by their texts, differ in length."""
    leading, ours = sizes(found[lead]), sizes(found[text])
    for index in np.flatnonzero(among & (ours != leading))[:1]:
        raise DataError(
            f"{lead!r} has {leading[index]} elements and {text!r} has {ours[index]} in "
            f"entry {piece.entries[index]} of {piece.origin.name}. Arrays without "
            "an index must have equal lengths."
        )


def per_entry(found: "Instances") -> Array:
    """Return the values of a formula that does not loop, with NaN for entries that lack one."""
    if found.counts is None or len(found.values) == len(found.counts):
        return found.values
    values = np.full(len(found.counts), np.nan, np.result_type(found.values, np.float32))
    values[found.counts > 0] = found.values
    return values


def any_instance(found: "Instances") -> Bools:
    """Return which entries have an instance that is not zero."""
    if found.counts is None:
        return found.values != 0
    passed = np.zeros(len(found.counts), bool)
    passed[np.repeat(np.arange(len(passed)), found.counts)[found.values != 0]] = True
    return passed
