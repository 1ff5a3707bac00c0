"""Options are declared once, as dataclass fields; parsing, checks and help all read them there."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self


def option(name: str, default: Any, help: str, **rules: Any) -> Any:
    """Declare an option under the name that users type.

    The field's annotation (bool, int, float, str, a Literal of strings, any of them `| None`) says
    what it takes. Rules: `above`, `at_least`, `below` and `at_most` bound a number; `percent`
    allows a trailing % on it; `tmva` is the default under `Defaults=TMVA`, where that differs.
    """
    return field(default=default, metadata={"name": name, "help": help, **rules})


@dataclass(frozen=True, kw_only=True)
class Options:
    """The base of every set of options."""

    without_effect: ClassVar[tuple[str, ...]] = ()
    """Names that only tuned TMVA's internals: accepted, and reported as having no effect."""

    @classmethod
    def from_given(cls, given: Mapping[str, Any], tmva_defaults: bool = False) -> Self:
        """Complete the options that a user gave, which are checked and keyed by field name."""
        raise NotImplementedError
