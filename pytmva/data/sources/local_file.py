"""How uproot is to read a file on this machine."""

import queue
import threading
import weakref
from pathlib import Path
from typing import Any, Self

import uproot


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
