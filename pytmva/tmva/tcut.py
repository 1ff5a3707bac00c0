"""Cuts that combine as ROOT's TCut does."""

from numbers import Real
from typing import Any, NoReturn

from pytmva.data.sources.pyroot import with_python_text
from pytmva.errors import FormulaError


def cut_text(cut: Any) -> str:
    """Return the formula of a string, one of our TCuts, or ROOT's TCut or TString."""
    if cut is None:
        return ""
    if hasattr(cut, "GetTitle"):
        cut = cut.GetTitle()
    elif not isinstance(with_python_text(cut), str | Real):
        raise FormulaError(f"A cut or weight is a string or a TCut, not {type(cut).__name__}.")
    return str(cut).strip()


def all_of(*cuts: Any) -> str:
    """Join any number of cuts with `&&`, without nesting them."""
    return _joined("&&", *cuts)


def _joined(operator: str, *cuts: Any) -> str:
    texts = [text for text in map(cut_text, cuts) if text]
    return texts[0] if len(texts) == 1 else operator.join(f"({text})" for text in texts)


class TCut:
    """A formula with an algebra: `+` and `&` mean and, `|` or, `~` not, and `*` multiplies.

    The other operand may be a string. An empty cut leaves the other as it is.
    """

    def __init__(self, *name_and_title: Any) -> None:
        """Take `TCut(formula)` or `TCut(name, formula)`."""
        name, title = (
            name_and_title if len(name_and_title) > 1 else ("CUT", *(name_and_title or [""]))
        )
        self._name = str(name)
        self._title = cut_text(title)
        self._chain = ""
        """The operator that joins the terms of the title, if we joined them."""

    def GetName(self) -> str:
        return self._name

    def GetTitle(self) -> str:
        return self._title

    def SetTitle(self, title: str) -> None:
        self._title, self._chain = cut_text(title), ""

    def Print(self) -> None:
        print(self._title)

    def __str__(self) -> str:
        return self._title

    def __repr__(self) -> str:
        return f"TCut({self._title!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TCut | str) and self._title == cut_text(other)

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "Python's 'and', 'or' and 'not' would silently discard a cut. Combine TCuts with "
            "&, | and ~, and test for an empty one with cut == ''."
        )

    def __and__(self, other: Any) -> "TCut":
        return self._extended("&&", other)

    def __rand__(self, other: Any) -> "TCut":
        return TCut(other) & self

    def __or__(self, other: Any) -> "TCut":
        return self._extended("||", other)

    def __ror__(self, other: Any) -> "TCut":
        return TCut(other) | self

    def __mul__(self, other: Any) -> "TCut":
        return self._extended("*", other)

    def __rmul__(self, other: Any) -> "TCut":
        return TCut(other) * self

    def __invert__(self) -> "TCut":
        return TCut(f"!({self._title})" if self._title else "")

    __add__ = __and__
    __radd__ = __rand__

    def _extended(self, operator: str, other: Any) -> "TCut":
        """Append to a run of one operator, so that `cut += term` in a loop does not nest."""
        text = cut_text(other)
        if text and self._chain == operator:
            result = TCut(f"{self._title}{operator}({text})")
        else:
            result = TCut(_joined(operator, self, text))
        result._chain = operator if text and self._title else ""
        return result
