"""Finding elements in a branch of any shape, one index at a time."""

import functools
from typing import Any, NamedTuple

import numpy as np

from pytmva._arrays import Array, Integers
from pytmva.data.formula.values import (
    MISSING,
    OUTSIDE,
    SKIPPED,
    UNUSABLE,
    Lists,
    Loop,
    Value,
    flag_where,
    merged,
)

_ALL = slice(0, None, 1)


class Fixed(Lists):
    """Lists of one length."""

    def __init__(self, count: int, size: int) -> None:
        self.count, self.size = count, size

    @functools.cached_property
    def offsets(self) -> Integers:  # type: ignore[override]
        return np.arange(self.count + 1) * self.size


class Column(NamedTuple):
    """A branch as one flat array, and the lists that each of its indices chooses from."""

    content: Array
    axes: tuple[Lists, ...]

    @classmethod
    def of(cls, array: Any) -> "Column":
        axes: list[Lists] = []
        if not isinstance(array, np.ndarray):
            layout = array.layout.to_packed()
            while layout.is_list:
                if layout.is_regular:
                    axes.append(Fixed(layout.length, layout.size))
                else:
                    axes.append(Lists(np.asarray(layout.offsets.data, np.int64)))
                layout = layout.content
            array = layout.to_backend_array(allow_missing=False)
        count = len(array)
        for size in array.shape[1:]:
            axes.append(Fixed(count, size))
            count *= size
        return cls(array if array.ndim == 1 else array.reshape(-1), tuple(axes))


class Cursor(NamedTuple):
    """Which list or element of a branch each step of a loop has come to."""

    loop: Loop
    rows: Integers | slice = _ALL
    """A slice for as long as the pattern is regular, which spares a copy."""
    depth: int = 0
    flags: Array | None = None

    def read(self, array: Array) -> Value:
        if isinstance(self.rows, slice):
            data = array if self.rows is _ALL else array[self.rows]
        elif len(array):
            data = array.take(self.rows, mode="clip")  # flags mark the rows that are out of range
        else:
            data = np.zeros(len(self.rows), array.dtype)
        return Value(data, self.depth, self.flags)

    def lists(self, axis: Lists, depth: int) -> Lists:
        """Return the lists that a loop over this axis would add at the given depth."""
        if self.rows is _ALL and self.depth == depth:
            return axis
        if isinstance(axis, Fixed):
            return Fixed(self.loop.length(depth), axis.size)
        counts = self.loop.spread(self.read(axis.counts), depth)
        return Lists.of(counts.data * counts.lacks(UNUSABLE))

    def each(self, axis: Lists, depth: int) -> "Cursor":
        """Step along an axis with the loop that starts at the given depth."""
        level = self.loop.levels[depth]
        if self.rows is _ALL and self.depth == depth and axis.matches(level):
            return self._replace(depth=depth + 1)
        starts = self.loop.spread(self.read(axis.offsets[:-1]), depth + 1)
        return Cursor(self.loop, starts.data + level.positions, depth + 1, starts.flags)

    def at_literal(self, axis: Lists, index: int) -> "Cursor":
        if isinstance(axis, Fixed) and isinstance(rows := self.rows, slice):
            step = rows.step * axis.size
            return self._replace(rows=slice(rows.start * axis.size + index, None, step))
        counts = self.read(axis.counts)
        beyond = (counts.data <= index) & counts.lacks(UNUSABLE)
        flags = merged([self.flags, flag_where(beyond, SKIPPED if self.depth else MISSING)])
        return self._replace(rows=self.read(axis.offsets[:-1]).data + index, flags=flags)

    def at_computed(self, axis: Lists, index: Value) -> "Cursor":
        values = [self.read(axis.offsets[:-1]), self.read(axis.counts), index]
        (starts, counts, index), depth = self.loop.aligned(values)
        inside = (index.data > -1) & (index.data < counts.data)  # -0.5 is cut to 0
        flags = merged([starts.flags, index.flags, flag_where(~inside, OUTSIDE)])
        return Cursor(self.loop, starts.data + index.data.astype(np.int64), depth, flags)


def shortest(candidates: list[Lists]) -> Lists:
    """Return the lists that arrays make when they run in step."""
    lists = candidates[0]
    for other in candidates[1:]:
        if not lists.matches(other):
            lists = Lists.of(np.minimum(lists.counts, other.counts))
    return lists
