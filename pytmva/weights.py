"""The native weight file: a zip of numpy arrays, one of which holds a JSON header.

The header is the `Model` with each array replaced by its name in the zip. So a new kind of
predictor or transformation needs no code here.
"""

import functools
import io
import os
import tokenize
import zipfile
import zlib
from pathlib import Path
from typing import Any

import msgspec
import numba
import numpy as np
from numpy.lib import format as npy

from pytmva import __version__
from pytmva._arrays import Array
from pytmva._files import replacing
from pytmva.errors import MissingFileError, WeightFileError
from pytmva.model import Model
from pytmva.predictors.calibration import Pending

FORMAT_VERSION = 1
MAX_BYTES = 8 * 2**30

# What zipfile, numpy and msgspec raise on reading damaged content.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(ValueError, KeyError, TypeError, OverflowError, MemoryError),
    *(SyntaxError, tokenize.TokenError, msgspec.DecodeError),
)


class _Header(msgspec.Struct):
    pytmva_format: int
    libraries: dict[str, str]
    model: msgspec.Raw


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model, whole or not at all."""
    with replacing(Path(path).expanduser()) as staged:
        stage(model, staged)


def stage(model: Model, path: Path) -> None:
    """Write a model to a temporary file, which the caller puts in place."""
    arrays: dict[str, Any] = {}

    def set_aside(part: Array | Pending) -> object:
        if isinstance(part, Pending):
            return part.result()
        name = f"array{len(arrays)}"
        arrays[name] = part
        return name

    header = _Header(
        FORMAT_VERSION,
        {"pytmva": __version__, "numpy": np.__version__, "numba": numba.__version__},
        msgspec.Raw(msgspec.json.encode(model, enc_hook=set_aside)),
    )
    arrays["header"] = np.frombuffer(msgspec.json.encode(header), np.uint8)
    with path.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def read(path: str | os.PathLike[str]) -> Model:
    """Read a model, and check all of it."""
    if not Path(path).is_file():
        raise MissingFileError(f"The weight file '{path}' does not exist.")
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _decode(archive, path)
        except WeightFileError:
            raise
        except _DAMAGE as error:
            raise WeightFileError(
                f"The weight file '{path}' is damaged, or is not one of pytmva's: {error}"
            ) from error


def _decode(archive: zipfile.ZipFile, path: str | os.PathLike[str]) -> Model:
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise WeightFileError(f"The weight file '{path}' unpacks to over {MAX_BYTES >> 30} GiB.")
    header = msgspec.json.decode(_array(archive, "header").tobytes(), type=_Header)
    if header.pytmva_format != FORMAT_VERSION:
        raise WeightFileError(
            f"The weight file '{path}' has format {header.pytmva_format}, but pytmva {__version__} "
            f"reads format {FORMAT_VERSION}. It was written by pytmva "
            f"{header.libraries.get('pytmva')}: upgrade to read it."
        )
    return msgspec.json.decode(header.model, type=Model, dec_hook=lambda _, n: _array(archive, n))


def _array(archive: zipfile.ZipFile, name: str) -> Array:
    """`np.load` would parse every header, which is most of the time for hundreds of densities."""
    content = archive.read(f"{name}.npy")
    start = npy.MAGIC_LEN + 2 + int.from_bytes(content[npy.MAGIC_LEN : npy.MAGIC_LEN + 2], "little")
    shape, is_fortran, dtype = _parsed(content[npy.MAGIC_LEN : start])
    if dtype.hasobject:
        raise ValueError(f"{name} holds a pickle")
    values = np.frombuffer(content, dtype, offset=start)
    return values.reshape(shape, order="F" if is_fortran else "C").copy("K")


@functools.lru_cache
def _parsed(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    return npy.read_array_header_1_0(io.BytesIO(header))
