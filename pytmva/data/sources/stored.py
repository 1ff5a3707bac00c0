"""Branches of TTrees and fields of RNTuples, read by uproot under the names that ROOT uses."""

import bisect
import functools
import itertools
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeAlias

import uproot

from pytmva.data.sources.access import is_url, reading
from pytmva.data.sources.baskets import Baskets
from pytmva.data.sources.tree import Tree
from pytmva.data.sources.tree_record import TreeRecord
from pytmva.errors import DataError

_Leaf: TypeAlias = tuple[Any, Sequence[str]]
"""A branch, and the path to a member of what it holds."""


def tree_at(key: Any) -> "FileTree":
    """Take one of uproot's keys."""
    if key.fClassName == "TTree" and (record := TreeRecord.of(key)):
        return _TTree(key, record.length, key.get, record)
    return wrapped(key.get())


def wrapped(found: Any) -> "FileTree":
    """Take one of uproot's trees."""
    if isinstance(found, uproot.TTree):
        return _TTree(found.parent, found.num_entries, lambda: found)
    if isinstance(found, uproot.behaviors.RNTuple.RNTuple):
        return _RNTuple(found.parent, found.num_entries, lambda: found)
    kind = getattr(found, "classname", type(found).__name__)
    raise DataError(f"{getattr(found, 'name', 'The given object')!r} is a {kind}, not a tree.")


class FileTree(Tree):
    def __init__(self, key: Any, length: int, parse: Callable[[], Any]) -> None:
        self._parse = parse
        file = key.file.file_path
        self.key = key.object_path.lstrip("/")
        self.bare_key = self.key.partition(";")[0]
        self.name = f"{file}:{self.bare_key}"
        self.length = int(length)
        is_local = isinstance(file, str) and not is_url(file)
        self.path = str(Path(file).resolve()) if is_local else file
        self.identity = (self.path, self.key)

    @abstractmethod
    def _leaves(self) -> Iterator[tuple[Sequence[str], _Leaf]]:
        """Yield every leaf with the parts of its full name, outermost first."""

    @abstractmethod
    def _boundaries(self, branch: Any) -> Sequence[int]:
        """Return the entries at which compressed blocks start, and the end of the last."""

    def _split_into(self, branch: Any) -> list[str]:
        """Return the names of a branch's parts, if it holds nothing else."""
        return []

    @functools.cached_property
    def _tree(self) -> Any:
        """uproot's tree, which is slow to make."""
        with reading(self.name):
            return self._parse()

    @functools.cached_property
    def _index(self) -> dict[str, _Leaf]:
        """Leaves by full name, and then, as in ROOT, by every tail of it that is still free."""
        leaves = list(self._leaves())
        index: dict[str, _Leaf] = {}
        for skipped in range(max((len(parts) for parts, _ in leaves), default=0)):
            for parts, leaf in leaves:
                if skipped < len(parts):
                    index.setdefault(".".join(parts[skipped:]), leaf)
        return index

    def _locate(self, name: str) -> _Leaf | None:
        """Find a leaf, or a member of an object that was stored unsplit."""
        parts = name.split(".")
        for count in range(len(parts), 0, -1):
            if leaf := self._index.get(".".join(parts[:count])):
                branch, members = leaf
                if count == len(parts) or self._has_member(branch, [*members, *parts[count:]]):
                    return branch, [*members, *parts[count:]]
        return None

    def _has_member(self, branch: Any, members: Sequence[str]) -> bool:
        if self._split_into(branch):
            return False
        with self._reading(branch.name):
            array = branch.array(entry_stop=1, array_cache=None)
        for member in members:
            if member not in getattr(array, "fields", ()):
                return False
            array = array[member]
        return True

    def names(self) -> Iterable[str]:
        return self._index

    def runs(self, name: str, step: int, room: int) -> Iterator[Any]:
        leaf = self._locate(name)  # now, and not in each of the threads that will read
        if leaf is None:
            raise self.missing(name)
        return self._runs(name, leaf, step)

    def _reading(self, name: str) -> AbstractContextManager[None]:
        return reading(f"branch {name!r} of {self.name}")

    def _runs(self, name: str, leaf: _Leaf, step: int) -> Iterator[Any]:
        with self._reading(name):
            boundaries = self._boundaries(leaf[0])
            start = 0
            while start < self.length:
                # Whole blocks, so that none is decompressed twice.
                after = bisect.bisect_left(boundaries, (start // step + 1) * step)
                stop = min([*boundaries[after : after + 1], self.length])
                yield self._run(name, leaf, start, stop)
                start = stop

    def no_entries(self, name: str) -> Any:
        """Return an empty column of a branch's type."""
        with self._reading(name):
            return self._run(name, self._index[name], 0, 0)

    def _run(self, name: str, leaf: _Leaf, start: int, stop: int) -> Any:
        branch, members = leaf
        if parts := self._split_into(branch):
            raise self.is_object(name, parts)
        array = branch.array(entry_start=start, entry_stop=stop, array_cache=None)
        if len(array) != stop - start:
            raise ValueError(f"it has fewer entries than the tree's {self.length}")
        for member in members:
            array = array[member]
        return self.as_column(name, array)


class _TTree(FileTree):
    def __init__(
        self, key: Any, length: int, parse: Callable[[], Any], record: TreeRecord | None = None
    ) -> None:
        super().__init__(key, length, parse)
        self._source, self._record = key.file.source, record

    def aliases(self) -> Mapping[str, str]:
        return self._tree.aliases

    def runs(self, name: str, step: int, room: int) -> Iterator[Any]:
        def read(baskets: Baskets) -> Iterator[Any]:
            with self._reading(name):
                yield from baskets.runs(self._source, step, room)

        with self._reading(name):
            baskets = self._baskets(name)
        if baskets and baskets.edges[-1] == self.length:
            return read(baskets)
        return super().runs(name, step, room)

    def _baskets(self, name: str) -> Baskets | None:
        if self._record and (baskets := self._record.baskets(name)):
            return baskets
        leaf = self._locate(name)
        return Baskets.of(leaf[0]) if leaf else None

    def _leaves(self) -> Iterator[tuple[Sequence[str], _Leaf]]:
        pending: list[tuple[list[str], Any]] = [([], branch) for branch in self._tree.branches]
        for outer, branch in pending:  # grows as it goes
            own = branch.name.partition("[")[0].rstrip(".").split(".")
            # The branches of a split object may repeat the end of their parent's name.
            repeated = max(n for n in range(len(own)) if outer[len(outer) - n :] == own[:n])
            parts = outer + own[repeated:]
            yield parts, (branch, ())
            pending += [(parts, inner) for inner in branch.branches]
            if branch.classname == "TBranch":
                leaves = [leaf.member("fName") for leaf in branch.member("fLeaves")]
                for leaf in leaves:
                    if leaf != branch.name or len(leaves) > 1:
                        yield [*parts, leaf], (branch, [leaf] if len(leaves) > 1 else [])

    def _boundaries(self, branch: Any) -> Sequence[int]:
        return branch.entry_offsets

    def _split_into(self, branch: Any) -> list[str]:
        is_split = isinstance(branch.interpretation, uproot.AsGrouped)
        return [part.name for part in branch.branches] if is_split else []


class _RNTuple(FileTree):
    def __init__(self, key: Any, length: int, parse: Callable[[], Any]) -> None:
        super().__init__(key, length, parse)
        self._outermost = {field.name: (field, ()) for field in self._tree.fields}

    def _locate(self, name: str) -> _Leaf | None:
        # uproot takes quadratic time to list nested fields: seconds for each NanoAOD file.
        return self._outermost.get(name) or super()._locate(name)

    def _leaves(self) -> Iterator[tuple[Sequence[str], _Leaf]]:
        for name in self._tree.keys():  # noqa: SIM118  (iterating gives fields, not names)
            yield name.split("."), (self._tree[name], ())

    def _boundaries(self, branch: Any) -> Sequence[int]:
        sizes = (int(cluster.num_entries) for cluster in self._tree.cluster_summaries)
        return list(itertools.accumulate(sizes, initial=0))
