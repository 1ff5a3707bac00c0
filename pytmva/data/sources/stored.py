"""Branches of TTrees and fields of RNTuples, read by uproot under the names that ROOT uses."""

import bisect
import functools
import itertools
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import uproot

from pytmva.data.sources import baskets
from pytmva.data.sources.tree import Tree
from pytmva.errors import DataError, MissingFileError, PytmvaError

_Leaf: TypeAlias = tuple[Any, Sequence[str]]
"""A branch, and the path to a member of what it holds."""


def is_url(name: str) -> bool:
    return "://" in name


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Name the file in any failure: damage surfaces from uproot as many types of exception."""
    try:
        yield
    except (PytmvaError, MemoryError):
        raise
    except FileNotFoundError as error:
        raise MissingFileError(f"There is no file {what!r}, or it cannot be reached.") from error
    except ImportError as error:
        raise DataError(f"Reading {what} needs another package: {error}") from error
    except Exception as error:
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise DataError(f"Cannot read {what}, which may be damaged: {reason}") from error


def wrapped(found: Any) -> "FileTree":
    if isinstance(found, uproot.TTree):
        return _TTree(found)
    if isinstance(found, uproot.behaviors.RNTuple.RNTuple):
        return _RNTuple(found)
    kind = getattr(found, "classname", type(found).__name__)
    raise DataError(f"{getattr(found, 'name', 'The given object')!r} is a {kind}, not a tree.")


class FileTree(Tree):
    def __init__(self, tree: Any) -> None:
        self._tree = tree
        file = tree.file.file_path
        self.key = tree.parent.object_path.lstrip("/")
        self.bare_key = self.key.partition(";")[0]
        self.name = f"{file}:{self.bare_key}"
        self.length = int(tree.num_entries)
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

    def _read(self, branch: Any, start: int, stop: int) -> Any:
        return branch.array(entry_start=start, entry_stop=stop, array_cache=None)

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
        with reading(f"branch {branch.name!r} of {self.name}"):
            array = self._read(branch, 0, 1)
        for member in members:
            if member not in getattr(array, "fields", ()):
                return False
            array = array[member]
        return True

    def names(self) -> Iterable[str]:
        return self._index

    def runs(self, name: str, step: int) -> Iterator[Any]:
        leaf = self._locate(name)
        if leaf is None:
            raise self.missing(name)
        with reading(f"branch {name!r} of {self.name}"):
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
        with reading(f"branch {name!r} of {self.name}"):
            return self._run(name, self._index[name], 0, 0)

    def _run(self, name: str, leaf: _Leaf, start: int, stop: int) -> Any:
        branch, members = leaf
        if parts := self._split_into(branch):
            raise self.is_object(name, parts)
        array = self._read(branch, start, stop)
        if len(array) != stop - start:
            raise ValueError(f"it has fewer entries than the tree's {self.length}")
        for member in members:
            array = array[member]
        return self.as_column(name, array)


class _TTree(FileTree):
    def __init__(self, tree: Any) -> None:
        super().__init__(tree)
        self.aliases = tree.aliases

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

    def _read(self, branch: Any, start: int, stop: int) -> Any:
        if not baskets.is_plain(branch):
            return super()._read(branch, start, stop)
        first, last = np.searchsorted(
            branch.member("fBasketEntry")[: branch.num_baskets], [start, stop]
        )
        return baskets.read_plain(branch, first, last)[: stop - start]


class _RNTuple(FileTree):
    def __init__(self, tree: Any) -> None:
        super().__init__(tree)
        self._outermost = {field.name: (field, ()) for field in tree.fields}

    def _locate(self, name: str) -> _Leaf | None:
        # uproot takes quadratic time to list nested fields: seconds for each NanoAOD file.
        return self._outermost.get(name) or super()._locate(name)

    def _leaves(self) -> Iterator[tuple[Sequence[str], _Leaf]]:
        for name in self._tree.keys():  # noqa: SIM118  (iterating gives fields, not names)
            yield name.split("."), (self._tree[name], ())

    def _boundaries(self, branch: Any) -> Sequence[int]:
        sizes = (int(cluster.num_entries) for cluster in self._tree.cluster_summaries)
        return list(itertools.accumulate(sizes, initial=0))
