"""Which output file belongs to which input."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pytmva.data.sources.access import is_url
from pytmva.data.sources.files import matching_files, split_name
from pytmva.errors import MissingFileError, PytmvaError


@dataclass
class Pair:
    """An input file, the trees to score in it, and where the scores go."""

    file: str
    """An absolute path, or a URL."""
    output: Path
    trees: list[str] = field(default_factory=list)
    """An empty name stands for the file's only tree."""
    error: PytmvaError | None = None
    """What is wrong even before the file is opened."""


def lay_out(names: Iterable[str], default_tree: str, folder: Path) -> list[Pair]:
    """Return a pair for each file that names such as `data/*.root:Events` match, in order."""
    pairs: dict[str, Pair] = {}
    for name in names:
        pattern, tree = split_name(name)
        try:
            files = matching_files(pattern)
            if not files:
                raise MissingFileError(f"There is no file {pattern!r}.")
        except PytmvaError as error:
            pairs[pattern] = Pair(pattern, folder, error=error)
            continue
        for file in map(_normalised, files):
            pairs.setdefault(file, Pair(file, folder)).trees.append(tree or default_tree)
    found = [pair for pair in pairs.values() if pair.error is None]
    _name_outputs(found)
    _refuse_clashes(found)
    return list(pairs.values())


def identity(file: str) -> str:
    """Return a lasting name of an input. A URL's query may hold a token, so it is only hashed."""
    if not is_url(file):
        return os.path.realpath(file)
    address, mark, query = file.partition("?")
    return address + mark + (hashlib.sha256(query.encode()).hexdigest()[:16] if mark else "")


def _normalised(file: str) -> str:
    """Resolve the folder, but keep the name of a file that is a link."""
    return file if is_url(file) else str(Path(file).parent.resolve() / Path(file).name)


def _parts(file: str) -> list[str]:
    if not is_url(file):
        return list(Path(file).parts[1:])
    parts = file.partition("?")[0].partition("://")[2].split("/")
    return [part for part in parts if part.strip(".")] or ["unnamed.root"]


def _name_outputs(pairs: Iterable[Pair]) -> None:
    """Files that share a name keep their folders, from where their paths begin to differ."""
    by_name = defaultdict(list)
    for pair in pairs:
        by_name[_parts(pair.file)[-1].casefold()].append(pair)  # as macOS and Windows compare them
    for namesakes in by_name.values():
        paths = [_parts(pair.file) for pair in namesakes]
        common = len(os.path.commonprefix([path[:-1] for path in paths]))  # noqa: RUF071
        for pair, path in zip(namesakes, paths, strict=True):
            pair.output = pair.output.joinpath(*path[common:])


def _refuse_clashes(pairs: list[Pair]) -> None:
    inputs = {identity(pair.file) for pair in pairs}
    owners: dict[str, Pair] = {}
    for pair in pairs:
        place = os.path.realpath(pair.output)
        if place in inputs:
            pair.error = PytmvaError(
                f"The output {pair.output} would replace an input. Choose another folder."
            )
        elif (owner := owners.setdefault(place, pair)) is not pair:
            pair.error = PytmvaError(
                f"The output {pair.output} is that of {owner.file} too. Choose another folder."
            )
