"""A job file: a whole training, declared in TOML."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import msgspec
from msgspec import Meta, field

from pytmva.errors import OptionError, PytmvaError, suggest

Options: TypeAlias = str | dict[str, bool | int | float | str]
"""One of TMVA's option strings, or a table with the same names."""
_NOT_EMPTY = Meta(min_length=1)


class _Table(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    pass


class Variable(_Table):
    expression: str
    title: str = ""
    unit: str = ""
    type: str = "F"


class Sample(_Table):
    files: str | Annotated[list[str], _NOT_EMPTY]
    class_name: str = field(name="class", default="")
    tree: str = ""
    scale: float = 1.0
    cut: str = ""
    use: Literal["split", "training", "validation", "test"] = "split"


class Class(_Table):
    cut: str = ""
    weight: str = ""


class Category(_Table):
    cut: str
    type: str
    title: str = ""
    variables: list[str] = []
    options: Options = ""


class Method(_Table):
    type: str
    title: str = ""
    options: Options = ""
    categories: list[Category] = []


class Job(_Table):
    variables: Annotated[list[str | Variable], _NOT_EMPTY]
    samples: Annotated[list[Sample], _NOT_EMPTY]
    methods: list[Method] = []
    targets: list[str | Variable] = []
    spectators: list[str | Variable] = []
    classes: dict[str, Class] = {}
    cut: str = ""
    weight: str = ""
    split: Options = ""
    options: Options = ""
    name: str = ""
    output: str = "dataset"
    root_file: str = ""


_TABLES: dict[str, type[_Table]] = {
    **dict.fromkeys(("variables", "targets", "spectators"), Variable),
    "samples": Sample,
    "classes": Class,
    "methods": Method,
    "categories": Category,
    "": Job,
}
"""By the key that holds them."""


@contextmanager
def opened(path: Path) -> Iterator[Job]:
    """Read a job file, and work in its folder for a while."""
    try:
        job = msgspec.convert(tomllib.loads(path.read_text("utf-8-sig")), Job)
    except msgspec.ValidationError as error:
        raise OptionError(f"{path}: {_explained(str(error))}") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise PytmvaError(f"{path} is not TOML in UTF-8: {error}") from None
    job.name = job.name or path.stem
    with chdir(path.parent):
        yield job


def as_arguments(options: Options) -> tuple[str, dict[str, Any]]:
    """Return an option string and keywords, one of which is empty."""
    return (options, {}) if isinstance(options, str) else ("", options)


def _explained(message: str) -> str:
    """Restate msgspec's complaint in TOML's terms, with tables counted from 1."""
    problem, _, path = message.partition(" - at `$")
    steps = re.findall(r"\.(\w+)(?:\[(\d+)\])?", path)
    place = ", ".join(f"{key} number {int(index) + 1}" if index else key for key, index in steps)
    place = f" in {place}" if place else ""
    if match := re.fullmatch(r"Object missing required field `(.*)`", problem):
        return f"The key {match[1]!r} is missing{place}."
    if not (match := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL)):
        return f"{problem.replace('`', '').replace('object', 'table')}{place}."
    key, known = match[1], _keys(_TABLES[steps[-1][0] if steps else ""])
    hint = suggest(key, known) or f" The keys are {', '.join(known)}."
    if key == "weight" and "scale" in known:
        hint = " A number is its 'scale'. A weight formula belongs to a class, or to the job."
    elif key in _keys(Job):  # TOML gives a key to the last [table] above it
        hint = " The job's own keys must come before the first [table]."
    return f"There is no key {key!r}{place}.{hint}"


def _keys(table: type[_Table]) -> list[str]:
    return [each.encode_name for each in msgspec.structs.fields(table)]
