"""The spectators that come with an array of events, in any of the forms that users have."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pytmva._arrays import Array
from pytmva.data.variables import Variable
from pytmva.errors import DataError


def spectator_columns(
    given: Any, declared: Sequence[Variable], needed: Sequence[int], count: int
) -> list[Array]:
    """Return the columns of the `needed` spectators, each in its own type and of `count` rows."""
    labels = ", ".join(spectator.label for spectator in declared)
    if given is None:
        raise DataError(
            f"The model chooses a category or fold by {declared[needed[0]].label}, so give "
            f"`spectators`: by name, or as an array with the columns {labels}."
        )
    if hasattr(given, "keys"):
        columns = [_named(given, declared[number]) for number in needed]
    else:
        every = given if isinstance(given, tuple) else np.atleast_2d(np.asanyarray(given).T)
        if len(every) != len(declared):
            raise DataError(f"The spectators are {labels}, but {len(every)} columns are given.")
        columns = [every[number] for number in needed]
    return [_checked(c, declared[i].label, count) for i, c in zip(needed, columns, strict=True)]


def _named(given: Any, spectator: Variable) -> Any:
    for name in spectator.label, spectator.expression:
        if name in given:
            return given[name]
    raise DataError(f"The spectators lack {spectator.label!r}; they are {list(given.keys())}.")


def _checked(given: Any, label: str, count: int) -> Array:
    column = (
        np.where(given.mask, np.nan, given.data) if np.ma.is_masked(given) else np.asarray(given)
    )
    if column.shape != (count,) or column.dtype.kind not in "biuf":
        raise DataError(
            f"The spectator {label!r} must be {count} numbers, one for each event, but it is "
            f"{column.dtype} of shape {column.shape}."
        )
    return column
