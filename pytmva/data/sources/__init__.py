"""Whatever holds a user's events, behind one interface that reads branches in chunks."""

import os
from collections.abc import Mapping
from typing import Any

from pytmva.data.sources import files, memory, pyroot
from pytmva.data.sources.combined import joined
from pytmva.data.sources.source import Source
from pytmva.errors import DataError

__all__ = ["Source", "open_source"]


def open_source(events: Any) -> Source:
    """Make a source of file names, uproot or PyROOT objects, arrays, or a list of any of them.

    Wildcards are expanded now, but no file is opened until it is read.
    """
    events = pyroot.with_python_text(events)
    if isinstance(events, Source):
        return events
    if isinstance(events, str | os.PathLike):
        return files.from_name(os.fspath(events))
    if isinstance(events, list | tuple) and events:
        return joined([open_source(part) for part in events])
    if pyroot.is_root_object(events):
        return pyroot.from_object(events)
    if files.is_uproot_object(events):
        return files.from_object(events)
    if hasattr(type(events), "as_source"):
        return events.as_source()
    if isinstance(events, Mapping) and events and all(isinstance(v, str) for v in events.values()):
        return joined([files.from_name(os.fspath(f), tree) for f, tree in events.items()])
    if memory.is_table(events):
        return memory.from_table(events)
    what = "an empty list" if isinstance(events, list | tuple) else type(events).__name__
    raise DataError(
        f"Cannot read events from {what}. Give 'file.root:tree', a list of such names, an uproot "
        "or PyROOT tree, a dict of arrays, a data frame, or an array with named fields."
    )
