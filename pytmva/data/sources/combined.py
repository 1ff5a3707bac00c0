"""The kinds of source: one tree, a chain, a selection, and a source with friends or aliases."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from pytmva._threads import parallel_map
from pytmva.data.instances import any_instance
from pytmva.data.sources.source import Catalogue, Origin, Piece, Source, parse_formula
from pytmva.data.sources.tree import Columns, Stream, Tree
from pytmva.errors import DataError

T = TypeVar("T")

CHUNK_VALUES = 2**21
"""A chunk has about this many entries times branches, within the two limits below."""
MIN_CHUNK_ENTRIES = 2**14
MAX_CHUNK_ENTRIES = 2**17
ROOM_FOR_BASKETS = 2**27
"""In bytes, for all branches. A basket that is larger than its share is decompressed in parts."""
_ENTRIES_WORTH_THREADS = 10_000


@dataclass
class Single(Source):
    """A tree that is open only while it is read."""

    name: str
    open: Callable[[], AbstractContextManager[Tree]]
    is_portable: bool = False
    known_length: int = 0

    def stored(self, names: set[str]) -> Iterator[Piece]:
        width = max(len(names), 1)
        step = min(max(CHUNK_VALUES // width, MIN_CHUNK_ENTRIES), MAX_CHUNK_ENTRIES)
        room = ROOM_FOR_BASKETS // width
        with self.open() as tree:
            if not tree.length:
                return
            origin = Origin(tree.name, tree.identity, tree.length)
            streams = [Stream(_named(name, tree.runs(name, step, room))) for name in sorted(names)]
            start = 0
            while start < tree.length:
                left = tree.length - start
                # Branches often end their baskets together, and a chunk that ends there too is
                # not copied. A huge basket is still handed out in parts.
                ready = max(_each(Stream.ready, streams, left), default=min(left, step))
                count = ready if ready <= 2 * step else step
                yield Piece(_take(streams, count), origin, np.arange(start, start + count))
                start += count

    def catalogue(self) -> Catalogue | None:
        with self.open() as tree:
            return Catalogue(frozenset(tree.names()), tree.aliases()) if tree.length else None


@dataclass
class Chain(Source):
    name: str
    parts: Sequence[Source]

    def stored(self, names: set[str]) -> Iterator[Piece]:
        for part in self.parts:
            yield from part.stored(names)

    def catalogue(self) -> Catalogue | None:
        return next(filter(None, (part.catalogue() for part in self.parts)), None)

    @property
    def is_portable(self) -> bool:
        return all(part.is_portable for part in self.parts)

    def divided(self) -> Sequence[Source]:
        return [inner for part in self.parts for inner in part.divided()]


class Selection(Source):
    """The entries in which some instance of a cut is not zero, as ROOT's CopyTree keeps them."""

    def __init__(self, source: Source, cut: str) -> None:
        self.name = source.name
        self._source = source
        self._cut = parse_formula(cut)

    def stored(self, names: set[str]) -> Iterator[Piece]:
        for chunk, piece in self._source.read([self._cut], also=names):
            kept = any_instance(self._cut.instances(chunk))
            if kept.any():
                columns = {name: chunk.columns[name][kept] for name in names}
                yield Piece(columns, piece.origin, piece.entries[kept])

    def catalogue(self) -> Catalogue | None:
        return self._source.catalogue()

    @property
    def is_portable(self) -> bool:
        return self._source.is_portable


class Friend(NamedTuple):
    prefix: str
    """Its branches can also be called `prefix.branch`."""
    source: Source


class Extended(Source):
    """A source with more names: aliases, and the branches of friends, entry by entry."""

    def __init__(
        self, source: Source, friends: Sequence[Friend], aliases: Mapping[str, str]
    ) -> None:
        self.name = source.name
        self._source = source
        self._friends = tuple(friends)
        self._aliases = dict(aliases)

    def stored(self, names: set[str]) -> Iterator[Piece]:
        own = self._source.catalogue() if self._friends else None
        wanted = names - own.branches if own else set()
        streams = []
        for friend in self._friends if wanted else ():
            offered = self._offered(friend)
            if borrowed := {name: offered[name] for name in wanted & offered.keys()}:
                streams.append((friend, Stream(_renamed(friend.source, borrowed))))
                wanted, names = wanted - borrowed.keys(), names - borrowed.keys()

        for piece in self._source.stored(names):
            for friend, stream in streams:
                try:
                    piece.columns.update(stream.take(len(piece.entries)))
                except EOFError:
                    raise self._unequal(friend) from None
            yield piece
        for friend, stream in streams:
            if stream.ready():
                raise self._unequal(friend)

    def catalogue(self) -> Catalogue | None:
        own = self._source.catalogue()
        if own is None:
            return None
        branches = own.branches.union(*map(self._offered, self._friends))
        return Catalogue(branches, {**own.aliases, **self._aliases})

    @property
    def is_portable(self) -> bool:
        return self._source.is_portable and all(each.source.is_portable for each in self._friends)

    def divided(self) -> Sequence[Source]:
        return [self] if self._friends else self._source.divided()

    def _offered(self, friend: Friend) -> dict[str, str]:
        """Return a friend's own names, by the names that they go by here."""
        theirs = friend.source.catalogue()
        if theirs is None:
            raise self._unequal(friend)
        names = [*theirs.branches, *theirs.aliases]
        return {prefix + name: name for prefix in ("", f"{friend.prefix}.") for name in names}

    def _unequal(self, friend: Friend) -> DataError:
        return DataError(
            f"{self.name} has {self._source.length} entries, but its friend "
            f"{friend.source.name} has {friend.source.length}."
        )


def joined(sources: Sequence[Source]) -> Source:
    if len(sources) == 1:
        return sources[0]
    name = f"{sources[0].name} and {len(sources) - 1} more" if sources else "an empty chain"
    return Chain(name, tuple(sources))


def _each(function: Callable[[Stream], T], streams: Sequence[Stream], entries: int) -> list[T]:
    worthwhile = entries >= _ENTRIES_WORTH_THREADS
    return parallel_map(function, streams) if worthwhile else list(map(function, streams))


def _take(streams: Sequence[Stream], count: int) -> Columns:
    taken = _each(lambda stream: stream.take(count), streams, count)
    return {name: column for columns in taken for name, column in columns.items()}


def _named(name: str, runs: Iterator[object]) -> Iterator[Columns]:
    return map(lambda run: {name: run}, runs)  # noqa: C417  (a generator would keep the last run)


def _renamed(source: Source, names: Mapping[str, str]) -> Iterator[Columns]:
    for chunk, _ in source.read((), also=names.values()):
        yield {ours: chunk.columns[theirs] for ours, theirs in names.items()}
