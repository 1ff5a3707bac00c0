"""What an output file says of how it was made, which tells a rerun what is finished."""

import hashlib
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from pytmva.data.sources.access import open_file
from pytmva.errors import PytmvaError

KEY = "pytmva_apply"
_ADVICE = "Choose another folder, or ask to overwrite it."


class Stamp(msgspec.Struct, frozen=True):
    input: str
    version: str
    """It changes whenever the input does."""
    trees: tuple[str, ...]
    models: dict[str, str]
    """The digest of each, by its branch."""
    keep: tuple[str, ...]

    def text(self) -> str:
        return msgspec.json.encode(self).decode()

    def is_met_by(self, output: Path) -> bool:
        """Return whether the output is finished. Raise if to write it would lose something else."""
        if not output.exists():
            return False
        found = _read(output)
        if found.input != self.input:
            raise PytmvaError(
                f"{output} holds the scores of another file, {found.input}. {_ADVICE}"
            )
        if set(self.trees) <= set(found.trees) and self == msgspec.structs.replace(
            found, trees=self.trees
        ):
            return True
        if lost := [tree for tree in found.trees if tree not in self.trees]:
            raise PytmvaError(
                f"{output} holds the scores of the tree {lost[0]!r}, which would be lost. Name "
                f"all the trees of a file in one run. {_ADVICE}"
            )
        return False


def digest(model: Any) -> str:
    """Return a hash of a model's content, whichever file it came from."""

    def of_array(array: Any) -> tuple[Any, ...]:
        content = hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()
        return array.dtype.str, array.shape, content

    return hashlib.sha256(msgspec.msgpack.encode(model, enc_hook=of_array)).hexdigest()


def _read(output: Path) -> Stamp:
    try:
        with open_file(str(output)) as file:
            return msgspec.json.decode(str(file[KEY]), type=Stamp)
    except Exception as error:  # damage surfaces from uproot as many types
        raise PytmvaError(
            f"{output} is in the way, and is not an intact output of pytmva. {_ADVICE}"
        ) from error
