"""TMVA's DataLoader: it collects what the user asks for, and `pytmva.data` does it."""

import math
import re
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from pytmva._executors import Executor
from pytmva.data.formula import Formula
from pytmva.data.sample import Dataset
from pytmva.data.sources import open_source
from pytmva.data.splits import Role
from pytmva.data.variables import Variable
from pytmva.errors import DataError, OptionError, warn
from pytmva.tmva.data_plan import AddedTree, DataPlan
from pytmva.tmva.option_strings import split_options
from pytmva.tmva.split_strings import parse_split
from pytmva.tmva.tcut import cut_text
from pytmva.tmva.types import Types

_TYPE_LETTERS = ("F", "D", "I", "f", "d", "i")
_INTEGER_LETTERS = "ILGSBO"  # as in a leaf list
_INDEXABLE = re.compile(r"[\w.]+(\[[^]]*][\w.]*)*")
_COUNTS = ("nTrain_Signal", "nTrain_Background", "nTest_Signal", "nTest_Background")
_ROLES = {
    Types.kTraining: Role.TRAINING,
    Types.kTesting: Role.TEST,
    Types.kMaxTreeType: Role.FREE,
    Types.kValidation: Role.VALIDATION,
}


class DataLoader:
    """Says which events to use, which formulas to take from them, and how to split them.

    A tree is anything that `open_source` takes, and a cut is a string or a TCut.
    """

    def __init__(self, name: str = "default") -> None:
        self._name = str(name)
        self._plan = DataPlan()
        self._dataset: Dataset | None = None

    def GetName(self) -> str:
        return self._name

    def dataset(self, executor: Executor = None) -> Dataset:
        """Return the samples. They are read on first use, and again after any change.

        With an executor or a Dask client, its workers read the files and apply the cuts.
        """
        if self._dataset is None:
            self._dataset = self._plan.carry_out(self._name, executor)
        return self._dataset

    @property
    def splits_alike(self) -> bool:
        """Whether every run deals the events to the same samples."""
        options = self._plan.split.options
        return bool(options.seed) or options.mode != "Random"

    @property
    def _changing(self) -> DataPlan:
        self._dataset = None
        return self._plan

    def AddVariable(self, expression: str, *details: Any, **named: Any) -> None:
        """Take `(expression, type, min, max)` or `(expression, title, unit, type, min, max)`."""
        self._changing.variables.append(_variable(expression, details, **named))

    def AddVariablesArray(self, expression: str, size: int, *details: Any, **named: Any) -> None:
        """Add the first `size` elements of an array as variables."""
        if not isinstance(size, Integral) or size < 1:
            raise DataError(f"The array {expression!r} needs a size from 1 up, not {size!r}.")
        array = _variable(expression, details, **named)
        if not _INDEXABLE.fullmatch(array.expression):  # the index would reach only its last name
            raise DataError(
                f"AddVariablesArray takes the name of an array, not the formula {expression!r}. "
                "Call AddVariable for each element, with the index after each array's name."
            )
        self._changing.variables += [array.element(index) for index in range(size)]

    def SetInputVariables(self, expressions: Iterable[str]) -> None:
        for expression in expressions:
            self.AddVariable(expression)

    def AddSpectator(self, expression: str, *details: Any, **named: Any) -> None:
        """Add a formula that is carried along but not trained on. Details as in `AddVariable`."""
        self._changing.spectators.append(_variable(expression, details, **named))

    def AddTarget(self, expression: str, *details: Any, **named: Any) -> None:
        """Add a formula for a regression to predict. Details as in `AddVariable`."""
        self._changing.targets.append(_variable(expression, details, **named))

    AddRegressionTarget = AddTarget

    def AddTree(
        self,
        tree: Any,
        className: str,
        weight: float = 1.0,
        cut: Any = "",
        treetype: int | str = Types.kMaxTreeType,
    ) -> None:
        """Add events to a class. `treetype` may give them all to training, validation or test."""
        if isinstance(cut, Integral):  # as a cut, Types.kTraining would reject every event
            raise DataError(
                f"The fourth argument of AddTree is a cut, not {cut!r}. For a tree type, write "
                "AddTree(tree, className, weight, '', treetype)."
            )
        source = open_source(tree)
        # A script may go on to extend a chain, or to fill a tree.
        events = tree if hasattr(type(tree), "AddFriend") else source
        added = AddedTree(events, _weight(weight), _formula(cut), _role(treetype))
        self._changing.of_class(className).trees.append(added)

    def AddSignalTree(
        self, tree: Any, weight: float = 1.0, treetype: int | str = Types.kMaxTreeType
    ) -> None:
        self.AddTree(tree, "Signal", weight, "", treetype)

    def AddBackgroundTree(
        self, tree: Any, weight: float = 1.0, treetype: int | str = Types.kMaxTreeType
    ) -> None:
        self.AddTree(tree, "Background", weight, "", treetype)

    def AddRegressionTree(
        self, tree: Any, weight: float = 1.0, treetype: int | str = Types.kMaxTreeType
    ) -> None:
        self.AddTree(tree, "Regression", weight, "", treetype)

    SetTree = AddTree
    SetSignalTree = AddSignalTree
    SetBackgroundTree = AddBackgroundTree

    def SetInputTrees(
        self, first: Any, second: Any, third: Any = 1.0, fourth: float = 1.0, /
    ) -> None:
        """Take `(signal, background, signal weight, background weight)` or `(tree, cut, cut)`."""
        if isinstance(third, Real):
            self.AddSignalTree(first, float(third))
            self.AddBackgroundTree(second, fourth)
        else:
            self.AddTree(first, "Signal", 1.0, second)
            self.AddTree(first, "Background", fourth, third)

    def AddEvent(
        self, className: str, treetype: int | str, values: Iterable[float], weight: float = 1.0
    ) -> None:
        """Add one event: the values of the variables, then of the targets and the spectators."""
        row, role = (_weight(weight), *values), _role(treetype)
        self._changing.of_class(className).events.setdefault(role, []).append(row)

    def AddTrainingEvent(
        self, className: str, values: Iterable[float], weight: float = 1.0
    ) -> None:
        self.AddEvent(className, Types.kTraining, values, weight)

    def AddTestEvent(self, className: str, values: Iterable[float], weight: float = 1.0) -> None:
        self.AddEvent(className, Types.kTesting, values, weight)

    def AddSignalTrainingEvent(self, values: Iterable[float], weight: float = 1.0) -> None:
        self.AddTrainingEvent("Signal", values, weight)

    def AddSignalTestEvent(self, values: Iterable[float], weight: float = 1.0) -> None:
        self.AddTestEvent("Signal", values, weight)

    def AddBackgroundTrainingEvent(self, values: Iterable[float], weight: float = 1.0) -> None:
        self.AddTrainingEvent("Background", values, weight)

    def AddBackgroundTestEvent(self, values: Iterable[float], weight: float = 1.0) -> None:
        self.AddTestEvent("Background", values, weight)

    def SetWeightExpression(self, expression: Any, className: str = "") -> None:
        """Set the formula that multiplies the trees' weights, for one class or for all."""
        weight = _formula(expression)
        if not className:
            self._changing.mention("Signal", "Background")  # which numbers them, as in TMVA
        for plan in self._changing.affected(className):
            plan.weight = weight

    def SetSignalWeightExpression(self, expression: Any) -> None:
        self.SetWeightExpression(expression, "Signal")

    def SetBackgroundWeightExpression(self, expression: Any) -> None:
        self.SetWeightExpression(expression, "Background")

    def AddCut(self, cut: Any, className: str = "") -> None:
        """Require a cut as well as the earlier ones, of one class or of all."""
        formula = _formula(cut)
        for plan in self._changing.affected(className):
            plan.cuts += [formula.text] if formula else []

    def SetCut(self, cut: Any, className: str = "") -> None:
        """Require a cut in place of the earlier ones, of one class or of all."""
        formula = _formula(cut)
        for plan in self._changing.affected(className):
            plan.cuts = [formula.text] if formula else []

    def PrepareTrainingAndTestTree(
        self, cut: Any = "", /, *arguments: Any, **keywords: Any
    ) -> None:
        """Add cuts, and say how to split. Options may also be keywords. The forms are:

        (cut, options)
        (signal cut, background cut, options)
        (cut, training events, test events), for each of Signal and Background
        (cut, signal training, background training, signal test, background test, options)
        """
        cuts, options = {"": cut}, ""
        counts: list[Any] = []
        match arguments:
            case (Integral() as training, *rest) if len(rest) < 2:
                test = rest[0] if rest else 0
                counts = [training, training, test, test]
            case (Integral(), Integral(), Integral(), Integral(), *rest) if len(rest) < 2:
                counts, options = list(arguments[:4]), rest[0] if rest else ""
            case (background_cut, text) if not isinstance(text, Real):
                cuts, options = {"Signal": cut, "Background": background_cut}, text
            case (background_cut,) if hasattr(background_cut, "GetTitle"):
                cuts = {"Signal": cut, "Background": background_cut}
            case (text,):
                options = text
            case (_, *_):
                raise OptionError(
                    "PrepareTrainingAndTestTree takes (cut, options), (cut, cut, options), "
                    "(cut, two counts) or (cut, four counts, options)."
                )
        # Old scripts ask for "all the rest" with -1.
        items = [(name, n) for name, n in zip(_COUNTS, counts, strict=False) if n > 0]
        split = parse_split([*items, *split_options(options), *keywords.items()])
        for class_name, formula in [(name, _formula(own)) for name, own in cuts.items()]:
            self.AddCut(formula.text if formula else "", class_name)
        self._changing.split = split


def _variable(
    definition: str,
    details: Sequence[Any],
    *,
    title: str = "",
    unit: str = "",
    type: str = "F",
    min: float = 0,
    max: float = 0,
) -> Variable:
    words = [str(detail) for detail in details if not isinstance(detail, Real)]
    limits = [detail for detail in details if isinstance(detail, Real)]
    if len(words) > 3 or len(limits) > 2:
        raise DataError(f"{definition!r} takes at most a title, a unit, a type and two limits.")
    # Scripts also put the type letter where TMVA expects the title or the unit.
    if len(words) == 3 or (words and words[-1] in _TYPE_LETTERS):
        type = words.pop()
    if type.upper() not in (*"FD", *_INTEGER_LETTERS):
        raise DataError(f"The type of {definition!r} is 'F', 'D' or 'I', not {type!r}.")
    if any((*limits, min, max)):
        warn(f"The range given for {definition!r} has no effect: it is taken from the events.")
    title, unit = (*words, *(title, unit)[len(words) :])
    # Parsed as typed, and now, so that a mistake is reported at the line that made it.
    Formula(str(definition).rpartition(":=")[2].strip())
    return Variable.parse(str(definition), title, unit, type.upper() in _INTEGER_LETTERS)


def _formula(cut: Any) -> Formula | None:
    text = cut_text(cut)
    return Formula(text) if text else None


def _weight(weight: Any) -> float:
    if not (isinstance(weight, Real) and math.fabs(weight) <= float(np.finfo(np.float32).max)):
        raise DataError(f"The weight of a tree or an event is a finite number, not {weight!r}.")
    return float(weight)


def _role(treetype: int | str) -> Role:
    if isinstance(treetype, int) and treetype in _ROLES:
        return _ROLES[treetype]
    text = str(treetype).casefold()
    words = {"train": Role.TRAINING, "valid": Role.VALIDATION, "test": Role.TEST}
    roles = [role for word, role in words.items() if word in text]
    if len(roles) == 1:
        return roles[0]
    if Role.TRAINING in roles and Role.TEST in roles:
        return Role.FREE
    raise DataError(
        f"The tree type {treetype!r} is none of 'Training', 'Validation', 'Test' and "
        "'Training and Testing'."
    )
