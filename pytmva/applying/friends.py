"""Scores the trees of one file, and writes their friends."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import uproot

from pytmva import log
from pytmva._arrays import Array, Float32s, Float64s
from pytmva._files import replacing
from pytmva.applying import stamps
from pytmva.applying.layout import Pair, identity
from pytmva.data.chunk import Chunk
from pytmva.data.scoring import Scorer
from pytmva.data.sources.combined import Single
from pytmva.data.sources.files import opened
from pytmva.data.sources.source import Origin, Piece
from pytmva.data.sources.stored import FileTree
from pytmva.data.sources.tree import Columns, Tree
from pytmva.errors import DataError, PytmvaError
from pytmva.model import Model

_COMPRESSION = uproot.ZSTD(1)
_COMPRESSION_OF_SCORES = uproot.LZ4(1)
"""Most scores are doubles that hardly shrink, and LZ4 is the quickest to find that out."""


@dataclass(frozen=True)
class Branches:
    """What each friend tree is to hold."""

    models: dict[str, Model]
    keep: tuple[str, ...]

    @functools.cached_property
    def digests(self) -> dict[str, str]:
        return {name: stamps.digest(model) for name, model in self.models.items()}

    def scorers(self) -> dict[str, Scorer]:
        return {name: _scorer(model) for name, model in self.models.items()}


class Written(NamedTuple):
    entries: int
    skipped: bool


def write_friends(branches: Branches, pair: Pair, overwrite: bool, show_entries: bool) -> Written:
    """Write one output, whole or not at all, unless it is finished already."""
    with ExitStack() as stack:
        every = [stack.enter_context(opened(pair.file, name)) for name in pair.trees]
        trees = {
            tree.bare_key if isinstance(tree, FileTree) else name: tree
            for name, tree in zip(pair.trees, every, strict=True)
        }
        stamp = stamps.Stamp(
            identity(pair.file), every[0].version, tuple(trees), branches.digests, branches.keep
        )
        entries = sum(tree.length for tree in trees.values())

        def is_finished() -> bool:
            return not overwrite and stamp.is_met_by(pair.output)

        if is_finished():
            return Written(entries, skipped=True)
        advance = stack.enter_context(log.progress(pair.output.name, entries, show_entries))
        try:
            with replacing(pair.output) as temporary:
                _write(temporary, stamp, trees, branches, advance)
                is_finished()  # another job may have taken the name meanwhile
        except OSError as error:
            if isinstance(error, PytmvaError):
                raise
            if not is_finished():  # by a twin of this job, which cleared our part away
                reason = error.strerror or error
                raise PytmvaError(f"Cannot write {pair.output}: {reason}.") from error
    return Written(entries, skipped=False)


def _write(
    path: Path,
    stamp: stamps.Stamp,
    trees: dict[str, Tree],
    branches: Branches,
    advance: Callable[[int], object],
) -> None:
    with path.open("w+b") as stream, uproot.recreate(stream, compression=_COMPRESSION) as file:
        file[stamps.KEY] = stamp.text()
        for name, tree in trees.items():
            friend = None
            for columns, length in _columns(tree, branches) if name else ():
                if friend is None:
                    friend = _new_tree(file, name, columns, branches.models)
                if length:
                    friend.extend(columns)
                advance(length)
    with path.open("r+b") as stream:  # a rerun trusts the file, so it must outlast a power cut
        os.fsync(stream.fileno())


def _columns(tree: Tree, branches: Branches) -> Iterator[tuple[Columns, int]]:
    """Yield the friend's branches for each run of entries; once, even if there are none."""
    scorers = branches.scorers()
    formulas = [formula for scorer in scorers.values() for formula in scorer.formulas]

    def of(chunk: Chunk, piece: Piece) -> Columns:
        scores = {name: scorer(chunk, piece) for name, scorer in scorers.items()}
        return scores | {name: chunk.columns[name] for name in branches.keep}

    if tree.length:
        for chunk, piece in Single(tree.name, lambda: nullcontext(tree)).read(
            formulas, branches.keep
        ):
            yield of(chunk, piece), chunk.length
        return
    # hadd takes the types from the first file, so an empty friend should have the others' too.
    names = set(branches.keep).union(*(formula.branches for formula in formulas))
    if isinstance(tree, FileTree) and names <= set(tree.names()):
        columns = {name: tree.no_entries(name) for name in names}
        origin = Origin(tree.name, tree.identity, 0)
        yield of(Chunk(columns, 0, 0, 0), Piece(columns, origin, np.arange(0))), 0
    else:
        yield {name: scorer.without_entries() for name, scorer in scorers.items()}, 0


def _new_tree(file: Any, name: str, columns: Columns, scores: Iterable[str]) -> Any:
    types = {branch: _entry_type(branch, column) for branch, column in columns.items()}
    tree = file.mktree(name, types, "Scores by pytmva")
    for branch in scores:
        tree[branch].compression = _COMPRESSION_OF_SCORES
    return tree


def _entry_type(branch: str, column: Any) -> Any:
    if isinstance(column, np.ndarray):
        return np.dtype((column.dtype, column.shape[1:]))
    kind = column.type.content
    if "var" in str(kind).removeprefix("var"):
        raise DataError(f"The branch {branch!r} holds lists of lists, which cannot be copied.")
    return kind


def _scorer(model: Model) -> Scorer:
    def score(values: Float32s, spectators: Sequence[Array]) -> Float64s:
        return model.predict(values, spectators=dict(zip(labels, spectators, strict=True)))

    labels = [spectator.label for spectator in model.needed_spectators]
    groups = model.variables, model.needed_spectators
    return Scorer.of(score, *([each.spelling for each in group] for group in groups))
