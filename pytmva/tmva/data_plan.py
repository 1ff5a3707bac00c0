"""What a DataLoader has been told, in any order, and how that becomes inputs to read."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pytmva._executors import Executor
from pytmva.data.fetching import fetch
from pytmva.data.formula import Formula
from pytmva.data.loading import Input
from pytmva.data.preparing import prepare
from pytmva.data.rows import Recipe
from pytmva.data.sample import Dataset
from pytmva.data.sources import memory, open_source
from pytmva.data.sources.combined import Extended
from pytmva.data.splits import Role, Split
from pytmva.data.variables import Variable
from pytmva.errors import DataError, suggest
from pytmva.tmva.split_strings import for_classes
from pytmva.tmva.tcut import all_of

_WEIGHT = "event_weight"


class AddedTree(NamedTuple):
    events: Any
    weight: float
    cut: Formula | None
    role: Role


@dataclass
class ClassPlan:
    weight: Formula | None = None
    cuts: list[str] = field(default_factory=list)
    trees: list[AddedTree] = field(default_factory=list)
    events: dict[Role, list[tuple[float, ...]]] = field(default_factory=dict)
    """Those added one by one: the weight, and then the values."""


@dataclass
class DataPlan:
    variables: list[Variable] = field(default_factory=list)
    targets: list[Variable] = field(default_factory=list)
    spectators: list[Variable] = field(default_factory=list)
    split: Split = field(default_factory=Split)
    _classes: dict[str, ClassPlan] = field(default_factory=dict)
    _later_classes: ClassPlan = field(default_factory=ClassPlan)
    """The cuts and weight that were given for all, which a new class starts with."""
    _mentioned: dict[str, None] = field(default_factory=dict)
    """Classes are numbered in this order."""

    def mention(self, *class_names: str) -> None:
        self._mentioned |= dict.fromkeys(class_names)

    def of_class(self, class_name: str) -> ClassPlan:
        name = str(class_name)
        if name not in self._classes:
            if not name:
                raise DataError("Events need the name of a class.")
            self.mention(name)
            self._classes[name] = ClassPlan(self._later_classes.weight, [*self._later_classes.cuts])
        return self._classes[name]

    def affected(self, class_name: str) -> list[ClassPlan]:
        """Return one class's plan, or for an empty name those of all classes, present and later."""
        if class_name:
            return [self.of_class(class_name)]
        return [*self._classes.values(), self._later_classes]

    def carry_out(self, name: str, executor: Executor = None) -> Dataset:
        if not self.variables:
            raise DataError(f"The DataLoader {name!r} has no variables. Call AddVariable first.")
        classes = self._classes_with_events(name)
        split = for_classes(self.split, classes)
        groups = (self.variables, self.targets, self.spectators)
        variables, targets, spectators = ([Formula(v.expression) for v in each] for each in groups)
        inputs = {}
        for class_name in classes:
            plan = self._classes[class_name]
            cut = Formula(all_of(*dict.fromkeys(plan.cuts))) if plan.cuts else None
            recipe = Recipe(variables, targets, spectators, plan.weight, None, cut)
            inputs[class_name] = [
                Input(open_source(events), recipe._replace(tree_cut=own_cut), weight, role)
                for events, weight, own_cut, role in plan.trees
            ] + list(self._event_inputs(class_name, cut))
        return prepare(
            name, *groups, fetch(inputs, executor) if executor is not None else inputs, split
        )

    def _classes_with_events(self, loader_name: str) -> list[str]:
        plans = {name: self._classes[name] for name in self._mentioned if name in self._classes}
        filled = [name for name, plan in plans.items() if plan.trees or plan.events]
        if not filled:
            raise DataError(f"The DataLoader {loader_name!r} has no events. Add trees to it first.")
        for name, plan in plans.items():
            own = (plan.weight, plan.cuts) != (self._later_classes.weight, self._later_classes.cuts)
            if own and name not in filled:
                raise DataError(
                    f"A cut or weight is given for the class {name!r}, which has no tree."
                    + suggest(name, filled)
                )
        return filled

    def _event_inputs(self, class_name: str, cut: Formula | None) -> Iterator[Input]:
        """Make trees of the events that were added one by one.

        Their values are final, so each is a branch, named by its label where that is possible.
        """
        if not self._classes[class_name].events:
            return
        names: list[str] = []
        aliases = {}
        for index, variable in enumerate([*self.variables, *self.targets, *self.spectators]):
            is_usable = variable.label.isidentifier() and variable.label not in (*names, _WEIGHT)
            names.append(variable.label if is_usable else f"value_{index}")
            aliases[variable.expression] = names[-1]
        formulas = [Formula(name) for name in names]
        first, needed = len(self.variables), len(self.variables) + len(self.targets)
        groups = formulas[:first], formulas[first:needed], formulas[needed:]
        recipe = Recipe(*groups, Formula(_WEIGHT), None, cut)

        what = f"the events added to class {class_name!r}"
        for role, events in self._classes[class_name].events.items():
            for index, (_, *values) in enumerate(events):
                if len(values) not in (needed, len(names)):
                    raise DataError(
                        f"Number {index} of {what} has {len(values)} values, but there are "
                        f"{needed} variables and targets, and {len(self.spectators)} spectators."
                    )
            columns = dict.fromkeys(names, np.full(len(events), np.nan))
            given = map(np.array, itertools.zip_longest(*events, fillvalue=np.nan))
            columns.update(zip([_WEIGHT, *names], given, strict=False))
            yield Input(Extended(memory.from_table(columns, what), (), aliases), recipe, 1.0, role)
