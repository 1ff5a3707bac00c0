"""The output ROOT file: a TTree for each sample, and the histograms that TMVA's macros read."""

import os
import tempfile
from collections.abc import Callable, Container, Iterator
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
from pytmva.data.sample import Dataset, TrainingData
from pytmva.errors import PytmvaError
from pytmva.review.base import Review
from pytmva.tmva.gui import REPORT_KEY
from pytmva.tmva.names import branch_name, distinct, title_branch_name
from pytmva.tmva.output_histograms import histograms_of
from pytmva.training import Scores

_COMPRESSION = uproot.ZSTD(1)  # as small as ZLIB makes these columns, in a seventh of the time
_VALUES_PER_CLUSTER = 1 << 21


class Tree(NamedTuple):
    class_names: tuple[str, ...]
    classes: Array
    columns: dict[str, Array]
    """The branches that follow classID and className."""


Contents = dict[str, dict[str, Any]]
"""By directory and name: trees, histograms and strings."""


def contents_of(review: Review, report: Path | None) -> Contents:
    top = "/".join(part for part in review.dataset.name.split("/") if part.strip("."))
    contents = histograms_of(review)
    scores = {title: review.methods[title].scores for title in sorted(review.methods)}
    probabilities = [
        (f"prob_{title}", Scores(*map(calibration.probability, scores[title])))
        for title in scores
        if (calibration := review.methods[title].asked_calibration)
    ]
    branches = [*_branches(review.dataset.data, scores), *probabilities]
    contents[""] |= dict(_trees(review.dataset, branches))
    if report:
        contents[""][REPORT_KEY] = str(report.absolute())
    return {f"{top}/{below}".strip("/"): objects for below, objects in contents.items()}


def _branches(data: TrainingData, scores: dict[str, Scores]) -> Iterator[tuple[str, Scores]]:
    """Yield a method's output under its title, or each of several as `<title>.<name>`.

    TMVA makes several outputs the leaves of one branch, which uproot cannot write. TTree::Draw and
    RDataFrame know those leaves by these same names.
    """
    names = (
        [target.label for target in data.targets] if data.task == "Regression" else data.class_names
    )
    for title, whole in scores.items():
        if data.n_outputs == 1:
            yield title, whole
        else:
            for place, name in enumerate(names):
                yield f"{title}.{branch_name(name)}", Scores(*(each[:, place] for each in whole))


def _trees(dataset: Dataset, scores: list[tuple[str, Scores]]) -> Iterator[tuple[str, Tree]]:
    """Lay out a dataset's samples, with the scores of each title, as TMVA does."""
    data, titles = dataset.data, [title for title, _ in scores]
    inputs = (*data.variables, *data.targets, *data.spectators)
    # TMVA's own three come first here, so that they keep their names in a collision.
    _, _, weight, *names = distinct(
        [
            *("classID", "className", "weight"),
            *(branch_name(variable.label) for variable in inputs),
            *map(title_branch_name, titles),
        ]
    )
    names.insert(len(inputs), weight)
    samples = {
        "TrainTree": data.training,
        "ValidationTree": data.validation,
        "TestTree": dataset.test,
    }
    for place, (name, sample) in enumerate(samples.items()):
        if len(sample):
            outputs = (each[place] for _, each in scores)
            columns = (*sample.values.T, *sample.targets.T, *sample.spectators, sample.weights)
            named = dict(zip(names, (*columns, *outputs), strict=True))
            yield name, Tree(data.class_names, sample.classes, named)


def writer_for(output: Any) -> Callable[[Contents], None]:
    """Return the function that writes to `output`, having checked that it can be written."""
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


def _write_path(path: Path, contents: Contents) -> None:
    verb = "Overwrote" if path.exists() else "Wrote"
    with replacing(path) as temporary, _new_file(temporary) as file:
        _write_uproot(file, contents)
    log.info(f"\n{verb} {path}")


@contextmanager
def _new_file(path: Path) -> Iterator[Any]:
    with path.open("w+b") as stream, uproot.recreate(stream, compression=_COMPRESSION) as file:
        yield file


def _write_uproot(file: Any, contents: Contents) -> None:
    _require_open(not file.file.closed)
    try:
        for path, objects in contents.items():
            directory = _cleared_directory(file, path, objects)
            trees = {name: each for name, each in objects.items() if isinstance(each, Tree)}
            directory.update({name: each for name, each in objects.items() if name not in trees})
            for name, tree in trees.items():
                _write_tree(directory, name, tree)
    except BaseException:
        for path, objects in contents.items():
            _cleared_directory(file, path, objects)
        raise


def _cleared_directory(file: Any, path: str, names: Container[str]) -> Any:
    """Return a directory, with any objects of these names removed."""
    directory = file.mkdir(path) if path else file
    for key in directory.keys(recursive=False):
        if key.rpartition(";")[0] in names:
            del directory[key]  # uproot ignores a `del` with a longer path
    return directory


def _write_tree(directory: Any, name: str, tree: Tree) -> None:
    types = {
        name: column.dtype if column.dtype.kind in "iu" else np.float32
        for name, column in tree.columns.items()
    }
    written = directory.mktree(name, {"classID": np.int32, "className": "string", **types}, name)
    class_names = ak.Array(tree.class_names)
    for rows in slices(len(tree.classes), _VALUES_PER_CLUSTER // (len(types) + 8)):
        classes = tree.classes[rows].astype(np.int32)
        columns = {name: column[rows] for name, column in tree.columns.items()}
        written.extend({"classID": classes, "className": class_names[classes], **columns})


def _write_pyroot(file: Any, contents: Contents) -> None:
    """Let ROOT copy everything in, as its Close() would undo whatever uproot wrote behind it."""
    import ROOT

    _require_open(file.IsWritable())
    with tempfile.TemporaryDirectory() as folder, ROOT.TDirectory.TContext():
        staged_path = Path(folder, "staged.root")
        with _new_file(staged_path) as staged:
            _write_uproot(staged, contents)
        with ROOT.TFile.Open(str(staged_path)) as source:
            for path, objects in contents.items():
                if path and not file.GetDirectory(path):
                    file.mkdir(path, "", True)
                for name in objects:
                    key = source.GetDirectory(path).GetKey(name)
                    if not _copy(key, file.GetDirectory(path)):
                        where = f"{path}/{name}".lstrip("/")
                        raise PytmvaError(f"ROOT could not write {where} to '{file.GetName()}'.")


def _copy(key: Any, directory: Any) -> bool:
    import ROOT

    directory.cd()
    copy = key.ReadObj()
    if key.GetClassName() == "TTree":
        directory.Delete(f"{key.GetName()};*")
        copy = copy.CloneTree(-1, "fast")
    written = copy.Write(key.GetName(), ROOT.TObject.kOverwrite)
    if hasattr(copy, "SetDirectory"):  # left attached, the script's own Write() would repeat it
        copy.SetDirectory(ROOT.nullptr)
    ROOT.SetOwnership(copy, True)
    return bool(written)
