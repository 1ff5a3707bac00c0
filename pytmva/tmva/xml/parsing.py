"""Streams a weight file into elements, within limits far above any real file."""

import gzip
import io
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn
from xml.parsers import expat

from pytmva.tmva.xml.elements import Element
from pytmva.tmva.xml.nodes import StoredTrees
from pytmva.tmva.xml.tree_tags import TREES_END, TREES_START

_BLOCK = 2**18
_MAX_BETWEEN_TAGS = 2**24
_MAX_NESTING = 200
_MAX_ELEMENTS = 1_000_000  # outside decision trees
_MAX_FORESTS = 2000
_MAX_INFLATION = 100  # real files have 5 to 30
_ALWAYS_INFLATED = 2**25
_COMMENT = re.compile(r"<!--(?:.*?-->|(.*))", re.DOTALL)


def parse(path: Path) -> Element:
    """Return the root element, or raise ValueError."""
    builder = _Builder()
    trees = None
    for text in _pieces(path):
        position = 0
        while position < len(text):
            boundary = (TREES_END if trees else TREES_START).search(text, position)
            stop = boundary.start() if boundary else len(text)
            (trees or builder).feed(text[position:stop])
            position = stop
            if boundary and trees:
                trees.close()
                trees = None
            elif boundary:
                trees = builder.start_trees()
    return builder.close()


def _pieces(path: Path) -> Iterator[str]:
    """Yield the text without comments, in pieces that split no tag."""
    pending = ""
    for block in _blocks(path):
        text, pending = pending + block, ""
        if "<!--" in text:
            *parts, unclosed, rest = _COMMENT.split(text)
            text = "".join(parts[::2]) + rest
            pending = "" if unclosed is None else "<!--" + unclosed[-2:]
        if not pending and (last := text.rfind("<")) >= 0:
            text, pending = text[:last], text[last:]
        if len(pending) > _MAX_BETWEEN_TAGS:
            raise ValueError(f"it has over {_MAX_BETWEEN_TAGS >> 20} MB between two tags")
        yield text
    yield pending


def _blocks(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        zipped = file.peek().startswith(b"\x1f\x8b")
        most = max(_ALWAYS_INFLATED, _MAX_INFLATION * path.stat().st_size) if zipped else math.inf
        # Only free text, such as the creator's name, is ever in another encoding.
        source = gzip.GzipFile(fileobj=file) if zipped else file
        with io.TextIOWrapper(source, "utf-8-sig", "replace", newline="") as stream:
            block = stream.read(_BLOCK).lstrip()
            if not block:
                raise ValueError("it is empty")
            if "<MethodSetup" not in block:
                raise ValueError("it does not start with TMVA's <MethodSetup>")
            length = 0
            while block:
                if (length := length + len(block)) > most:
                    raise ValueError(
                        f"it inflates over {_MAX_INFLATION} times; if that is right, gunzip it"
                    )
                yield block
                block = stream.read(_BLOCK)


class _Builder:
    """Builds the elements other than decision trees."""

    def __init__(self) -> None:
        self._open: list[tuple[Element, list[str]]] = [(Element("file"), [])]
        self._count = self._forests = 0
        self._parser = expat.ParserCreate()
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = lambda text: self._open[-1][1].append(text)
        self._parser.StartDoctypeDeclHandler = self._refuse_doctype

    def feed(self, text: str, final: bool = False) -> None:
        try:
            self._parser.Parse(text, final)
        except expat.ExpatError as error:
            problem = "it ends early" if final else expat.ErrorString(error.code)
            raise ValueError(f"{problem}, inside <{self._open[-1][0].tag}>") from None

    def start_trees(self) -> StoredTrees:
        self._forests += 1
        if self._forests > _MAX_FORESTS:
            raise ValueError(f"it has over {_MAX_FORESTS} separate runs of trees")
        self.feed("<BinaryTree/>")  # so that the parser still judges the place where trees stand
        parent = self._open[-1][0]
        parent.trees = parent.trees or StoredTrees()
        return parent.trees

    def close(self) -> Element:
        self.feed("", final=True)
        return self._open[0][0].one("MethodSetup")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._count += 1
        if len(self._open) > _MAX_NESTING or self._count > _MAX_ELEMENTS:
            raise ValueError(f"it has over {_MAX_ELEMENTS} elements or {_MAX_NESTING} levels")
        element = Element(tag, attributes)
        self._open[-1][0].children.append(element)
        self._open.append((element, []))

    def _end(self, tag: str) -> None:
        element, texts = self._open.pop()
        element.text = "".join(texts).strip()

    def _refuse_doctype(self, *declaration: object) -> NoReturn:
        raise ValueError("it has a DOCTYPE, which TMVA never writes and which can expand entities")
