"""Lines of XML, in the subset that ROOT's own parser reads."""

import re
from collections.abc import Iterable, Iterator

import msgspec
import numpy as np

from pytmva._arrays import Array

Lines = Iterable[str]

_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"})
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def element(tag: str, content: str | Lines | None = None, /, **attributes: object) -> Iterator[str]:
    """Yield an element whose content is text, or the lines of other elements."""
    start = tag + "".join(f' {name}="{_escaped(value)}"' for name, value in attributes.items())
    if content is None:
        yield f"<{start}/>"
    elif isinstance(content, str):
        yield f"<{start}>{_escaped(content)}</{tag}>"
    else:
        yield f"<{start}>"
        yield from ("  " + line for line in content)
        yield f"</{tag}>"


def joined(elements: Iterable[Lines]) -> Iterator[str]:
    return (line for lines in elements for line in lines)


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


def _escaped(value: object) -> str:
    if isinstance(value, float):  # numpy's print options could drop digits from a float64
        return repr(float(value))
    return _NOT_IN_XML.sub(" ", str(value)).translate(_ESCAPES)
