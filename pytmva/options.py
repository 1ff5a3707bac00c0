"""Options are declared once, as dataclass fields; parsing, checks and help all read them there."""

import functools
import math
import operator
import re
from collections.abc import Iterator, Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from decimal import Decimal
from types import NoneType
from typing import (
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    NoReturn,
    Self,
    TypeVar,
    get_args,
    get_origin,
    get_type_hints,
)

from pytmva.errors import OptionError, suggest, warn

T = TypeVar("T")
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d{1,4})?", re.ASCII)
_LARGEST_INTEGER = 2**63 - 1
TRUTHS = dict.fromkeys(("t", "true", "1", "ktrue"), True) | dict.fromkeys(
    ("f", "false", "0", "kfalse"), False
)
_BOUNDS = {
    "above": operator.gt,
    "at_least": operator.ge,
    "below": operator.lt,
    "at_most": operator.le,
}


def option(name: str, default: Any, help: str, **rules: Any) -> Any:
    """Declare an option under the name that users type.

    The field's annotation (bool, int, float, str, a Literal of strings, any of them `| None`) says
    what it takes; None stands for "chosen by the method". `Declaration` lists the rules.
    """
    return field(default=default, metadata={"name": name, "help": help, **rules})


def given_or(given: T | None, default: T) -> T:
    """Unlike `or`, this keeps a 0 that was given."""
    return default if given is None else given


def tidy(number: float) -> float:
    """Round a default that was worked out, since it is printed and may be typed back."""
    return float(f"{number:.3g}")


@dataclass(frozen=True, kw_only=True)
class Declaration:
    """All that is known about one option."""

    name: str
    help: str
    attribute: str
    default: Any
    kind: type
    choices: tuple[str, ...]

    above: float | None = None
    at_least: float | None = None
    below: float | None = None
    at_most: float | None = None
    percent: bool = False
    """The number may end in %. It is a percentage either way."""
    tmva: Any = field(default_factory=lambda: MISSING)
    """The default under `Defaults=TMVA`, where that differs."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Old names of listed values, which are accepted with a warning."""
    retired: str = ""
    """Advice on what to use instead. The option is accepted with a warning."""
    inactive: bool = False
    """The value is checked, and then reported as having no effect."""
    printing_only: bool = False
    """It changes what is printed and nothing else, so it is not saved with a model."""
    boosting: bool = False
    """It sets up `Boost_Num`'s blend of the method, and not the method itself."""
    per_variable: bool = False
    """`Name[1]` sets it for the second variable only."""
    per_class: bool = False
    """`NameSig[1]` and `NameBkg[1]` set it for one class of that variable; `NameSig` for all."""

    @property
    def takes(self) -> str:
        """The values that it takes, in words."""
        if self.choices:
            return ", ".join(self.choices)
        noun = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
        limits = [f"{rule.replace('_', ' ')} {bound:g}" for rule, bound in self._bounds()]
        what = "a percentage" if self.percent else noun[self.kind]
        return f"{what}, {' and '.join(limits)}" if limits else what

    def text(self, value: object) -> str:
        """Return a value as users type it."""
        return f"{value}%" if self.percent else str(value)

    def spelling(self, word: str) -> str | None:
        """Return the listed value or alias that `word` spells in any case, if there is one."""
        listed = (*self.choices, *self.aliases)
        return next((value for value in listed if value.casefold() == word.casefold()), None)

    def read(self, given: object) -> Any:
        """Turn text or a Python value into this option's value; None if it sets nothing."""
        if isinstance(given, bool) and self.kind is not bool:
            raise OptionError(f"The option {self.name} needs a value: it takes {self.takes}.")
        text = str(given).strip()
        if given is None or (not text and self.kind in (int, float)):
            return None
        if self.choices:
            return self._read_choice(text)
        if self.kind is bool:
            if text.casefold() not in TRUTHS:
                self._refuse(text)
            return TRUTHS[text.casefold()]
        return text if self.kind is str else self._read_number(text)

    def _read_choice(self, text: str) -> str:
        value = self.spelling(text)
        if value is None:
            self._refuse(text, suggest(text, self.choices))
        if value in self.aliases:
            warn(f"{self.name}={value} is an old name for {self.name}={self.aliases[value]}.")
        return self.aliases.get(value, value)

    def _read_number(self, text: str) -> float:
        digits = text.removesuffix("%").rstrip() if self.percent else text
        if not (_NUMBER.fullmatch(digits) and math.isfinite(number := float(digits))):
            hint = " Decimals take a point, and ':' separates options." if "," in text else ""
            self._refuse(text, hint)
        if self.kind is int:
            number = int(exact := Decimal(digits))  # a float would round a long seed
            if number != exact or abs(number) > _LARGEST_INTEGER:
                self._refuse(text)
        if not all(_BOUNDS[rule](number, bound) for rule, bound in self._bounds()):
            self._refuse(text)
        return number

    def _bounds(self) -> Iterator[tuple[str, float]]:
        return ((rule, bound) for rule in _BOUNDS if (bound := getattr(self, rule)) is not None)

    def _refuse(self, text: str, hint: str = "") -> NoReturn:
        raise OptionError(
            f"The option {self.name} cannot be {text!r}: it takes {self.takes}.{hint}"
        )


class Scope(NamedTuple):
    """What a value of an option is limited to."""

    variable: int | None = None
    side: str = ""
    """Sig, Bkg, or nothing for both classes."""

    def __str__(self) -> str:
        return self.side + ("" if self.variable is None else f"[{self.variable}]")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The base of every set of options."""

    without_effect: ClassVar[tuple[str, ...]] = ()
    """Names that only tuned TMVA's internals: accepted, and reported as having no effect."""

    scoped: Mapping[Scope, Mapping[str, Any]] = field(default_factory=dict)
    """Values for one variable or class, by field name. `within` applies them."""

    @classmethod
    def from_given(cls, given: Mapping[str, Any], tmva_defaults: bool = False) -> Self:
        """Complete the options that a user gave, which are checked and keyed by field name."""
        defaults = {
            declared.attribute: declared.tmva
            for declared in declarations(cls)
            if tmva_defaults and declared.tmva is not MISSING
        }
        return cls(**{**defaults, **given})

    def within(self, variable: int, side: str = "") -> Self:
        """Return the options as they hold for one variable and class. The narrowest scope wins."""
        values: dict[str, Any] = {}
        for scope in Scope(None, side), Scope(variable), Scope(variable, side):
            values |= self.scoped.get(scope, {})
        return replace(self, scoped={}, **values)

    def check_scopes(self, n_variables: int) -> None:
        for scope, values in self.scoped.items():
            if scope.variable is not None and scope.variable >= n_variables:
                name = next(d.name for d in declarations(type(self)) if d.attribute in values)
                raise OptionError(
                    f"The option {name}{scope} is for a variable that does not exist: "
                    f"they are numbered from 0 to {n_variables - 1}."
                )

    def effective(self) -> dict[str, Any]:
        """Return the options that shape the result, by the names that users type."""
        return {
            f"{declared.name}{scope}": value
            for declared in declarations(type(self))
            if not (declared.retired or declared.inactive or declared.printing_only)
            for scope, values in {Scope(): vars(self), **self.scoped}.items()
            if (value := values.get(declared.attribute)) is not None
        }


def declarations(cls: type[Options]) -> tuple[Declaration, ...]:
    """Return the options of a class in the order of their declaration, inherited ones first."""
    return _declarations(cls)  # type: ignore[arg-type]


@functools.cache
def _declarations(cls: type) -> tuple[Declaration, ...]:
    annotations = get_type_hints(cls)
    found = []
    for declared in (declared for declared in fields(cls) if declared.metadata):
        kind = annotations[declared.name]
        if NoneType in get_args(kind):
            (kind,) = set(get_args(kind)) - {NoneType}
        choices = get_args(kind) if get_origin(kind) is Literal else ()
        found.append(
            Declaration(
                attribute=declared.name,
                default=declared.default,
                kind=str if choices else kind,
                choices=choices,
                **declared.metadata,
            )
        )
    return tuple(found)
