"""TMVA's option strings, such as `!H:NTrees=850:MinNodeSize=2.5%`, and their keyword form."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any, TypeVar

from pytmva.errors import OptionError, suggest, warn
from pytmva.options import Declaration, Options, Scope, declarations

OptionsT = TypeVar("OptionsT", bound=Options)

_SCOPED = re.compile(r"(\w+?)(Sig|Bkg)?(?:\[(\d{1,9})\])?", re.ASCII | re.IGNORECASE)


def parse_options(
    cls: type[OptionsT],
    text: str,
    keywords: Mapping[str, Any] = MappingProxyType({}),
    tmva_defaults: bool = False,
) -> OptionsT:
    """Read an option string and then keywords, which have the same names."""
    return parse_items(cls, given_items(cls, text, keywords.items()), tmva_defaults)


def given_items(
    cls: type[Options], text: str, keywords: Iterable[tuple[str, Any]]
) -> Iterator[tuple[str, Any]]:
    """Yield the names and values of an option string, and then those of keywords.

    PyROOT joins keywords into an option string, and scripts rely on it: `NormMode=None` means the
    word, and a listed value may be followed by `:` and further options.
    """
    yield from split_options(text)
    known = {declared.name.casefold(): declared for declared in declarations(cls)}
    for name, value in keywords:
        choices = known[name.casefold()].choices if name.casefold() in known else ()
        if value is None and ("None" in choices or name.casefold() == "vartransform"):
            yield name, "None"
        elif choices and ":" in str(value):
            yield from split_options(f"{name}={value}")
        else:
            yield name, value


def split_options(text: str) -> list[tuple[str, str | bool]]:
    """Return names and values. A bare `Flag` has the value True, and `!Flag` False."""
    items: list[tuple[str, str | bool]] = []
    for item in filter(None, map(str.strip, str(text).split(":"))):  # str() admits ROOT's TString
        name, equals, value = item.partition("=")
        negated = name.startswith("!")
        if negated and equals:
            raise OptionError(f"The option {item!r} has both '!' and a value; give one of them.")
        items.append((name.removeprefix("!").strip(), value.strip() if equals else not negated))
    return items


def parse_items(
    cls: type[OptionsT],
    items: Iterable[tuple[str, Any]],
    tmva_defaults: bool = False,
    suffix: str = "",
) -> OptionsT:
    """Check names and values against the declarations of `cls`, and complete them.

    Every name ends in `suffix`, as in `nTest_Signal`.
    """
    known = declarations(cls)
    if suffix:
        known = tuple(replace(declared, name=declared.name + suffix) for declared in known)
    ignored = {name.casefold(): name for name in cls.without_effect}
    by_scope: dict[Scope, dict[str, Any]] = {}
    idle: dict[str, None] = {}  # an ordered set
    for name, raw in items:
        if name.casefold() in ignored:
            if raw is not False:  # to switch off what does nothing is no surprise
                idle[ignored[name.casefold()]] = None
            continue
        declared, scope, value = _read_item(known, cls.without_effect, name, raw)
        if value is None:
            continue
        given = by_scope.setdefault(scope, {})
        if declared.attribute in given:
            warn(
                f"The option {declared.name}{scope} is given more than once; "
                f"the last, {value}, is used."
            )
        if declared.retired:
            warn(f"The option {declared.name} is retired. {declared.retired}")
        if declared.inactive and value is not False:
            idle[declared.name] = None
        given[declared.attribute] = value
    options = cls.from_given(by_scope.pop(Scope(), {}), tmva_defaults)
    if idle:
        warn(f"Accepted, but with no effect in pytmva: {', '.join(idle)}.")
    return replace(options, scoped=by_scope) if by_scope else options


def format_options(options: Options) -> str:
    """Return the effective options as a string that `parse_options` reads back."""
    declared = {
        f"{declared.name}{scope}": declared
        for declared in declarations(type(options))
        for scope in (Scope(), *options.scoped)
    }
    return ":".join(
        f"{'' if value else '!'}{name}"
        if isinstance(value, bool)
        else f"{name}={declared[name].text(value)}"
        for name, value in options.effective().items()
    )


def _read_item(
    known: Sequence[Declaration], ignored: Sequence[str], name: str, raw: Any
) -> tuple[Declaration, Scope, Any]:
    for declared in known:
        if declared.name.casefold() == name.casefold():
            return declared, Scope(), declared.read(raw)
    if match := _SCOPED.fullmatch(name):
        stem, side, index = match.groups("")
        for declared in known:
            allowed = declared.per_class or (declared.per_variable and not side)
            if allowed and declared.name.casefold() == stem.casefold():
                scope = Scope(int(index) if index else None, side.capitalize())
                return declared, scope, declared.read(raw)
    if raw is True:  # a bare value sets the first option that lists it
        for declared in known:
            # Bagging is for a BDT's BoostType, not for Boost_Type.
            if not (declared.boosting or declared.inactive) and declared.spelling(name):
                return declared, Scope(), declared.read(name)
    current = [declared.name for declared in known if not (declared.retired or declared.inactive)]
    hint = suggest(name, [*(declared.name for declared in known), *ignored])
    hint = hint or f" The options are {', '.join(current)}."
    raise OptionError(f"There is no option {name!r}.{hint}")
