"""What every source does: it hands out branches and aliases in chunks."""

import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import awkward as ak
import numpy as np

from pytmva._arrays import Integers
from pytmva.data.chunk import Chunk
from pytmva.data.instances import per_entry, sizes
from pytmva.data.sources.tree import Columns, MissingBranchError
from pytmva.errors import DataError

if TYPE_CHECKING:
    from pytmva.data.formula import Formula

MAX_ALIAS_DEPTH = 100


class Origin(NamedTuple):
    """A stored tree."""

    name: str
    identity: Hashable
    length: int


class Piece(NamedTuple):
    """Some entries of a source, and where they are stored."""

    columns: Columns
    origin: Origin
    entries: Integers
    """Counted within the origin."""


class Catalogue(NamedTuple):
    """The names that a source offers."""

    branches: frozenset[str]
    aliases: Mapping[str, str]


class Source(ABC):
    name: str
    known_length: int = 0
    """Its entries, if nothing need be opened to count them."""

    @abstractmethod
    def stored(self, names: set[str]) -> Iterator[Piece]:
        """Yield branches in order, and never for no entries."""

    @abstractmethod
    def catalogue(self) -> Catalogue | None:
        """Describe the first tree that has entries, if any has."""

    @property
    def is_portable(self) -> bool:
        """Whether it is only the names of files, so that another process can read it."""
        return False

    def divided(self) -> Sequence["Source"]:
        """Return sources that, one after another, have the same stored branches as this one."""
        return [self]

    @functools.cached_property
    def length(self) -> int:
        return sum(len(piece.entries) for piece in self.stored(set()))

    def read(
        self, formulas: Sequence["Formula"], also: Iterable[str] = ()
    ) -> Iterator[tuple[Chunk, Piece]]:
        """Yield what some formulas need. Entries are counted beforehand only for `Entries$`."""
        names = set(also).union(*(formula.branches for formula in formulas))
        try:
            yield from self._read(names, counted=_needs_total(formulas))
        except MissingBranchError as error:
            for formula in formulas:
                if error.branch in formula.branches:
                    raise formula.mark(error) from None
            raise

    def _read(self, names: set[str], counted: bool) -> Iterator[tuple[Chunk, Piece]]:
        aliases: dict[str, Formula] = {}
        pieces = self.stored(names)
        try:
            pieces = _started(pieces)
        except MissingBranchError:  # looking for aliases first would open every file twice
            catalogue = self.catalogue()
            if not (catalogue and catalogue.aliases):
                raise
            stored: set[str] = set()
            for name in sorted(names):
                _resolve(name, catalogue, stored, aliases)
            pieces = self.stored(stored)

        total = self.length if counted or _needs_total(aliases.values()) else -1
        first = 0
        for piece in pieces:
            chunk = Chunk(piece.columns, len(piece.entries), first, total)
            for name, formula in aliases.items():
                piece.columns[name] = _as_column(formula, chunk)
            yield chunk, piece
            first += chunk.length
            del chunk, piece  # before the next are read


def parse_formula(text: str) -> "Formula":
    from pytmva.data.formula import Formula  # not at the top, since formulas open sources

    return Formula(text)


def _started(pieces: Iterator[Piece]) -> Iterator[Piece]:
    """Read the first piece now."""
    first = list(itertools.islice(pieces, 1))
    return itertools.chain((first.pop() for _ in range(len(first))), pieces)


def _needs_total(formulas: Iterable["Formula"]) -> bool:
    return any("Entries$" in formula.text for formula in formulas)


def _resolve(
    name: str, catalogue: Catalogue, stored: set[str], aliases: dict[str, "Formula"], depth: int = 0
) -> None:
    """Add a name to `stored`, or to `aliases` after all that it is made of."""
    if name in catalogue.branches or name not in catalogue.aliases:
        stored.add(name)
    elif depth > MAX_ALIAS_DEPTH:
        raise DataError(f"The alias {name!r} refers to itself, or is nested too deeply.")
    elif name not in aliases:
        formula = parse_formula(catalogue.aliases[name])
        for inner in sorted(formula.branches):
            _resolve(inner, catalogue, stored, aliases, depth + 1)
        aliases[name] = formula


def _as_column(formula: "Formula", chunk: Chunk) -> Any:
    found = formula.instances(chunk)
    if found.loops:
        return ak.unflatten(found.values, np.asarray(sizes(found), np.int64))
    return per_entry(found)
