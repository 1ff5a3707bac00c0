"""A short way from a file to an array, for branches of plain numbers. uproot reads the others.

Baskets are small, so uproot's general machinery costs half as much again as decompressing them.
"""

import queue
import struct
import threading
import weakref
from pathlib import Path
from typing import Any, Self

import deflate
import numpy as np
import uproot

from pytmva._arrays import Array

_KEY = struct.Struct(">6xi4xh")
"""The lengths of a basket's content, once decompressed, and of its header."""
_BLOCK_HEADER = 9
_LARGEST_BLOCK = 2**24 - 1

# Reading is mostly decompressing, which libdeflate does in half of zlib's time. uproot's switch is
# `ZLIB.library`, but its reader looks only at the base class that defines it.
for _base in uproot.ZLIB.__mro__[1:]:
    if vars(_base).get("library") == "zlib":
        _base.library = "deflate"


class LocalFile(uproot.source.chunk.Source):  # type: ignore[misc]
    """Reads in the calling thread, and only the bytes asked for.

    uproot's default passes each request through two more threads, and its memory map would count
    the whole file towards a batch job's memory.
    """

    def __init__(self, path: str, **_: Any) -> None:
        super().__init__()
        self._file_path = path
        self._file = Path(path).open("rb", buffering=0)  # noqa: SIM115  (closed by __exit__)
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)  # uproot leaves open a file that it refuses

    def chunk(self, start: int, stop: int) -> Any:
        with self._lock:
            self._file.seek(start)
            data = self._file.read(stop - start)
        future = uproot.source.futures.TrivialFuture(data)
        return uproot.source.chunk.Chunk(self, start, stop, future)

    def chunks(self, ranges: list[tuple[int, int]], notifications: "queue.Queue[Any]") -> list[Any]:
        chunks = [self.chunk(start, stop) for start, stop in ranges]
        for chunk in chunks:
            notifications.put(chunk)
        return chunks

    @property
    def closed(self) -> bool:
        return self._file.closed

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        self._file.close()


def is_plain(branch: Any) -> bool:
    """Whether a branch has the same count of numbers in each entry, and all its baskets on disk."""
    how = branch.interpretation
    return type(how) is uproot.AsDtype and not how.from_dtype.names and not branch.embedded_baskets


def read_plain(branch: Any, first: int, last: int) -> Array:
    """Return the entries of the baskets from `first` up to, but without, `last`."""
    starts = branch.member("fBasketSeek")[first:last].tolist()
    lengths = branch.member("fBasketBytes")[first:last].tolist()
    ranges = [(start, start + length) for start, length in zip(starts, lengths, strict=True)]
    entries = branch.member("fBasketEntry")[first : last + 1]
    edges = (entries - entries[0]).tolist()

    stored = branch.interpretation.from_dtype
    array = np.empty((edges[-1], *stored.shape), stored.base.newbyteorder("="))
    chunks = {
        chunk.start: chunk for chunk in branch.file.source.chunks(ranges, queue.SimpleQueue())
    }
    for start, begin, end in zip(starts, edges, edges[1:], strict=False):
        array[begin:end] = np.frombuffer(_content(chunks.pop(start)), stored, end - begin)
    return array


def _content(chunk: Any) -> Any:
    basket = memoryview(chunk.raw_data)
    size, header = _KEY.unpack_from(basket)
    body = basket[header:]
    if len(body) == size:
        return body
    if bytes(body[:2]) == b"ZL" and size <= _LARGEST_BLOCK:
        return deflate.zlib_decompress(body[_BLOCK_HEADER:], size)
    cursor = uproot.Cursor(chunk.start + header)
    return uproot.compression.decompress(chunk, cursor, {}, len(body), size).raw_data
