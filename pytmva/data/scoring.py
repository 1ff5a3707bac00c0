"""A function of some formulas, for every entry of a tree: no entry is cut or left out."""

from collections.abc import Callable, Collection, Container, Sequence
from typing import Any, NamedTuple

import awkward as ak
import numpy as np

from pytmva._arrays import Array, Float32s, Float64s
from pytmva.data.chunk import Chunk
from pytmva.data.formula import Formula
from pytmva.data.instances import per_entry, require_equal_sizes, sizes
from pytmva.data.sources import open_source
from pytmva.data.sources.files import is_uproot_object
from pytmva.data.sources.memory import column_names
from pytmva.data.sources.source import Piece
from pytmva.errors import DataError

Score = Callable[[Float32s, list[Array]], Float64s]
"""From the variables (rows, variables) and a column of each spectator, to each row's result."""


class Scorer(NamedTuple):
    """Rows are made as for training: one for each entry, or for each element of its arrays."""

    score: Score
    variables: Sequence[Formula]
    spectators: Sequence[Formula]

    @classmethod
    def of(
        cls,
        score: Score,
        variables: Sequence[str],
        spectators: Sequence[str],
        columns: Container[str] = (),
    ) -> "Scorer":
        """A text that is among `columns` is read, and not worked out."""

        def formula(text: str) -> Formula:
            is_name = text in columns
            return Formula(text if is_name else text.rpartition(":=")[2], is_name)

        return cls(score, [*map(formula, variables)], [*map(formula, spectators)])

    @property
    def formulas(self) -> list[Formula]:
        return [*self.variables, *self.spectators]

    def without_entries(self) -> Float64s:
        values = np.empty((0, len(self.variables)), np.float32)
        return self.score(values, [np.empty(0) for _ in self.spectators])

    def __call__(self, chunk: Chunk, piece: Piece) -> Any:
        """Return a numpy array, or an awkward one with a list for each entry."""
        found = {formula.text: formula.instances(chunk) for formula in self.formulas}
        lead = next((f.text for f in self.variables if found[f.text].loops), None)
        counts = None if lead is None else np.asarray(sizes(found[lead]), np.int64)

        def column(formula: Formula) -> Array:
            own = found[formula.text]
            if not own.loops:
                return per_entry(own) if counts is None else np.repeat(per_entry(own), counts)
            if lead is None:
                raise DataError(
                    f"The spectator {formula.text!r} has several values in an entry of "
                    f"{piece.origin.name}, but the variables have one."
                )
            require_equal_sizes(found, lead, formula.text, piece)
            return own.values

        columns = [*map(column, self.variables)]
        with np.errstate(over="ignore"):  # too large for float32 is infinite, as in TMVA
            values = np.array(columns, np.float32).T
        scores = self.score(values, [*map(column, self.spectators)])
        return scores if counts is None else ak.unflatten(scores, counts)


def score_entries(
    events: Any,
    score: Score,
    variables: Sequence[str],
    spectators: Sequence[str] = (),
    names: Collection[str] = (),
) -> Any:
    """Return a result, or a list of them, for each entry of anything that a DataLoader reads.

    An awkward array without field names holds the variables' values along its last axis.
    The texts among `names` are read from tables in memory that have them as columns.
    """
    if isinstance(events, ak.Array) and not events.fields:
        events = _by_position(events, len(variables))
        variables = list(events)
    columns = _columns(events).intersection(names) if names else ()
    scorer = Scorer.of(score, variables, spectators, columns)
    parts = [scorer(*read) for read in open_source(events).read(scorer.formulas)]
    lists = [isinstance(part, ak.Array) for part in parts]
    if any(lists) and not all(lists):
        raise DataError("The variables are arrays in some of the trees, and not in others.")
    return (
        ak.concatenate(parts) if any(lists) else np.concatenate(parts or [scorer.without_entries()])
    )


def _columns(events: Any) -> set[str]:
    if isinstance(events, list | tuple):
        return {name for part in events for name in _columns(part)}
    return set() if is_uproot_object(events) else {*map(str, column_names(events))}


def _by_position(array: Any, count: int) -> dict[str, Any]:
    if array.ndim < 2 or ak.any(ak.num(array, axis=-1) != count):
        raise DataError(
            f"An awkward array needs fields that are named as the branches were, or else the "
            f"{count} variables' values along its last axis. This one is {array.type}."
        )
    return {f"column{index}": array[..., index] for index in range(count)}
