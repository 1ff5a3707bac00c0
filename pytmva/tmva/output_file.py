"""The output ROOT file: each sample as a TTree of its variables, weights and scores."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import awkward as ak
import numpy as np
import uproot

from pytmva import log
from pytmva._arrays import Array
from pytmva._files import replacing
from pytmva._threads import slices
from pytmva.data.sample import Dataset
from pytmva.errors import PytmvaError
from pytmva.tmva.names import branch_name, distinct, title_branch_name
from pytmva.training import Scores

_COMPRESSION = uproot.ZSTD(1)  # as small as ZLIB makes these columns, in a seventh of the time
_VALUES_PER_CLUSTER = 1 << 21


class Tree(NamedTuple):
    directory: str
    name: str
    class_names: tuple[str, ...]
    classes: Array
    columns: dict[str, Array]
    """The branches that follow classID and className."""

    @property
    def path(self) -> str:
        return f"{self.directory}/{self.name}".lstrip("/")


def trees_of(dataset: Dataset, scores: Mapping[str, Scores]) -> Iterator[Tree]:
    """Lay out a dataset's samples, with the scores of each title, as TMVA does."""
    data, titles = dataset.data, sorted(scores)
    inputs = (*data.variables, *dataset.targets, *dataset.spectators)
    # TMVA's own three come first here, so that they keep their names in a collision.
    _, _, weight, *names = distinct(
        [
            *("classID", "className", "weight"),
            *(branch_name(variable.label) for variable in inputs),
            *map(title_branch_name, titles),
        ]
    )
    names.insert(len(inputs), weight)
    directory = "/".join(part for part in dataset.name.split("/") if part.strip("."))
    samples = {
        "TrainTree": data.training,
        "ValidationTree": data.validation,
        "TestTree": dataset.test,
    }
    for place, (name, sample) in enumerate(samples.items()):
        if len(sample):
            outputs = (scores[title][place] for title in titles)
            columns = (*sample.values.T, *sample.targets.T, *sample.spectators, sample.weights)
            named = dict(zip(names, (*columns, *outputs), strict=True))
            yield Tree(directory, name, data.class_names, sample.classes, named)


def writer_for(output: Any) -> Callable[[Sequence[Tree]], None]:
    """Return the function that writes trees to `output`, having checked that it can be written."""
    if isinstance(output, str | os.PathLike):
        if "://" in str(output):
            raise PytmvaError(f"The output file '{output}' must be local, or be opened first.")
        path = Path(output).expanduser().absolute()
        folder = next(parent for parent in path.parents if parent.exists())
        if path.is_dir() or not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise PytmvaError(f"The output file '{output}' cannot be written.")
        return partial(_write_path, path)
    if isinstance(output, uproot.WritableDirectory):
        _require_open(not output.file.closed)
        return partial(_write_uproot, output)
    if hasattr(type(output), "IsWritable"):
        _require_open(bool(output) and output.IsWritable())
        return partial(_write_pyroot, output)
    raise PytmvaError(
        "The output file must be a path, a file from uproot.recreate or uproot.update, or a TFile, "
        f"not a {type(output).__name__}."
    )


def _require_open(is_open: bool) -> None:
    if not is_open:
        raise PytmvaError("The output file is not open for writing.")


def _write_path(path: Path, trees: Sequence[Tree]) -> None:
    verb = "Overwrote" if path.exists() else "Wrote"
    with replacing(path) as temporary, _new_file(temporary) as file:
        _write_uproot(file, trees)
    log.info(f"\n{verb} {path}")


@contextmanager
def _new_file(path: Path) -> Iterator[Any]:
    with path.open("w+b") as stream, uproot.recreate(stream, compression=_COMPRESSION) as file:
        yield file


def _write_uproot(file: Any, trees: Sequence[Tree]) -> None:
    _require_open(not file.file.closed)
    try:
        for tree in trees:
            _write_tree(_cleared_directory(file, tree), tree)
    except BaseException:
        for tree in trees:
            _cleared_directory(file, tree)
        raise


def _cleared_directory(file: Any, tree: Tree) -> Any:
    """Return the directory that a tree goes into, with any tree of its name removed."""
    directory = file.mkdir(tree.directory) if tree.directory else file
    while tree.name in directory.keys(recursive=False, cycle=False):
        del directory[tree.name]  # uproot ignores a `del` with a longer path
    return directory


def _write_tree(directory: Any, tree: Tree) -> None:
    types = {
        name: column.dtype if column.dtype.kind in "iu" else np.float32
        for name, column in tree.columns.items()
    }
    written = directory.mktree(
        tree.name, {"classID": np.int32, "className": "string", **types}, tree.name
    )
    class_names = ak.Array(tree.class_names)
    for rows in slices(len(tree.classes), _VALUES_PER_CLUSTER // (len(types) + 8)):
        classes = tree.classes[rows].astype(np.int32)
        columns = {name: column[rows] for name, column in tree.columns.items()}
        written.extend({"classID": classes, "className": class_names[classes], **columns})


def _write_pyroot(file: Any, trees: Sequence[Tree]) -> None:
    """Let ROOT copy the trees in, as its Close() would undo whatever uproot wrote behind it."""
    import ROOT

    _require_open(file.IsWritable())
    with tempfile.TemporaryDirectory() as folder, ROOT.TDirectory.TContext():
        path = Path(folder, "trees.root")
        with _new_file(path) as staged:
            _write_uproot(staged, trees)
        with ROOT.TFile.Open(str(path)) as source:
            for tree in trees:
                if tree.directory and not file.GetDirectory(tree.directory):
                    file.mkdir(tree.directory)
                directory = file.GetDirectory(tree.directory)
                directory.cd()
                directory.Delete(f"{tree.name};*")
                copy = source.Get(tree.path).CloneTree(-1, "fast")
                written = copy.Write("", ROOT.TObject.kOverwrite)
                # Left attached, the copy would be written again by the script's own Write().
                copy.SetDirectory(ROOT.nullptr)
                ROOT.SetOwnership(copy, True)
                if not written:
                    raise PytmvaError(f"ROOT could not write {tree.path} to '{file.GetName()}'.")
