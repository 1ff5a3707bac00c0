"""The options of PrepareTrainingAndTestTree, some of whose names end in a class."""

from collections.abc import Iterable, Sequence
from typing import Any

from pytmva.data.splits import ClassRequest, Split, SplitOptions
from pytmva.errors import OptionError, suggest
from pytmva.options import declarations
from pytmva.tmva.option_strings import given_items, parse_items

_PER_CLASS = [declared.name for declared in declarations(ClassRequest)]


def parse_split(items: Iterable[tuple[str, Any]]) -> Split:
    """Check the options. Classes stay as they were typed, since they may be added later."""
    general = []
    by_class: dict[str, list[tuple[str, Any]]] = {}
    spellings: dict[str, str] = {}
    for name, value in given_items(SplitOptions, "", items):
        stem, underscore, class_name = name.partition("_")
        if not underscore:
            if name.casefold() in map(str.casefold, _PER_CLASS):
                raise OptionError(f"The option {name} needs a class, as in {name}_Signal.")
            general.append((name, value))
        elif stem.casefold() in map(str.casefold, _PER_CLASS):
            spelling = spellings.setdefault(class_name.casefold(), class_name)
            by_class.setdefault(spelling, []).append((name, value))
        else:
            nearest = suggest(name, (f"{known}_{class_name}" for known in _PER_CLASS))
            raise OptionError(f"There is no option {name!r} for splitting.{nearest}")
    requests = {
        name: parse_items(ClassRequest, own, suffix=f"_{name}") for name, own in by_class.items()
    }
    return Split(parse_items(SplitOptions, general), requests)


def for_classes(split: Split, classes: Sequence[str]) -> Split:
    """Key the requests by the classes' own names."""
    requests: dict[str, ClassRequest] = {}
    for typed, request in split.requests.items():
        matches = [name for name in classes if name.casefold() == typed.casefold()]
        if not matches and request != ClassRequest():
            raise OptionError(
                f"A split option names the class {typed!r}, but the classes are "
                f"{', '.join(map(repr, classes))}.{suggest(typed, classes)}"
            )
        requests |= dict.fromkeys(matches, request)
    return Split(split.options, requests)
