"""A named formula: an input variable, a spectator or a target."""

import msgspec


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

    @classmethod
    def parse(
        cls, definition: str, title: str = "", unit: str = "", is_integer: bool = False
    ) -> "Variable":
        """Make a variable from `expression` or `label := expression`."""
        label, _, expression = "".join(definition.split()).rpartition(":=")
        label = label or expression
        return cls(expression, label, title or label, unit, is_integer)

    def element(self, index: int) -> "Variable":
        """Return the variable that is one element of this array."""
        names = {
            name: f"{getattr(self, name)}[{index}]" for name in ("expression", "label", "title")
        }
        return msgspec.structs.replace(self, **names)
