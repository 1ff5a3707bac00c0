"""Opening a weight file of either format."""

import os
from pathlib import Path

from pytmva import weights
from pytmva.model import Model


def load(path: str | os.PathLike[str]) -> Model:
    """Read a native `.npz` weight file, or one of TMVA's `.xml` or `.xml.gz` files.

    Where training could write no XML, the XML's name leads to the native file beside it.
    """
    file = Path(str(path)).expanduser()  # str() serves ROOT's TString too
    if file.suffix == ".xml" and not file.exists() and file.with_suffix(".npz").exists():
        file = file.with_suffix(".npz")
    if file.suffix.lower() == ".npz":
        return weights.read(file)
    from pytmva.tmva.xml.reading import read_xml

    return read_xml(file)
