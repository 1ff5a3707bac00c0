"""An element of a file that is being read. Whatever is missing or malformed raises ValueError."""

import math
from dataclasses import dataclass, field

import numpy as np

from pytmva._arrays import Float64s
from pytmva.tmva.xml.nodes import StoredTrees


@dataclass(slots=True)
class Element:
    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["Element"] = field(default_factory=list)
    text: str = ""
    trees: StoredTrees | None = None
    """The decision trees directly inside. They are too many to be kept as children."""

    def __getitem__(self, name: str) -> str:
        if name not in self.attributes:
            raise ValueError(f"<{self.tag}> lacks the attribute {name}")
        return self.attributes[name]

    def get(self, name: str, default: str = "") -> str:
        return self.attributes.get(name, default)

    def number(self, name: str) -> float:
        number = float(self[name])
        if not math.isfinite(number):
            raise ValueError(f"{name} of <{self.tag}> is {number}")
        return number

    def integer(self, name: str) -> int:
        return int(self[name])

    def numbers(self, count: int) -> Float64s:
        """Return the text as `count` numbers."""
        numbers = np.array(self.text.split(), object).astype(np.float64)
        if len(numbers) != count:
            raise ValueError(f"<{self.tag}> holds {len(numbers)} numbers, not {count}")
        if not np.isfinite(numbers).all():
            raise ValueError(f"<{self.tag}> holds a number that is not finite")
        return numbers

    def all(self, path: str) -> list["Element"]:
        """Return the descendants at a path such as `Variables/Variable`."""
        found = [self]
        for tag in path.split("/"):
            found = [child for parent in found for child in parent.children if child.tag == tag]
        return found

    def one(self, path: str) -> "Element":
        found = self.all(path)
        if len(found) != 1:
            raise ValueError(f"<{self.tag}> holds {len(found)} <{path}>, not one")
        return found[0]

    def last(self, path: str, at_most: int | None = None) -> "Element":
        """Return the last descendant at a path, or the one of this index if there are more."""
        found = self.all(path)
        if not found:
            raise ValueError(f"<{self.tag}> holds no <{path}>")
        return found[-1 if at_most is None else min(at_most, len(found) - 1)]

    def indexed(self, path: str, index: str, count: int | None = None) -> list["Element"]:
        """Return descendants in the order of an attribute, which must count them from 0."""
        found = sorted(self.all(path), key=lambda element: element.integer(index))
        count = len(found) if count is None else count
        if len(found) != count or any(e.integer(index) != i for i, e in enumerate(found)):
            raise ValueError(f"<{path}> does not come once for each {index} from 0 to {count - 1}")
        return found
