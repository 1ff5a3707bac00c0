"""Files that appear whole or not at all."""

import hashlib
import os
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write, which takes the place of `path` if nothing is raised."""
    path = path.resolve()  # write through a symbolic link, not over it
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"{_prefix(path)}-{uuid.uuid4().hex}.part")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def remove_leftovers(paths: Iterable[Path]) -> None:
    """Remove the temporary files of killed writers, where the file has been written since.

    Each folder is listed once, as it may hold thousands of these files.
    """
    folders: dict[Path, dict[str, Path]] = defaultdict(dict)
    for path in map(Path.resolve, paths):
        folders[path.parent][_prefix(path)] = path
    for folder, written in folders.items():
        for leftover in folder.glob(".*-*.part"):
            if whole := written.get(leftover.name.partition("-")[0]):
                with suppress(OSError):  # another job was first, or it is not ours to remove
                    if leftover.stat().st_mtime <= whole.stat().st_mtime:
                        leftover.unlink()


def _prefix(path: Path) -> str:
    """A hash, since the name itself may be as long as names can be."""
    return f".{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]}"
