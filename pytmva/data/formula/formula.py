"""A parsed formula, and its values on a chunk or a whole tree."""

from typing import Any, NamedTuple

import numpy as np

from pytmva._arrays import Array, Integers
from pytmva.data.chunk import Chunk
from pytmva.data.formula import checks
from pytmva.data.formula.functions import CONSTANTS
from pytmva.data.formula.grouping import check_grouping
from pytmva.data.formula.indexing import Column
from pytmva.data.formula.scope import Scope
from pytmva.data.formula.syntax import Branch, Node, Problem, Span
from pytmva.data.formula.values import Lists
from pytmva.data.instances import per_entry, sizes
from pytmva.errors import FormulaError


class Instances(NamedTuple):
    """What a formula gives for the entries of a chunk."""

    values: Array
    """Flat, of any numeric or boolean type. It may be the chunk's own column, so never write."""
    counts: Integers | None
    """How many values each entry has, or None for a scalar that no entry lacks."""
    loops: bool
    """Whether the formula runs over an unindexed array."""
    domain_errors: int
    """How many values rest on a rule such as log(0) = 0 or 1/0 = 0."""


class Formula:
    """An expression in the language of ROOT's TTreeFormula, such as `Sum$(Jet_pt > 30)`.

    `text` is a string, or anything whose `str()` is one, such as a TCut. A mistake in it raises
    `FormulaError`, with its place marked. With `is_name`, it is the name of one column, whatever
    characters it has.
    """

    def __init__(self, text: object, is_name: bool = False) -> None:
        self.text, self._is_name = str(text), is_name
        try:
            self.root = _parse(self.text, is_name)
        except Problem as problem:
            raise problem.within(self.text) from None
        self._first_uses: dict[str, Span] = {}
        for node in self.root.walk():
            if isinstance(node, Branch):
                self._first_uses.setdefault(node.name, node.span)
        self.branches = frozenset(self._first_uses)
        """The names of the columns that it reads."""

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Formula({self.text!r})"

    def __reduce__(self) -> tuple[type, tuple[str, bool]]:
        return Formula, (self.text, self._is_name)

    def evaluate(self, tree: Any) -> Any:
        """Return the formula's value for each entry of anything that a DataLoader can read.

        That is a numpy array, with NaN where an indexed element is missing; or, if the formula
        runs over an unindexed array, an awkward array with a list for each entry.
        """
        from pytmva.data.sources import open_source

        return _joined([self.instances(chunk) for chunk, _ in open_source(tree).read([self])])

    def instances(self, chunk: Chunk) -> Instances:
        if isinstance(self.root, Branch) and self.root.name == self.text:
            column = chunk.columns[self.text]
            if isinstance(column, np.ndarray) and column.ndim == 1:  # as most variables are
                return Instances(column, None, False, 0)
        columns = {name: Column.of(chunk.columns[name]) for name in self.branches}
        try:
            with np.errstate(all="ignore"):
                scope = Scope(self.root, chunk, columns)
                data, lists, hidden = scope.result()
        except Problem as problem:
            raise problem.within(self.text) from problem.__cause__
        errors = 0 if hidden is None else int(np.count_nonzero(hidden))
        return Instances(data, lists.counts if lists else None, scope.loop.depth > 0, errors)

    def mark(self, error: Any) -> FormulaError:
        """Restate a source's complaint about one of `branches`, with that branch marked."""
        return Problem(self._first_uses[error.branch], str(error)).within(self.text)


def _parse(text: str, is_name: bool) -> Node:
    checks.check_length(text)
    if is_name or (text.isascii() and text.isidentifier() and text not in (*CONSTANTS, "not")):
        return Branch(Span(0, len(text)), text)  # most variables are this, and need no parser
    from pytmva.data.formula.grammar import parse

    root = parse(text)
    check_grouping(text, root)
    return root


def _joined(parts: list[Instances]) -> Any:
    import awkward as ak

    if not any(part.loops for part in parts):
        return np.concatenate([per_entry(part) for part in parts] or [np.empty(0)])
    offsets = Lists.of(np.concatenate([sizes(part) for part in parts])).offsets
    content = ak.contents.NumpyArray(np.concatenate([part.values for part in parts]))
    return ak.Array(ak.contents.ListOffsetArray(ak.index.Index64(offsets), content))
