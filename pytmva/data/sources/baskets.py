"""A short way from a file to arrays, for branches of plain numbers. uproot reads the others.

Baskets are small, so uproot's general machinery costs half as much again as decompressing them.
"""

import bisect
import itertools
import queue
import struct
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import deflate
import numpy as np
import uproot

from pytmva._arrays import Array

_KEY = struct.Struct(">6xi4xh")
"""The lengths of a basket's content, once decompressed, and of its header."""
_BLOCK_HEADER = 9
_LARGEST_BLOCK = 2**24 - 1
_PIECE = 2**17
"""The bytes in which a huge basket is read and decompressed."""

# Reading is mostly decompressing, which libdeflate does in half of zlib's time. uproot's switch is
# `ZLIB.library`, but its reader looks only at the base class that defines it.
for _base in uproot.ZLIB.__mro__[1:]:
    if vars(_base).get("library") == "zlib":
        _base.library = "deflate"


class Baskets(NamedTuple):
    """Where a branch is stored that has the same count of numbers in each entry."""

    stored: np.dtype[Any]
    """The type of one entry."""
    starts: list[int]
    lengths: list[int]
    edges: list[int]
    """The first entry of each basket, and the end of the last."""

    @classmethod
    def of(cls, branch: Any) -> "Baskets | None":
        """Take one of uproot's branches, if it is that plain."""
        how, count = branch.interpretation, branch.num_baskets
        if type(how) is not uproot.AsDtype or how.from_dtype.names or branch.embedded_baskets:
            return None
        starts, lengths = (branch.member(name)[:count] for name in ("fBasketSeek", "fBasketBytes"))
        return cls(how.from_dtype, starts.tolist(), lengths.tolist(), branch.entry_offsets)

    def runs(self, source: Any, step: int, room: int) -> Iterator[Array]:
        """Yield about `step` entries at a time: whole baskets, unless one is over `room` bytes."""
        first, count = 0, len(self.starts)
        while first < count:
            end = (self.edges[first] // step + 1) * step
            last = bisect.bisect_left(self.edges, end, first + 1, count)
            if (self.edges[last] - self.edges[last - 1]) * self.stored.itemsize <= room:
                yield self._whole(source, first, last)
            else:
                if first < last - 1:
                    yield self._whole(source, first, last - 1)
                yield from self._in_parts(source, last - 1, step)
            first = last

    def _whole(self, source: Any, first: int, last: int) -> Array:
        ranges = [(self.starts[i], self.starts[i] + self.lengths[i]) for i in range(first, last)]
        chunks = {chunk.start: chunk for chunk in source.chunks(ranges, queue.SimpleQueue())}
        edges = [edge - self.edges[first] for edge in self.edges[first : last + 1]]
        array = np.empty(edges[-1], self.stored.newbyteorder("="))
        for (start, _), (begin, end) in zip(ranges, itertools.pairwise(edges), strict=True):
            array[begin:end] = np.frombuffer(_content(chunks.pop(start)), self.stored, end - begin)
        return array

    def _in_parts(self, source: Any, index: int, step: int) -> Iterator[Array]:
        start, left = self.starts[index], self.edges[index + 1] - self.edges[index]
        held, native = bytearray(), self.stored.base.newbyteorder("=")
        for piece in _content_in_pieces(source, start, start + self.lengths[index]):
            held += memoryview(piece)
            # The last part waits for the end of the basket, where its checksum is.
            while left > step and len(held) >= step * self.stored.itemsize:
                yield np.frombuffer(held, self.stored, step).astype(native)
                del held[: step * self.stored.itemsize]
                left -= step
        yield np.frombuffer(held, self.stored, left).astype(native)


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


def _content_in_pieces(source: Any, start: int, stop: int) -> Iterator[Any]:
    size, header = _KEY.unpack_from(source.chunk(start, start + _KEY.size).raw_data)
    start += header
    if stop - start == size:
        yield from _pieces(source, start, stop)
        return
    while start < stop:
        block = bytes(source.chunk(start, start + _BLOCK_HEADER).raw_data)
        packed, size = int.from_bytes(block[3:6], "little"), int.from_bytes(block[6:], "little")
        end = start + _BLOCK_HEADER + packed
        if block.startswith(b"ZL"):
            yield from _inflated(_pieces(source, start + _BLOCK_HEADER, end))
        else:
            yield uproot.compression.decompress(
                source.chunk(start, end), uproot.Cursor(start), {}, end - start, size
            ).raw_data
        start = end


def _pieces(source: Any, start: int, stop: int) -> Iterator[Any]:
    for begin in range(start, stop, _PIECE):
        yield source.chunk(begin, min(begin + _PIECE, stop)).raw_data


def _inflated(pieces: Iterator[Any]) -> Iterator[bytes]:
    """libdeflate would be faster, but it takes only whole blocks."""
    inflater = zlib.decompressobj()
    while not inflater.eof:
        packed = inflater.unconsumed_tail or next(pieces, b"")
        piece = inflater.decompress(packed, _PIECE)
        if not (len(packed) or piece):
            raise ValueError("a compressed block is cut short")
        yield piece
