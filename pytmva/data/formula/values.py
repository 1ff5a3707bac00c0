"""Values inside a loop over array elements, and the lists that shape such a loop."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Array, Bools, Integers
from pytmva.data.formula.operators import double

# What can befall an element. Flags travel with it, so that a guard can drop those it never reaches.
MISSING = np.uint8(1)
"""A literal index is beyond the entry's length: the entry has no instance."""
SKIPPED = np.uint8(2)
"""This instance does not exist, though others of its entry may."""
OUTSIDE = np.uint8(4)
"""A computed index is out of range: the instance is NaN."""
HIDDEN = np.uint8(8)
"""A domain error was replaced by a number."""
ABSENT = MISSING | SKIPPED
UNUSABLE = ABSENT | OUTSIDE


class Value(NamedTuple):
    data: Array
    """One element for each step of the loop at this depth, or a scalar for a constant."""
    depth: int = 0
    """0 for entries, 1 for the elements of their arrays, 2 for the elements of those."""
    flags: Array | None = None

    def lacks(self, flags: np.uint8) -> Bools:
        """Return where none of these flags is set."""
        return np.asarray(True) if self.flags is None else self.flags & flags == 0

    def settled(self) -> "Value":
        """Turn the instances that a computed index has spoilt into NaN."""
        if self.flags is None or (inside := self.lacks(OUTSIDE)).all():
            return self
        flags = self.flags & np.where(inside, ABSENT | HIDDEN, ABSENT)
        return Value(np.where(inside, double(self.data), np.nan), self.depth, flags)


def flag_where(condition: Bools, flag: np.uint8) -> Array | None:
    return condition * flag if condition.any() else None


def merged(flags: Iterable[Array | None]) -> Array | None:
    present = [each for each in flags if each is not None]
    return functools.reduce(np.bitwise_or, present) if present else None


class Lists:
    """The bounds of lists that lie end to end."""

    def __init__(self, offsets: Integers) -> None:
        self.offsets = offsets

    @staticmethod
    def of(counts: Array) -> "Lists":
        offsets = np.zeros(len(counts) + 1, np.int64)
        np.cumsum(counts, out=offsets[1:])
        return Lists(offsets)

    @property
    def total(self) -> int:
        return int(self.offsets[-1])

    @functools.cached_property
    def counts(self) -> Integers:
        return np.diff(self.offsets)

    @functools.cached_property
    def parents(self) -> Integers:
        """The list of each element. Counting the ends that it has passed beats np.repeat."""
        ends = np.bincount(self.offsets[1:], minlength=self.total + 1)[:-1]
        return np.cumsum(ends, out=ends)

    @functools.cached_property
    def positions(self) -> Integers:
        """The index of each element in its list."""
        return np.arange(self.total) - self.offsets.take(self.parents)

    def matches(self, other: "Lists") -> bool:
        return self is other or np.array_equal(self.offsets, other.offsets)

    def keeping(self, kept: Bools) -> "Lists":
        """Return the lists that are left of these when only some elements are kept."""
        return Lists(Lists.of(kept).offsets.take(self.offsets))


class Loop:
    """Entries, the lists inside each entry, the lists inside those, and so on."""

    def __init__(self, entries: int) -> None:
        self.entries = entries
        self.levels: list[Lists] = []

    @property
    def depth(self) -> int:
        return len(self.levels)

    def length(self, depth: int) -> int:
        return self.levels[depth - 1].total if depth else self.entries

    def lists(self, outer: int, inner: int) -> Lists:
        """Return how the steps at one depth are shared out among those at a lesser or equal one."""
        if outer == inner:
            return Lists(np.arange(self.length(outer) + 1))
        lists = self.levels[outer]
        for level in self.levels[outer + 1 : inner]:
            lists = Lists(level.offsets.take(lists.offsets))
        return lists

    def spread(self, value: Value, depth: int) -> Value:
        """Repeat a value for each step of a deeper loop."""
        data, flags = value.data, value.flags
        for level in self.levels[value.depth : depth]:
            data = data.take(level.parents) if data.ndim else data
            flags = flags.take(level.parents) if flags is not None and flags.ndim else flags
        return Value(data, depth, flags)

    def aligned(self, values: Iterable[Value]) -> tuple[list[Value], int]:
        """Bring values to the depth of the deepest, and return that too."""
        values = list(values)
        depth = max((value.depth for value in values), default=0)
        return [v if v.depth == depth else self.spread(v, depth) for v in values], depth

    def anywhere(self, mask: Value, depth: int) -> Bools:
        """Return whether a mask holds anywhere within each step at the given depth."""
        mask = self.spread(mask, max(depth, mask.depth))
        data = np.broadcast_to(mask.data, self.length(mask.depth))
        if mask.depth == depth:
            return data
        return self.lists(depth, mask.depth).keeping(data).counts > 0
