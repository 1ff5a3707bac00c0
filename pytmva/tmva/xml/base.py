"""What the reader and writer of one method are given, and give back."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from pytmva.data.sample import Task
from pytmva.errors import PytmvaError, WeightFileError
from pytmva.model import Model
from pytmva.options import TRUTHS
from pytmva.predictors.kinds import AnyPredictor
from pytmva.tmva.xml.elements import Element
from pytmva.tmva.xml.markup import Lines


class NotExactError(PytmvaError):
    """TMVA's XML cannot hold this model. The message says why."""


class Setup(NamedTuple):
    """A file's root element, with what all methods share already read."""

    root: Element
    analysis: Task
    n_inputs: int
    n_outputs: int
    options: Mapping[str, str]
    classes: tuple[str, ...]

    def require_classification(self) -> None:
        if self.analysis != "Classification":
            raise WeightFileError(f"pytmva reads its method for two classes, not {self.analysis}")

    def option(self, name: str, default: str) -> str:
        """Return an option's value in lower case. Neither names nor values heed case in TMVA."""
        values = {key.lower(): value for key, value in self.options.items()}
        return values.get(name.lower(), default).lower()

    def flag(self, name: str, default: bool) -> bool:
        value = self.option(name, str(default))
        if value not in TRUTHS:
            raise ValueError(f"the option {name} is '{value}', not True or False")
        return TRUTHS[value]


def class_numbers(names: Sequence[str]) -> tuple[int, int]:
    """Return the numbers of the classes that TMVA takes for signal and for background."""
    signal, background = (
        names.index(name) if name in names else default
        for default, name in enumerate(("Signal", "Background"))
    )
    return signal, background


class Written(NamedTuple):
    method: str
    """The type of method that TMVA should evaluate it as."""
    analysis: Task
    options: Mapping[str, object]
    """Only those that TMVA knows for that method: any other is fatal there."""
    weights: Lines


class Format(NamedTuple):
    read: Callable[[Setup], AnyPredictor] | None
    """Raises ValueError for a damaged file. None for a method that TMVA does not have."""
    write: Callable[[Model], Written]
    """Raises NotExactError when called, never later while its lines are taken."""
