"""Lines of XML, in the subset that ROOT's own parser reads."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

import msgspec
import numpy as np

from pytmva._arrays import Array

Lines = Iterable[str]
"""An item may hold several lines."""

_PIECE_SIZE = 2**16
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
_SPECIAL = re.compile('[&<>"\x00-\x1f\ud800-\udfff\ufffe\uffff]')


def element(tag: str, content: str | Lines | None = None, /, **attributes: object) -> Iterator[str]:
    """Yield an element whose content is text, or the lines of other elements."""
    start = tag + "".join([f' {name}="{_escaped(value)}"' for name, value in attributes.items()])
    if content is None:
        yield f"<{start}/>"
    elif isinstance(content, str):
        yield f"<{start}>{_escaped(content)}</{tag}>"
    else:
        yield f"<{start}>"
        for piece in _pieces(content):
            yield "  " + piece.replace("\n", "\n  ")
        yield f"</{tag}>"


def joined(elements: Iterable[Lines]) -> Iterator[str]:
    return chain.from_iterable(elements)


def digits(numbers: Array) -> str:
    """Return numbers in text that reads back to the same bits, as float32 or as float64."""
    listed = numbers.ravel().tolist()
    if not np.isfinite(numbers).all():  # JSON has no words for these
        return " ".join(map(repr, listed))
    return msgspec.json.encode(listed)[1:-1].replace(b",", b" ").decode()  # ten times as fast


def matrix(tag: str, numbers: Array) -> Iterator[str]:
    """Yield a matrix, or a vector as its one row."""
    rows = 1 if numbers.ndim == 1 else len(numbers)
    return element(tag, digits(numbers), Rows=rows, Columns=numbers.shape[-1])


def _pieces(lines: Lines) -> Iterator[str]:
    """Join lines, so that the elements around them need not indent them one by one."""
    piece, size = [], 0
    for line in lines:
        piece.append(line)
        if (size := size + len(line)) > _PIECE_SIZE:
            yield "\n".join(piece)
            piece, size = [], 0
    if piece:
        yield "\n".join(piece)


def _escaped(value: object) -> str:
    if isinstance(value, float):  # numpy's print options could drop digits from a float64
        return repr(float(value))
    return _SPECIAL.sub(_escape, str(value))


def _escape(special: re.Match[str]) -> str:
    """What XML cannot hold at all becomes a space."""
    return _ESCAPES.get(special[0], " ")
