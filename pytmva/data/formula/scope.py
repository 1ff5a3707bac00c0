"""The loop that a formula's unindexed arrays make, and the evaluation of the formula in it."""

from collections import defaultdict
from collections.abc import Generator, Mapping
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Array, Bools
from pytmva.data.chunk import Chunk
from pytmva.data.formula import custom, guards
from pytmva.data.formula.indexing import Column, Cursor, Fixed, shortest
from pytmva.data.formula.operators import Patched
from pytmva.data.formula.reductions import REDUCTIONS
from pytmva.data.formula.syntax import (
    Branch,
    Call,
    Counter,
    CustomCall,
    Every,
    Guard,
    Node,
    Number,
    Problem,
    Reduction,
    Scoped,
    Size,
)
from pytmva.data.formula.values import (
    ABSENT,
    HIDDEN,
    MISSING,
    SKIPPED,
    UNUSABLE,
    Lists,
    Loop,
    Value,
    flag_where,
    merged,
)

_EVERYWHERE = Value(np.asarray(True))


class Result(NamedTuple):
    data: Array
    lists: Lists | None
    """The instances of each entry, or None if each has one."""
    hidden: Bools | None
    """The instances that a domain error went into."""


class Scope:
    """A whole formula, or the argument of a `$` function, on one chunk.

    The first unindexed dimension of every array runs in the outermost level of the loop, the
    second in the next, and so on. An array used as an index stands for such a dimension.
    """

    def __init__(self, root: Node, chunk: Chunk, columns: Mapping[str, Column]) -> None:
        self.root, self.chunk, self.columns = root, chunk, columns
        self.loop = Loop(chunk.length)
        self._depths: dict[tuple[Branch, int], int] = {}
        self._cursors: dict[tuple[Branch, int], Cursor] = {}
        self._assign_depths(root, 0)
        drivers = defaultdict(list)
        for key, depth in self._depths.items():
            drivers[depth].append(key)
        for depth in range(len(drivers)):
            candidates = []
            for branch, axis in drivers[depth]:
                cursor = self._cursors[branch, axis] = self._locate(branch, axis, _EVERYWHERE)
                candidates.append(cursor.lists(columns[branch.name].axes[axis], depth))
            self.loop.levels.append(shortest(candidates))

    def result(self, reached: Value = _EVERYWHERE) -> Result:
        loop = self.loop
        value = loop.spread(self._evaluate(self.root, reached), loop.depth).settled()
        length = loop.length(loop.depth)
        data = value.data if value.data.ndim else np.full(length, value.data)
        lists = loop.lists(0, loop.depth) if loop.depth else None
        if value.flags is None:
            return Result(data, lists, None)
        value = value._replace(flags=np.broadcast_to(value.flags, length))
        hidden, kept = ~value.lacks(HIDDEN), value.lacks(ABSENT)
        if not kept.all():
            if lists and (missing := ~value.lacks(MISSING)).any():
                kept &= (lists.keeping(missing).counts == 0).take(lists.parents)
            rows = np.flatnonzero(kept)
            data, hidden = data.take(rows), hidden.take(rows)
            lists = lists.keeping(kept) if lists else Lists.of(kept)
        return Result(data, lists, hidden if hidden.any() else None)

    def _assign_depths(self, root: Node, first: int) -> int:
        """Give each unindexed dimension its level of the loop, and return the next free level."""
        deepest = first
        for branch in root.walk(stop_at=(Branch, Scoped)):
            if isinstance(branch, Branch):
                depth = first
                for axis, index in enumerate(self._indices(branch)):
                    if index is None:
                        self._depths[branch, axis] = depth
                        depth += 1
                    else:
                        depth = self._assign_depths(index, depth)
                deepest = max(deepest, depth)
        return deepest

    def _indices(self, branch: Branch) -> list[Node | None]:
        """Return the index for each dimension to step through, with None for a loop."""
        rank = len(self.columns[branch.name].axes)
        spare = rank - len(branch.operands) - isinstance(branch, Size)
        if spare < 0:
            shape = f"has only {rank} dimension{'s' * (rank > 1)}" if rank else "is not an array"
            raise Problem(branch.span, f"'{branch.name}' {shape}.")
        given = [None if isinstance(index, Every) else index for index in branch.operands]
        return given if isinstance(branch, Size) else given + [None] * spare

    def _locate(self, branch: Branch, count: int | None, reached: Value) -> Cursor:
        """Follow the first `count` indices of a branch, or all, from where the loop left off."""
        indices = self._indices(branch)[:count]
        start = max((a for a in range(len(indices)) if (branch, a) in self._cursors), default=0)
        cursor = self._cursors.get((branch, start), Cursor(self.loop))
        for axis, index in enumerate(indices[start:], start):
            lists = self.columns[branch.name].axes[axis]
            if index is None:
                cursor = cursor.each(lists, self._depths[branch, axis])
            elif isinstance(index, Number):
                if isinstance(lists, Fixed) and index.value >= lists.size:
                    message = f"Index {index.name} is beyond '{branch.name}', of size {lists.size}."
                    raise Problem(index.span, message)
                cursor = cursor.at_literal(lists, int(min(index.value, 2**62)))
            else:
                cursor = cursor.at_computed(lists, self._evaluate(index, reached))
        return cursor

    def _evaluate(self, root: Node, reached: Value) -> Value:
        """Run `_steps` on a stack of our own, as a long cut is deeper than Python's may be."""
        stack = [self._steps(root, reached)]
        value = None
        while True:
            try:
                stack.append(self._steps(*stack[-1].send(value)))  # type: ignore[arg-type]
                value = None
            except StopIteration as finished:
                value = finished.value
                stack.pop()
                if not stack:
                    return finished.value

    def _steps(self, node: Node, reached: Value) -> Generator[tuple[Node, Value], Value, Value]:
        """Yield each operand to get its value. `reached` is only kept up for users' functions."""
        if not isinstance(node, Call | Guard):
            return self._leaf(node, reached)
        order = list(enumerate(node.operands))
        guards_custom = isinstance(node, Guard) and any(o.calls_custom for o in node.operands[1:])
        if not guards_custom:  # deepest first, so that few results wait in memory
            order.sort(key=lambda item: -item[1].height)
        values: dict[int, Value] = {}
        for position, operand in order:
            needed = reached
            if guards_custom and position:
                taken = Value(guards.reaches(node.name, values[0], position), values[0].depth)
                (outer, taken), depth = self.loop.aligned([reached, taken])
                needed = Value(outer.data & taken.data, depth)
            values[position] = yield operand, needed
        operands, depth = self.loop.aligned(values[i] for i in range(len(values)))
        if not isinstance(node, Call):
            return guards.combine(node.name, operands, depth)
        flags = merged(operand.flags for operand in operands)
        if isinstance(node, CustomCall):
            return self._custom(node, operands, Value(np.asarray(0), depth, flags), reached)
        data = node.function(*(operand.data for operand in operands))
        if isinstance(data, Patched):
            return Value(data.data, depth, merged([flags, data.hidden * HIDDEN]))
        return Value(data, depth, flags)

    def _custom(self, node: CustomCall, operands: list[Value], out: Value, reached: Value) -> Value:
        """Call a user's function on real values alone, since it may raise for any other."""
        wanted = self.loop.anywhere(reached, out.depth) & out.lacks(UNUSABLE)
        arguments = [np.broadcast_to(operand.data, wanted.shape)[wanted] for operand in operands]
        results = custom.call(node, arguments, int(np.count_nonzero(wanted)))
        data = np.zeros(len(wanted), results.dtype)
        data[wanted] = results
        return out._replace(data=data)

    def _leaf(self, node: Node, reached: Value) -> Value:
        if isinstance(node, Number):
            return Value(node.value)
        if isinstance(node, Counter):
            return self._counter(node.name)
        if isinstance(node, Branch):
            content, axes = self.columns[node.name]
            array = axes[len(node.operands)].counts if isinstance(node, Size) else content
            return self._locate(node, None, reached).read(array)
        inner = Scope(node.operands[0], self.chunk, self.columns)
        if not (inner.loop.depth or isinstance(node, Reduction)):
            return self._evaluate(inner.root, reached).settled()
        data, lists, hidden = inner.result(Value(self.loop.anywhere(reached, 0)))
        lists = lists or self.loop.lists(0, 0)
        if not isinstance(node, Reduction):
            return self._follow(data, lists, hidden)
        flags = None if hidden is None else (lists.keeping(hidden).counts > 0) * HIDDEN
        return Value(REDUCTIONS[node.name](data, lists), 0, flags)

    def _follow(self, data: Array, lists: Lists, hidden: Bools | None) -> Value:
        """Take from another loop's instances the one whose number this loop has come to."""
        cursor = Cursor(self.loop).at_computed(lists, self._counter("Iteration$"))
        flags = [
            None if cursor.flags is None else flag_where(cursor.flags != 0, SKIPPED),
            None if hidden is None else cursor.read(hidden).data * HIDDEN,
        ]
        return cursor.read(data)._replace(flags=merged(flags))

    def _counter(self, name: str) -> Value:
        if name == "Entries$":
            return Value(np.asarray(self.chunk.total_entries, np.int64))
        if name == "Entry$":
            return Value(np.arange(self.chunk.length) + self.chunk.first_entry)
        lists = self.loop.lists(0, self.loop.depth)
        return Value(lists.counts) if name == "Length$" else Value(lists.positions, self.loop.depth)
