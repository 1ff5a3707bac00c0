"""Lines of XML, in the subset that ROOT's own parser reads."""

import re
from collections.abc import Iterable
from itertools import chain, groupby, islice
from typing import NamedTuple, TextIO, TypeAlias, cast

import msgspec
import numpy as np

from pytmva._arrays import Array

Lines: TypeAlias = Iterable["str | Indented"]

_LINES_AT_ONCE = 64
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
_SPECIAL = re.compile('[&<>"\x00-\x1f\ud800-\udfff\ufffe\uffff]')


class Indented(NamedTuple):
    lines: Lines


def element(tag: str, content: str | Lines | None = None, /, **attributes: object) -> Lines:
    """Yield an element whose content is text, or the lines of other elements."""
    start = tag + "".join([f' {name}="{_escaped(value)}"' for name, value in attributes.items()])
    if content is None:
        yield f"<{start}/>"
    elif isinstance(content, str):
        yield f"<{start}>{_escaped(content)}</{tag}>"
    else:
        yield f"<{start}>"
        yield Indented(content)
        yield f"</{tag}>"


def joined(elements: Iterable[Lines]) -> Lines:
    return chain.from_iterable(elements)


def digits(numbers: Array) -> str:
    """Return numbers in text that reads back to the same bits, as float32 or as float64."""
    listed = numbers.ravel().tolist()
    if not np.isfinite(numbers).all():  # JSON has no words for these
        return " ".join(map(repr, listed))
    return msgspec.json.encode(listed)[1:-1].replace(b",", b" ").decode()  # ten times as fast


def matrix(tag: str, numbers: Array) -> Lines:
    """Yield a matrix, or a vector as its one row."""
    rows = 1 if numbers.ndim == 1 else len(numbers)
    return element(tag, digits(numbers), Rows=rows, Columns=numbers.shape[-1])


def write_lines(file: TextIO, lines: Lines, indent: str = "") -> None:
    for kind, run in groupby(lines, type):
        while some := list(islice(run, _LINES_AT_ONCE)):
            if kind is Indented:
                for block in cast("list[Indented]", some):
                    write_lines(file, block.lines, indent + "  ")
            else:
                file.write(indent + f"\n{indent}".join(cast("list[str]", some)) + "\n")


def _escaped(value: object) -> str:
    if isinstance(value, float):  # numpy's print options could drop digits from a float64
        return repr(float(value))
    return _SPECIAL.sub(_escape, str(value))


def _escape(special: re.Match[str]) -> str:
    """What XML cannot hold at all becomes a space."""
    return _ESCAPES.get(special[0], " ")
