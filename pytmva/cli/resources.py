"""Where a command runs, and how much it prints."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.util import find_spec

import click

from pytmva import log
from pytmva._executors import Executor
from pytmva._threads import set_threads
from pytmva.tmva.config import gConfig


@contextmanager
def running(
    threads: int | None, workers: int | None, scheduler: str | None, quiet: bool
) -> Iterator[Executor]:
    if scheduler and (workers or threads):
        raise click.UsageError("A Dask cluster has its own workers and threads: leave them out.")
    set_threads(threads)
    gConfig().SetSilent(quiet)
    with log.styled(gConfig().style), _executor(workers, scheduler) as executor:
        yield executor


def _executor(workers: int | None, scheduler: str | None) -> AbstractContextManager[Executor]:
    if scheduler:
        if not find_spec("distributed"):
            raise click.ClickException("--scheduler needs Dask: pip install 'pytmva[dask]'")
        from distributed import Client

        return Client(scheduler, set_as_default=False)
    if workers and workers > 1:
        # Not forked, since a progress bar's thread may hold a lock.
        return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _follow_parent)
    return nullcontext()


def _follow_parent() -> None:
    """End at once and in silence on Ctrl-C, and also if the command is killed."""

    def watch(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=watch, args=[multiprocessing.parent_process()], daemon=True).start()
