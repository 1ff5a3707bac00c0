"""Opens a ROOT file, here or by its URL, and names it in any failure."""

import queue
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import uproot

from pytmva.errors import DataError, MissingFileError, PytmvaError


def is_url(name: str) -> bool:
    return "://" in name


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Name the file in any failure: damage surfaces from uproot as many types of exception."""
    try:
        yield
    except (PytmvaError, MemoryError):
        raise
    except FileNotFoundError as error:
        raise MissingFileError(f"There is no file {what!r}, or it cannot be reached.") from error
    except ImportError as error:
        raise DataError(f"Reading {what} needs another package: {error}") from error
    except Exception as error:
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise DataError(f"Cannot read {what}, which may be damaged: {reason}") from error


def open_file(path: str) -> Any:
    """Return uproot's directory. A colon in the path does not start the name of an object."""
    handler = None if is_url(path) else _LocalFile
    return uproot.open({path: None}, handler=handler, object_cache=None, array_cache=None)


class _LocalFile(uproot.source.chunk.Source):  # type: ignore[misc]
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
