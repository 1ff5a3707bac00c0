"""Turns the entries of a tree into rows: cuts, missing elements, and a row per array element."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Array, Bools, Integers
from pytmva.data.chunk import Chunk
from pytmva.data.formula import Formula
from pytmva.data.instances import per_entry, require_equal_sizes, sizes
from pytmva.data.sources.source import Piece
from pytmva.errors import DataError, warn


class Recipe(NamedTuple):
    """The formulas that make rows of one tree."""

    variables: Sequence[Formula]
    targets: Sequence[Formula]
    spectators: Sequence[Formula]
    weight: Formula | None
    tree_cut: Formula | None
    class_cut: Formula | None

    @property
    def required(self) -> list[Formula]:
        """Those that must have a finite value in every row."""
        return [*self.variables, *self.targets, *filter(None, [self.weight])]

    @property
    def formulas(self) -> list[Formula]:
        return [*self.required, *self.spectators, *filter(None, [self.tree_cut, self.class_cut])]


class Rows(NamedTuple):
    entries: Integers
    """Counted within the stored tree."""
    columns: dict[str, Array]
    """By the text of their formula."""


@dataclass
class Tally:
    """What happened to the events of one class on the way in."""

    read: int = 0
    in_trees: int = 0
    """Those that pass the cut given with their tree."""
    looping: str = ""
    """A variable that is an array."""
    without_elements: int = 0
    lacking: Counter[str] = field(default_factory=Counter)
    odd_cuts: Counter[str] = field(default_factory=Counter)
    domain_errors: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Tally") -> None:
        self.read += other.read
        self.in_trees += other.in_trees
        self.looping = self.looping or other.looping
        self.without_elements += other.without_elements
        self.lacking.update(other.lacking)
        self.odd_cuts.update(other.odd_cuts)
        self.domain_errors.update(other.domain_errors)

    def report(self, class_name: str) -> None:
        of_class = f"of class {class_name!r}"
        if self.looping:
            warn(
                f"{self.looping!r} is an array, so each element makes an event {of_class}; "
                f"{self.without_elements} entries give none. An entry's events stay in one sample."
            )
        for text, count in (+self.lacking).items():
            warn(
                f"{count} entries {of_class} have no value of {text!r}, and are left out. "
                f"'Alt$({text},-999)' would keep them."
            )
        for text, count in (+self.odd_cuts).items():
            warn(
                f"The cut {text!r} is neither 0 nor 1 for {count} events {of_class}. As in TMVA, "
                "a class's cut passes from 0.5 up, and a tree's own cut unless it is 0."
            )
        for text, count in (+self.domain_errors).items():
            warn(
                f"{text!r} has {count} values {of_class} outside a function's domain, as in x/0 "
                "or log(-1). They are replaced as in ROOT, mostly by 0."
            )


def make_rows(recipe: Recipe, chunk: Chunk, piece: Piece, tally: Tally) -> Rows:
    return _Selector(recipe, chunk, piece, tally).rows()


class _Selector:
    def __init__(self, recipe: Recipe, chunk: Chunk, piece: Piece, tally: Tally) -> None:
        self._recipe, self._chunk, self._piece, self._tally = recipe, chunk, piece, tally
        self._found = {formula.text: formula.instances(chunk) for formula in recipe.formulas}
        self._lead = next((f.text for f in recipe.variables if self._found[f.text].loops), "")
        """The first variable that is an array, which sets the number of rows in an entry."""
        self._sizes = sizes(self._found[self._lead]) if self._lead else None
        self._kept = np.ones(chunk.length, bool)
        """Which entries are still in."""

    def rows(self) -> Rows:
        recipe, tally = self._recipe, self._tally
        self._refuse_stray_arrays()
        tally.looping = tally.looping or self._lead
        tally.read += self._count()
        self._cut_entries(recipe.tree_cut)
        tally.in_trees += self._count()
        self._cut_entries(recipe.class_cut)
        for formula in recipe.required:
            found = self._found[formula.text]
            if not found.loops and found.counts is not None:
                tally.lacking[formula.text] += int(
                    np.count_nonzero(self._kept & (found.counts == 0))
                )
                self._kept &= found.counts > 0
        self._count_domain_errors()
        if self._sizes is not None:
            tally.without_elements += int(np.count_nonzero(self._kept & (self._sizes == 0)))

        entries = self._entry_of_row()
        passed: Bools | slice = slice(None)
        for cut in filter(None, (recipe.tree_cut, recipe.class_cut)):
            if self._found[cut.text].loops:
                passing = self._passes(cut, self._column(cut.text, entries))
                if cut is recipe.tree_cut:
                    tally.in_trees -= int(np.count_nonzero(~passing))
                passed = passing if isinstance(passed, slice) else passed & passing
        texts = {formula.text for formula in (*recipe.required, *recipe.spectators)}
        columns = {text: self._column(text, entries)[passed] for text in sorted(texts)}
        return Rows(self._piece.entries[entries][passed], columns)

    def _count(self) -> int:
        kept = self._kept
        return int(np.count_nonzero(kept) if self._sizes is None else self._sizes[kept].sum())

    def _refuse_stray_arrays(self) -> None:
        for formula in () if self._lead else self._recipe.formulas:
            if self._found[text := formula.text].loops:
                if formula in (self._recipe.tree_cut, self._recipe.class_cut):
                    advice = f"{self._indexed(formula)!r} for the first or 'Sum$({text})>0' for any"
                else:
                    advice = f"{self._indexed(formula)!r} for the first or 'Sum$({text})' for all"
                raise DataError(
                    f"{text!r} has a value for each element of an array in "
                    f"{self._piece.origin.name}, but the variables have one per entry. "
                    f"Write {advice}."
                )

    def _indexed(self, formula: Formula) -> str:
        """Return the text of a formula with `[0]` after each array that has no index."""
        text = formula.text
        for name in formula.branches:
            if self._chunk.columns[name].ndim > 1:
                bare = rf"(?<![\w.])({re.escape(name)})(\[\]|(?![\w.\[]))"
                text = re.sub(bare, r"\1[0]", text)
        return text

    def _cut_entries(self, cut: Formula | None) -> None:
        if cut is not None:
            found = self._found[cut.text]
            if found.counts is not None:  # an entry without rows neither passes nor fails
                self._kept &= (found.counts > 0) | (found.loops and self._sizes == 0)
            if not found.loops:
                self._kept &= self._passes(cut, per_entry(found), among=self._kept)

    def _passes(self, cut: Formula, values: Array, among: Bools | bool = True) -> Bools:
        if values.dtype == bool:
            return values
        odd = (values != 0) & (values != 1) & among
        self._tally.odd_cuts[cut.text] += int(np.count_nonzero(odd))
        # TMVA applies a tree's own cut through CopyTree, which has C's idea of truth.
        return np.abs(values) > 0 if cut is self._recipe.tree_cut else values >= 0.5

    def _count_domain_errors(self) -> None:
        """Count them in the entries that are kept: a cut is the usual guard against them."""
        chunk, cuts = self._chunk, (self._recipe.tree_cut, self._recipe.class_cut)
        for formula in {formula.text: formula for formula in self._recipe.formulas}.values():
            count = self._found[formula.text].domain_errors
            if count and formula not in cuts and not self._kept.all():
                columns = {name: chunk.columns[name][self._kept] for name in formula.branches}
                kept = chunk._replace(columns=columns, length=int(np.count_nonzero(self._kept)))
                count = formula.instances(kept).domain_errors if kept.length else 0
            self._tally.domain_errors[formula.text] += count

    def _entry_of_row(self) -> Integers | slice:
        if self._sizes is not None:
            return np.repeat(np.flatnonzero(self._kept), self._sizes[self._kept])
        return slice(None) if self._kept.all() else np.flatnonzero(self._kept)

    def _column(self, text: str, entries: Integers | slice) -> Array:
        found = self._found[text]
        if found.loops:
            require_equal_sizes(self._found, self._lead, text, self._piece, self._kept)
            return found.values[np.repeat(self._kept, sizes(found))]
        if found.counts is not None and found.counts[entries].all():  # no NaN, so integers stay
            return found.values[(np.cumsum(found.counts) - 1)[entries]]
        return per_entry(found)[entries]
