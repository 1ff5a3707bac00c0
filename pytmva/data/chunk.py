"""What sources hand to formulas: some branches over a run of entries."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Chunk(NamedTuple):
    columns: Mapping[str, Any]
    """By the name that formulas use, such as `beam.x`. Scalars and fixed arrays are numpy arrays
    in native byte order, with entries along the first axis; jagged arrays are awkward arrays."""
    length: int
    """The number of entries here."""
    first_entry: int
    """Counted through the whole tree or chain, as `Entry$` is."""
    total_entries: int
    """Of the whole tree or chain, as `Entries$` is."""
