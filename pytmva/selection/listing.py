"""Results that show themselves as a table, which the log and the report take over."""

from collections.abc import Sequence
from textwrap import fill
from typing import NamedTuple

from pytmva import log


class Listing(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""


class Listed:
    def listing(self) -> Listing:
        raise NotImplementedError

    def __repr__(self) -> str:
        title, header, rows, note = self.listing()
        return f"{title}\n{log.table_text(header, rows)}{fill(note, 100)}".rstrip()
