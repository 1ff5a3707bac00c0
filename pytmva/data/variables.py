"""A named formula: an input variable, a spectator or a target."""

import re

import msgspec

_SYMBOLS = {"and": "&&", "or": "||", "not": "!"}
"""Without spaces around them, these words would run into their operands."""


class Variable(msgspec.Struct, frozen=True):
    expression: str
    """The formula, without spaces."""
    label: str
    title: str = ""
    unit: str = ""
    is_integer: bool = False
    minimum: float = 0.0
    """With `maximum`, the range seen in training."""
    maximum: float = 0.0
    is_column: bool | msgspec.UnsetType = msgspec.UNSET  # unset, it leaves a model's digest alone
    """It was trained on the column that the label names, and not on the formula's value."""

    @classmethod
    def parse(
        cls, definition: str, title: str = "", unit: str = "", is_integer: bool = False
    ) -> "Variable":
        """Make a variable from `expression` or `label := expression`."""
        label, _, expression = definition.rpartition(":=")
        expression = re.sub(r"\b(and|or|not)\b", lambda word: _SYMBOLS[word[0]], expression)
        label, expression = "".join(label.split()), "".join(expression.split())
        label = label or expression
        return cls(expression, label, title or label, unit, is_integer)

    @classmethod
    def of_column(cls, name: str) -> "Variable":
        return cls(cls.parse(name).expression, name, name, is_column=True)

    @property
    def spelling(self) -> str:
        """The formula, with its spaces if it is a column's name."""
        return self.label if self.is_column else self.expression

    def element(self, index: int) -> "Variable":
        """Return the variable that is one element of this array."""
        names = {
            name: f"{getattr(self, name)}[{index}]" for name in ("expression", "label", "title")
        }
        return msgspec.structs.replace(self, **names)
