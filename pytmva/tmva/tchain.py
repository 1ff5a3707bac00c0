"""As much of ROOT's TChain as a training script needs."""

import os
from typing import Any

from pytmva.data.sources import Source, files, open_source, pyroot
from pytmva.data.sources.combined import Chain, Extended, Friend, Selection
from pytmva.errors import MissingFileError, warn
from pytmva.tmva.tcut import cut_text


class TChain:
    """Trees of one name in many files. No file is open except while it is read."""

    def __init__(self, name: str = "", title: str = "") -> None:
        self._name, self._title = str(name), str(title)
        self._parts: list[Source] = []
        self._friends: list[tuple[str, Any]] = []
        self._aliases: dict[str, str] = {}

    def GetName(self) -> str:
        return self._name

    def GetTitle(self) -> str:
        return self._title

    def Add(self, name: "str | os.PathLike[str] | TChain", nentries: int = -1) -> int:
        """Add a file, the files that match wildcards, or another chain's; return their number.

        A name may end in its own tree, as in 'file.root/dir/tree'. In ROOT, `nentries` only says
        when to count the entries; here they are always counted as they are read.
        """
        name = pyroot.with_python_text(name)
        parts = list(name._parts) if isinstance(name, TChain) else self._matching(os.fspath(name))
        self._parts += parts
        return len(parts)

    def AddFile(self, name: "str | os.PathLike[str]", nentries: int = -1, tname: str = "") -> int:
        """Add one file, whose tree is called `tname` if that is given."""
        path = os.fspath(pyroot.with_python_text(name))
        self._parts.append(files.from_name(path, str(tname) or self._name))
        return 1

    def AddFriend(self, friend: Any, name: str = "") -> None:
        """Take `(tree name, file)`, `("alias=tree name", file)`, or any events and an alias."""
        friend, name = map(pyroot.with_python_text, (friend, name))
        if isinstance(friend, str) and name and ".root" not in friend:
            prefix, _, tree = (part.strip() for part in friend.rpartition("="))
            self._friends.append((prefix or tree.rpartition("/")[2], open_source({name: tree})))
        else:
            open_source(friend)  # so that a mistake is reported here
            own_name = friend.GetName() if hasattr(type(friend), "GetName") else ""
            self._friends.append((name or own_name, friend))

    def SetAlias(self, name: str, formula: Any) -> bool:
        self._aliases[str(name)] = cut_text(formula)
        return True

    def GetNtrees(self) -> int:
        return len(self._parts)

    def GetEntries(self, selection: Any = "") -> int:
        """Count the entries, or those in which some instance of the selection is not zero."""
        return self._selected(selection).length

    def CopyTree(self, selection: Any = "") -> "TChain":
        """Return the entries that `GetEntries(selection)` counts. Nothing is read or copied yet."""
        copy = TChain(self._name, self._title)
        copy._parts = [self._selected(selection)]
        return copy

    def as_source(self) -> Source:
        """Return the chain as it is now."""
        friends = [Friend(prefix, open_source(friend)) for prefix, friend in self._friends]
        return Extended(Chain(f"chain {self._name!r}", tuple(self._parts)), friends, self._aliases)

    def _selected(self, selection: Any) -> Source:
        cut = cut_text(selection)
        return Selection(self.as_source(), cut) if cut else self.as_source()

    def _matching(self, name: str) -> list[Source]:
        try:
            return list(files.from_name(name, self._name).parts)
        except MissingFileError:
            if not any(wildcard in name for wildcard in "*?["):
                raise
            warn(f"No file matches {name!r}.")
            return []
