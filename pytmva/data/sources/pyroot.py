"""PyROOT's trees and chains. ROOT only says where their events are: uproot reads them."""

import functools
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pytmva.data.sources import files
from pytmva.data.sources.combined import Chain, Extended, Friend, Single
from pytmva.data.sources.source import Source
from pytmva.data.sources.tree import Tree
from pytmva.errors import DataError


def is_root_object(events: Any) -> bool:
    return hasattr(type(events), "__cpp_name__") and hasattr(type(events), "InheritsFrom")


def with_python_text(value: Any) -> Any:
    """Return a C++ string as a str, and anything else as it is."""
    is_text = getattr(type(value), "__cpp_name__", "") in ("TString", "std::string")
    return str(value) if is_text else value


def from_object(tree: Any, befriended: tuple[Any, ...] = ()) -> Source:
    """Take a TTree, a TChain, or a TFile that holds one tree."""
    if not tree:
        raise DataError("The ROOT tree is a null pointer: it was not found, or its file is closed.")
    if tree.InheritsFrom("TFile"):
        return files.from_name(tree.GetName())
    if not tree.InheritsFrom("TTree"):
        raise DataError(f"{tree.GetName()!r} is a {tree.ClassName()}, not a tree.")

    name = f"tree {tree.GetName()!r}"
    if tree.InheritsFrom("TChain"):
        parts = [files.from_name(part.GetTitle(), part.GetName()) for part in tree.GetListOfFiles()]
        source: Source = Chain(name, parts)
    else:
        source = Single(name, functools.partial(_opened, tree))
    aliases = {alias.GetName(): alias.GetTitle() for alias in tree.GetListOfAliases() or ()}
    return Extended(source, list(_friends(tree, (*befriended, tree))), aliases)


def _friends(tree: Any, befriended: tuple[Any, ...]) -> Iterator[Friend]:
    for element in tree.GetListOfFriends() or ():
        friend = element.GetTree()
        if friend and friend.GetTreeIndex():
            raise DataError(
                f"The friend {element.GetName()!r} of tree {tree.GetName()!r} is matched through "
                "an index. Only friends whose entries are in the same order can be read."
            )
        if not any(friend is known for known in befriended):  # friendship may be mutual
            yield Friend(element.GetName(), from_object(friend, befriended))


@contextmanager
def _opened(tree: Any) -> Iterator[Tree]:
    file, directory = tree.GetCurrentFile(), tree.GetDirectory()
    is_stored = file and not file.IsWritable() and not file.InheritsFrom("TMemFile")
    if is_stored and directory.GetKey(tree.GetName()):
        folder = directory.GetPath().rpartition(":")[2]
        with files.opened(file.GetName(), f"{folder}/{tree.GetName()}".lstrip("/")) as stored:
            if stored.length == tree.GetEntries():  # or else the script holds an older cycle
                yield stored
                return
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/copy.root"
        _write_copy(tree, path)
        with files.opened(path, "tree") as copy:
            copy.name = f"tree {tree.GetName()!r}"
            copy.identity = sys.modules["ROOT"].addressof(tree)
            yield copy


def _write_copy(tree: Any, path: str) -> None:
    root = sys.modules["ROOT"]
    with root.TDirectory.TContext(), root.TFile(path, "RECREATE", "", 0) as file:
        file.WriteTObject(tree.CloneTree(), "tree")
