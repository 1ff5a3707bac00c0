"""Finds ROOT files by name, and trees within them."""

import functools
import glob
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import fsspec  # type: ignore[import-untyped]
import uproot

from pytmva.data.sources.access import is_url, open_file, reading
from pytmva.data.sources.combined import Chain, Single
from pytmva.data.sources.source import Source
from pytmva.data.sources.stored import tree_at, wrapped
from pytmva.data.sources.tree import Tree
from pytmva.errors import DataError, MissingFileError, suggest

# The grid's folders end in .root too. Only a file's name has wildcards, which tells them apart.
_FILE_AND_TREE = re.compile(r"(.*\.root(?:\.\d+|\.?\*)?(?:\?[^:]*)?)(?:[:/]+([^*?]*?)/?)?")
_QUERY_AND_TREE = re.compile(r"(.*\?.*)#(.*)")
_TREE_CLASSES = ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")


def from_name(name: str, default_tree: str = "") -> Chain:
    """Take 'file.root:dir/tree', 'file.root/dir/tree' or a bare file, which may be a pattern."""
    pattern, tree = split_name(name)
    tree = tree or default_tree
    paths = matching_files(pattern)
    if not paths:
        raise MissingFileError(f"There is no file {pattern!r}.")
    trees = [
        Single(path, functools.partial(opened, path, tree), is_portable=True) for path in paths
    ]
    return Chain(f"{pattern}:{tree}" if tree else pattern, trees)


def split_name(name: str) -> tuple[str, str]:
    """Return the file and the tree, which is empty if there is none."""
    name = re.sub(r"^file:(?!//)", "", os.path.expandvars(name.strip()))
    if match := _QUERY_AND_TREE.fullmatch(name) or _FILE_AND_TREE.fullmatch(name):
        return match[1].removesuffix("?"), match[2] or ""
    file, colon, tree = name.rpartition(":")
    if colon and not is_url(name) and not Path(name).exists():
        return file, tree
    return name, ""


def matching_files(pattern: str) -> list[str]:
    if is_url(pattern):
        if "*" not in pattern:
            return [pattern]
        with reading(pattern):
            system, path = fsspec.url_to_fs(pattern)
            return [system.unstrip_protocol(match) for match in sorted(system.glob(path))]
    path = os.path.expanduser(pattern)  # noqa: PTH111  (Path raises for an unknown user)
    matches = [path] if os.path.exists(path) else glob.glob(path, recursive=True)  # noqa: PTH110, PTH207
    return [str(Path(match).absolute()) for match in sorted(matches)]


@contextmanager
def opened(path: str, tree: str) -> Iterator[Tree]:
    with reading(path):
        directory = open_file(path)
    with directory:
        with reading(path):
            if not directory.fSeekKeys:
                raise ValueError("it was not closed after writing")
            is_empty = not directory.keys(recursive=False)
            found = _NoEntries(path) if is_empty else tree_at(_key(directory, tree))
            changed = 0 if is_url(path) else Path(path).stat().st_mtime_ns
            found.version = f"{directory.file.hex_uuid} {directory.file.fEND} {changed}"
        yield found


def is_uproot_object(events: Any) -> bool:
    return type(events).__module__.partition(".")[0] == "uproot"


def from_object(events: Any) -> Source:
    """Take an uproot tree, or a directory that holds one tree."""
    if type(events).__module__.startswith("uproot.writing"):
        raise DataError("This uproot file is open for writing. Close it, and give its name.")
    if isinstance(events, uproot.ReadOnlyDirectory):
        events = _key(events, "").get()
    tree = wrapped(events)

    def reopened() -> AbstractContextManager[Tree]:
        """A script often leaves the `with` block of a file before its trees are read."""
        return opened(tree.path, tree.key) if events.file.closed else nullcontext(tree)

    return Single(tree.name, reopened)


class _NoEntries(Tree):
    """A file with nothing in it, which is what a job leaves when it selects no events."""

    length = 0

    def __init__(self, path: str) -> None:
        self.name = self.identity = path

    def names(self) -> Iterable[str]:
        return ()

    def runs(self, name: str, step: int, room: int) -> Iterator[Any]:
        return iter(())


def _key(directory: Any, name: str) -> Any:
    if name and name in directory:
        key = directory.key(name)
        return _key(key.get(), "") if key.fClassName.startswith("TDirectory") else key
    kinds = directory.classnames(cycle=False)
    trees = [key for key, kind in kinds.items() if kind in _TREE_CLASSES]
    if not name and len(trees) == 1:
        return directory.key(trees[0])
    file = directory.file_path
    if not trees:
        raise DataError(f"There is no tree in {file}.")
    listing = f" It has {', '.join(map(repr, trees))}."
    if name:
        raise DataError(f"There is no tree {name!r} in {file}.{suggest(name, trees) or listing}")
    raise DataError(f"Say which tree of {file} to read, as in 'file.root:tree'.{listing}")
