"""numpy's zip of arrays, quickly: a model can have hundreds of small arrays, in a few shapes.

`np.load` and `np.savez` spend most of their time on each array's header. Here alike ones share it.
"""

import functools
import io
import zipfile
from collections.abc import Callable, Mapping
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from pytmva._arrays import Array

_BEFORE_HEADER = npy.MAGIC_LEN + 2
"""The last two of these bytes give the header's length."""


def write(file: IO[bytes], arrays: Mapping[str, Array]) -> None:
    @functools.cache
    def header(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
        facts = {"descr": npy.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
        npy.write_array_header_1_0(buffer := io.BytesIO(), facts)
        return buffer.getvalue()

    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                member.write(header(array.dtype, array.shape))
                member.write(array.ravel().data)


def reader(archive: zipfile.ZipFile) -> Callable[[str], Array]:
    """Return the function that reads an array by its name."""

    @functools.cache
    def layout(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
        npy.read_magic(buffer := io.BytesIO(header))
        return npy.read_array_header_1_0(buffer)

    def read(name: str) -> Array:
        content = archive.read(f"{name}.npy")
        start = _BEFORE_HEADER + int.from_bytes(content[npy.MAGIC_LEN : _BEFORE_HEADER], "little")
        shape, is_fortran, dtype = layout(content[:start])
        if dtype.hasobject:
            raise ValueError(f"{name} holds a pickle")
        values = np.frombuffer(content, dtype, offset=start).copy()
        return values.reshape(shape, order="F" if is_fortran else "C")

    return read
