"""Opening a weight file of either format."""

import os
from pathlib import Path

from pytmva import weights
from pytmva.errors import warn
from pytmva.model import Model


def load(path: str | os.PathLike[str]) -> Model:
    """Read a native `.npz` weight file, or one of TMVA's `.xml` or `.xml.gz` files.

    Where training could write no XML, the XML's name leads to the native file beside it.
    """
    model = _read(locate(path))
    if model.method == "CrossValidation" and not model.switch:
        warn(
            f"{model.title} averages its folds, which suits new events only: each event of the "
            "cross-validation has trained most of them. A SplitExpr lets it score those too."
        )
    return model


def locate(path: str | os.PathLike[str]) -> Path:
    """Return the file that `load` opens for a name."""
    file = Path(str(path)).expanduser()  # str() serves ROOT's TString too
    if file.suffix == ".xml" and not file.exists() and file.with_suffix(".npz").exists():
        return file.with_suffix(".npz")
    return file


def _read(file: Path) -> Model:
    if file.suffix.lower() == ".npz":
        return weights.read(file)
    from pytmva.tmva.xml.reading import read_xml

    return read_xml(file)
