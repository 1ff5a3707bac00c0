"""Finds the baskets of a branch of single numbers in a TTree's record, skipping all else.

uproot builds objects for every branch, used or not, which can take longer than reading the events.
"""

import struct
from typing import Any

import numpy as np

from pytmva.data.sources.baskets import Baskets
from pytmva.errors import DataError

_TREE_VERSIONS, _BRANCH_VERSIONS = {19: 0, 20: 1}, {12: 0, 13: 1}
"""Those that ROOT 6 writes, and whether each has the member fIOFeatures."""
_LEAF_TYPES = {
    "TLeafO": "?",
    "TLeafF": "f4",
    "TLeafD": "f8",
    "TLeafB": "i1",
    "TLeafS": "i2",
    "TLeafI": "i4",
    "TLeafL": "i8",
    "TLeafG": "i8",
}
_HAS_LENGTH, _IS_CLASS, _NEW_CLASS = 0x4000_0000, 0x8000_0000, 0xFFFF_FFFF
_IS_REFERENCED = 0x10


class TreeRecord:
    """The length of a tree, and where each of its outermost branches is described."""

    def __init__(self, reader: "_Reader", version: int) -> None:
        reader.skip_objects(4)  # TNamed, TAttLine, TAttFill, TAttMarker
        self.length, cluster_ranges = reader.read("q56xI48x")
        reader.at += 2 * (1 + 8 * cluster_ranges)
        reader.skip_objects(_TREE_VERSIONS[version])
        self._branches: dict[str, _Reader] = {}
        for _ in range(reader.enter_array()):
            branch = reader.next_object()
            # Any class counts, since a name belongs to the first branch that has it.
            if (ahead := branch.copy()).class_name():
                self._branches.setdefault(ahead.enter_named().partition("[")[0].rstrip("."), branch)

    @classmethod
    def of(cls, key: Any) -> "TreeRecord | None":
        """Read the record under one of uproot's keys, unless it is of another version."""
        content = bytes(key.get_uncompressed_chunk_cursor()[0].raw_data)
        reader = _Reader(bytes(key.fKeylen) + content, key.fKeylen)  # references count the key
        version = reader.enter()
        return cls(reader, version) if version in _TREE_VERSIONS else None

    def baskets(self, name: str) -> Baskets | None:
        """Return None unless the branch has one number for each entry, and all are in baskets."""
        if "." in name or name not in self._branches:  # with a dot, it may also be another's leaf
            return None
        reader = self._branches[name].copy()
        if reader.class_name() != "TBranch" or (version := reader.enter()) not in _BRANCH_VERSIONS:
            return None
        reader.skip_objects(2)  # TNamed, TAttFill
        (count,) = reader.read("12xI8x")
        reader.skip_objects(_BRANCH_VERSIONS[version])
        (capacity,) = reader.read("4xI36x")
        if count >= capacity or reader.enter_array() != 0 or reader.enter_array() != 1:
            return None
        stored = _number_type(reader.next_object())
        if stored is None:
            return None
        reader.skip_objects(1)  # fBaskets
        lengths, edges, starts = (reader.numbers(kind, capacity) for kind in (">i4", ">i8", ">i8"))
        if other_file := reader.text():  # uproot ignores it, and would look in the tree's own
            raise DataError(
                f"The branch {name!r} is stored in another file, {other_file}. "
                "Write the tree without TBranch::SetFile."
            )
        if edges[0] != 0 or edges[count] != self.length or not starts[:count].all():
            return None
        return Baskets(
            stored, starts[:count].tolist(), lengths[:count].tolist(), edges[: count + 1].tolist()
        )


def _number_type(leaf: "_Reader") -> np.dtype[Any] | None:
    code = _LEAF_TYPES.get(leaf.class_name())
    if code is None:
        return None
    leaf.enter_named()
    title = leaf.text()
    length, is_unsigned, counter = leaf.read("i9x?I")
    if "[" in title or length != 1 or counter:
        return None
    return np.dtype(">" + (code.replace("i", "u") if is_unsigned else code))


class _Reader:
    """A place in what ROOT has serialised."""

    def __init__(self, data: bytes, at: int) -> None:
        self._data, self.at = data, at

    def copy(self) -> "_Reader":
        return _Reader(self._data, self.at)

    def read(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(">" + layout, self._data, self.at)
        self.at += struct.calcsize(">" + layout)
        return values

    def numbers(self, kind: str, count: int) -> Any:
        array = np.frombuffer(self._data, kind, count, self.at + 1)  # after a byte that says so
        self.at += 1 + array.nbytes
        return array

    def text(self) -> str:
        (length,) = self.read("B")
        (length,) = self.read("I") if length == 255 else (length,)
        self.at += length
        return self._data[self.at - length : self.at].decode(errors="surrogateescape")

    def enter(self) -> int:
        """Step into an object, and return its class's version."""
        return self.read("4xH")[0]

    def enter_named(self) -> str:
        """Step through an object's bases as far as its name, and return that."""
        while self._data[self.at] & _HAS_LENGTH >> 24:  # all have one but the innermost, TObject
            self.at += 6
        if self.read("6xI")[0] & _IS_REFERENCED:
            self.at += 2
        return self.text()

    def enter_array(self) -> int:
        """Step into a TObjArray, and return the number of its items."""
        self.enter_named()
        return self.read("I4x")[0]

    def next_object(self) -> "_Reader":
        """Step over an object, or a reference to one, and return where it began."""
        start = self.copy()
        self.skip_objects(1)
        return start

    def skip_objects(self, count: int) -> None:
        for _ in range(count):
            (word,) = self.read("I")
            self.at += word - _HAS_LENGTH if word & _HAS_LENGTH else 0

    def class_name(self) -> str:
        """Step over the class of an array's item. A reference to an earlier object has none."""
        if not self.read("I")[0] & _HAS_LENGTH:
            return ""
        (tag,) = self.read("I")
        start = self.at if tag == _NEW_CLASS else tag - _IS_CLASS + 2  # where it was first named
        end = self._data.index(b"\0", start)
        if tag == _NEW_CLASS:
            self.at = end + 1
        return self._data[start:end].decode()
