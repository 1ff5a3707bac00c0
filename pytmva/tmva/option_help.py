"""The reference of the options, which the option H prints and docs/options.md holds."""

from collections.abc import Iterable
from dataclasses import MISSING
from textwrap import fill

from pytmva.methods.base import MethodOptions
from pytmva.methods.registry import METHODS
from pytmva.options import Declaration, Options, declarations
from pytmva.tmva.factory_options import CrossValidationOptions, FactoryOptions

_INTRODUCTION = """\
# Options

This page is generated: `python -m pytmva.tmva.option_help > docs/options.md`.
[Training](training.md#option-strings) describes how options are written. "TMVA" marks the default
under the Factory option `Defaults=TMVA`, and "chosen" one that the method works out itself.
A method takes the options of every section that names it, and a later section overrides."""


def help_text(cls: type[Options]) -> str:
    """Describe each option in plain text."""
    return "\n".join(
        fill(
            f"{name} (default {default}; {takes}): {meaning}",
            width=100,
            initial_indent="  ",
            subsequent_indent="      ",
        )
        for name, default, takes, meaning in _rows(declarations(cls))
    )


def reference_page() -> str:
    """Describe the options of the Factory and of every method in Markdown."""
    users: dict[type[Options], list[str]] = {
        FactoryOptions: ["Factory", "CrossValidation"],
        CrossValidationOptions: ["CrossValidation"],
    }
    for name, method in METHODS.items():
        for cls in reversed(method.options.__mro__):
            if issubclass(cls, MethodOptions):
                users.setdefault(cls, []).append(name)
    users[MethodOptions] = ["Every method"]
    sections = (_section(", ".join(names), cls) for cls, names in users.items())
    return "\n\n".join([_INTRODUCTION, *filter(None, sections)])


def _section(title: str, cls: type[Options]) -> str:
    """Describe the options that a class adds to those of its base, or declares anew."""
    inherited = declarations(cls.__bases__[0])
    own = [declared for declared in declarations(cls) if declared not in inherited]
    if not own:
        return ""
    lines = [f"## {title}", "", "| Option | Default | Takes | Meaning |", "|---|---|---|---|"]
    for name, *cells in _rows(own):
        lines.append(f"| `{name}` | " + " | ".join(c.replace("|", r"\|") for c in cells) + " |")
    if idle := [*(declared.name for declared in own if declared.inactive), *cls.without_effect]:
        lines += ["", f"Accepted, with no effect: {', '.join(f'`{name}`' for name in idle)}."]
    return "\n".join(lines)


def _rows(declared_options: Iterable[Declaration]) -> list[tuple[str, str, str, str]]:
    """Return each option's name, default, values and meaning."""
    return [
        (declared.name, _default(declared), declared.takes, _meaning(declared))
        for declared in declared_options
        if not declared.inactive
    ]


def _default(declared: Declaration) -> str:
    if declared.retired:
        return "unset"
    ours, tmva = (
        "chosen" if value is None else declared.text(value)
        for value in (declared.default, declared.tmva)
    )
    return ours if declared.tmva is MISSING else f"{ours}, TMVA {tmva}"


def _meaning(declared: Declaration) -> str:
    notes = [f"Retired. {declared.retired}"] if declared.retired else []
    if declared.per_variable or declared.per_class:
        notes += [f"Also as {declared.name}{'Sig[i] and Bkg[i]' if declared.per_class else '[i]'}."]
    notes += [f"{old} is an old name for {new}." for old, new in declared.aliases.items()]
    return " ".join([declared.help, *notes]).strip()


if __name__ == "__main__":
    print(reference_page())
