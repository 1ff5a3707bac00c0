"""Reads the trees of every class into one table."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Array, Integers
from pytmva._memory import memory_limit, require_memory
from pytmva.data.columns import fill_rows
from pytmva.data.rows import Recipe, Rows, Tally, make_rows
from pytmva.data.sources import Source
from pytmva.data.sources.source import Origin
from pytmva.data.splits import Pool, Role, index_type
from pytmva.data.table import Table
from pytmva.errors import DataError


class Input(NamedTuple):
    """Events of one class, and how to make rows of them."""

    source: Source
    recipe: Recipe
    weight: float
    role: Role
    fetched: Iterable[tuple[Rows, Origin, Tally]] | None = None
    """The rows, if they have been made elsewhere."""

    def rows(self) -> Iterator[tuple[Rows, Origin, Tally]]:
        if self.fetched is not None:
            yield from self.fetched
            return
        for chunk, piece in self.source.read(self.recipe.formulas):
            tally = Tally()
            yield make_rows(self.recipe, chunk, piece, tally), piece.origin, tally
            del chunk, piece  # before the next are read


class LoadedClass(NamedTuple):
    pool: Pool
    rows: slice
    """Its place in the table."""
    read: int


class Numbering:
    """Gives each stored entry one number, however often and by whatever way it is read."""

    def __init__(self) -> None:
        self._starts: dict[Hashable, tuple[int, Origin]] = {}
        self._count = 0

    def numbers(self, origin: Origin, entries: Integers) -> Integers:
        if origin.identity not in self._starts:
            self._starts[origin.identity] = self._count, origin
            self._count += origin.length
        return (entries + self._starts[origin.identity][0]).astype(index_type(self._count))

    def describe(self, number: int) -> str:
        start, origin = next(
            found for found in reversed(self._starts.values()) if found[0] <= number
        )
        return f"entry {number - start} of {origin.name}"


@dataclass
class _NotFinite:
    """Where a tree's formulas give NaN or infinity."""

    counts: Counter[str] = field(default_factory=Counter)
    firsts: dict[str, str] = field(default_factory=dict)

    def record(self, text: str, values: Array, rows: Rows, origin: Origin) -> None:
        bad = np.flatnonzero(~np.isfinite(values))
        if len(bad):
            self.counts[text] += len(bad)
            self.firsts.setdefault(text, f"entry {rows.entries[bad[0]]} of {origin.name}")

    def refuse(self, class_name: str) -> None:
        if self.counts:
            found = " ".join(
                f"{text!r} is NaN or infinite in {count} events of class {class_name!r}, first in "
                f"{self.firsts[text]}."
                for text, count in self.counts.items()
            )
            cut = " && ".join(f"abs({text})<3e38" for text in self.counts)
            raise DataError(f"{found} The cut {cut!r} would remove them.")


def expected_rows(inputs: Sequence[Input]) -> int:
    """Return how many entries there are, if that is known and no cut applies; else 0."""
    if any(given.recipe.tree_cut or given.recipe.class_cut for given in inputs):
        return 0
    lengths = [given.source.known_length for given in inputs]
    return sum(lengths) if all(lengths) else 0


def load_class(
    name: str, inputs: Sequence[Input], table: Table, numbering: Numbering
) -> LoadedClass:
    """Append a class's rows to the table."""
    roles = {given.role for given in inputs}
    if Role.FREE in roles and roles & {Role.TRAINING, Role.TEST}:
        raise DataError(
            f"Class {name!r} has events to be split and also events given for training or test. "
            "Give all of its trees a type, or none."
        )
    start, tally = len(table), Tally()
    roles_given: list[Array] = []
    sizes: list[Array] = []
    for given in inputs:
        not_finite, first = _NotFinite(), len(table)
        for rows, origin, counted in given.rows():
            tally.add(counted)
            if len(rows.entries):
                _require_room(len(table) + len(rows.entries), table)
                if _keeps_all(given.recipe, counted):
                    _look_ahead(first, given.source, origin, table)
                _store(rows, given, origin, table, numbering, not_finite)
                sizes.append(_run_lengths(rows.entries, tally))
                roles_given.append(np.broadcast_to(np.uint8(given.role), len(sizes[-1])))
            del rows  # before the next are read
        not_finite.refuse(name)

    selected = len(table) - start
    if not selected:
        raise _empty(name, inputs, tally)
    tally.report(name)
    all_sizes = np.concatenate(sizes) if tally.looping else None
    pool = Pool(name, np.concatenate(roles_given), all_sizes, selected / tally.in_trees)
    return LoadedClass(pool, slice(start, len(table)), tally.read)


def _require_room(count: int, table: Table) -> None:
    require_memory(
        count * table.row_bytes,
        f"{count:,} events",
        "Use fewer variables, or keep a share of the events with a cut such as 'Entry$ % 10 == 0'. "
        "All that pass the cuts are read, whatever nTrain and nTest are.",
    )


def _keeps_all(recipe: Recipe, tally: Tally) -> bool:
    return not (recipe.tree_cut or recipe.class_cut or tally.looping or +tally.lacking)


def _look_ahead(first: int, source: Source, origin: Origin, table: Table) -> None:
    """Refuse a tree at its start. To count the entries of a chain is slow, so that comes last."""
    if (first + origin.length) * table.row_bytes > memory_limit():
        _require_room(first + source.length, table)


def _run_lengths(entries: Integers, tally: Tally) -> Integers:
    if tally.looping:
        return np.unique_counts(entries).counts
    return np.broadcast_to(np.int64(1), len(entries))


def _store(
    rows: Rows,
    given: Input,
    origin: Origin,
    table: Table,
    numbering: Numbering,
    not_finite: _NotFinite,
) -> None:
    recipe = given.recipe
    spectators = [rows.columns[formula.text] for formula in recipe.spectators]
    new = table.grow(numbering.numbers(origin, rows.entries), spectators)
    for formulas, block in (recipe.variables, table.values), (recipe.targets, table.targets):
        if not fill_rows(block[new], [rows.columns[formula.text] for formula in formulas]):
            for text, index in {formula.text: i for i, formula in enumerate(formulas)}.items():
                not_finite.record(text, block[new, index], rows, origin)
    if recipe.weight is None:
        table.weights[new] = given.weight
    else:
        with np.errstate(over="ignore", invalid="ignore"):
            table.weights[new] = rows.columns[recipe.weight.text] * np.float64(given.weight)
        not_finite.record(recipe.weight.text, table.weights[new], rows, origin)


def _empty(name: str, inputs: Sequence[Input], tally: Tally) -> DataError:
    if not tally.read:
        names = ", ".join(given.source.name for given in inputs)
        what = f"elements of {tally.looping!r}" if tally.looping else "entries"
        return DataError(f"Class {name!r} has no events: there are no {what} in {names}.")
    recipes = [given.recipe for given in inputs]
    cuts = {cut.text: None for each in recipes for cut in (each.tree_cut, each.class_cut) if cut}
    reasons = [f"the cut {text!r}" for text in cuts]
    reasons += [f"leaving out {n} that lack {text!r}" for text, n in (+tally.lacking).items()]
    return DataError(
        f"Class {name!r} has no events: {tally.read} were read, and 0 are left after "
        f"{' and '.join(reasons)}."
    )
