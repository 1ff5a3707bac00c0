"""What a run prints: lines, tables and progress bars. Users' text is never read as markup."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, NamedTuple

from pytmva._stopping import stop_if_asked

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table


class Style(NamedTuple):
    silent: bool = False
    colour: bool = True
    progress_bars: bool = True


_style = ContextVar("style", default=Style())  # noqa: B039  (a named tuple is immutable)


def style() -> Style:
    return _style.get()


@contextmanager
def styled(style: Style) -> Iterator[None]:
    token = _style.set(style)
    try:
        yield
    finally:
        _style.reset(token)


def info(text: str) -> None:
    if not _style.get().silent:
        print(_printable(text), flush=True)


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table whose first column is aligned left, and the others right."""
    if not _style.get().silent:
        console = _console()
        console.print(_printable(f"\n{title}"), style="bold", soft_wrap=True)
        console.print(_grid(header, rows))


def table_text(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return the lines that `table` prints below its title, as plain text."""
    with styled(Style(colour=False)), (console := _console()).capture() as captured:
        console.print(_grid(header, rows))
    return captured.get()


def _grid(header: Sequence[str], rows: Iterable[Sequence[str]]) -> "Table":
    from rich import box
    from rich.table import Table

    grid = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for index, name in enumerate(header):
        grid.add_column(_printable(name), justify="right" if index else "left", overflow="fold")
    for row in rows:
        grid.add_row(*map(_printable, row))
    return grid


@contextmanager
def progress(description: str, total: int, shown: bool = True) -> Iterator[Callable[[int], None]]:
    """Show a progress bar if there is a terminal, and yield the function that advances it."""
    style = _style.get()
    wanted = shown and style.progress_bars and not style.silent
    if not wanted or not (console := _console()).is_terminal:
        yield lambda _: stop_if_asked()
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    label = TextColumn("{task.description}", markup=False)
    with Progress(label, BarColumn(), MofNCompleteColumn(), console=console, transient=True) as bar:
        task = bar.add_task(_printable(description), total=total)

        def advance(steps: int) -> None:
            stop_if_asked()
            bar.advance(task, steps)

        yield advance


def _printable(text: str) -> str:
    """A title that the locale cannot spell must not end a training."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return str(text).encode(encoding, "backslashreplace").decode(encoding)


def _console() -> "Console":
    from rich.console import Console

    colours = "auto" if _style.get().colour else None
    console = Console(markup=False, highlight=False, emoji=False, color_system=colours)  # type: ignore[arg-type]
    if not console.is_terminal:
        console.width = 200  # a log file has no edge to wrap at
    return console
