"""Run one function on many items: here, on a `concurrent.futures.Executor`, or on Dask."""

import traceback
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent import futures
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, Protocol, TypeVar, cast

from pytmva import _threads, log
from pytmva._stopping import stopping_helpers
from pytmva.errors import OptionError, PytmvaError, holding_warnings, warn

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")

_kept: dict[str, Callable[[Any], Any]] = {}  # on a worker: the function, bound to what is shared


class DaskClient(Protocol):
    def get_executor(self, **options: Any) -> futures.Executor: ...


Executor = futures.Executor | DaskClient | None


@dataclass(frozen=True)
class Outcome(Generic[R]):
    """What became of one item."""

    value: R | None = None
    error: BaseException | None = None
    warnings: tuple[str, ...] = ()

    def result(self) -> R:
        """Issue the item's warnings here, then return its value or raise its exception."""
        for message in self.warnings:
            warn(message)
        if self.error is not None:
            raise self.error
        return cast(R, self.value)


def run_each(
    function: Callable[[S, T], R],
    shared: S,
    items: Iterable[T],
    executor: Executor = None,
    done: Callable[[int, Outcome[R]], object] = lambda index, outcome: None,
) -> list[Outcome[R]]:
    """Return the outcome of `function(shared, item)` for each item, in order.

    Without an executor, items run in turn and each may use all our threads. With one, they print
    nothing and divide the cores, and a worker keeps `shared` from item to item.
    `done(index, outcome)` is called in this thread as each item ends. If it raises, or on Ctrl-C,
    the items that have not started are cancelled, and those on threads stop.
    """
    todo = list(items)
    outcomes: dict[int, Outcome[R]] = {}

    def finish(index: int, outcome: Outcome[R]) -> None:
        outcomes[index] = outcome
        done(index, outcome)

    if todo:
        with rounds(function, shared, executor, len(todo)) as run:
            run(todo, finish)
    return [outcomes[index] for index in range(len(todo))]


Round = Callable[[Sequence[T], Callable[[int, Outcome[R]], None]], None]
"""It takes items, and the function that is told each one's index and outcome."""


@contextmanager
def rounds(
    function: Callable[[S, T], R], shared: S, executor: Executor, most: int
) -> Iterator[Round[T, R]]:
    """As `run_each`, for items that depend on the earlier ones. A round has `most` at most."""
    work = partial(function, shared)
    if executor is None:
        yield partial(_in_turn, work)
        return
    with _prepared(executor, work, most) as pool, stopping_helpers():

        def run(items: Sequence[T], done: Callable[[int, Outcome[R]], None]) -> None:
            nonlocal pool
            _distribute(pool, work, items, done)
            pool = replace(pool, delivered=True)  # a worker that still lacks it will say so

        yield run


def _in_turn(
    work: Callable[[T], R], items: Sequence[T], done: Callable[[int, Outcome[R]], None]
) -> None:
    for index, item in enumerate(items):
        done(index, _attempt(work, item))


@dataclass(frozen=True)
class _Pool:
    executor: futures.Executor
    key: str  # of the work in `_kept`
    width: int  # items in flight
    threads: int  # for each item
    delivered: bool  # whether the workers have the work already


@contextmanager
def _prepared(executor: Any, work: Callable[[T], R], count: int) -> Iterator[_Pool]:
    key = f"pytmva-{uuid.uuid4().hex}"
    client = getattr(executor, "_client", executor)  # `Client.get_executor()` wraps one
    with ExitStack() as stack:
        # Workers may be threads of this very process.
        stack.callback(_threads.set_threads, _threads._chosen)
        stack.callback(_kept.pop, key, None)
        stack.enter_context(_threads.serial_blas())
        if hasattr(client, "register_plugin"):
            client.register_plugin(_dask_plugin(key, work), name=key)
            stack.callback(client.unregister_worker_plugin, key)
            pool = _DaskExecutor(client, getattr(executor, "_kwargs", {}))
            yield _Pool(pool, key, count, threads=1, delivered=True)
        elif hasattr(executor, "submit"):
            workers = getattr(executor, "_max_workers", None)  # there is no public way to ask
            width = min(count, workers or count)
            threads = max(1, _threads.thread_count() // width) if workers else 1
            yield _Pool(executor, key, width, threads, delivered=False)
        else:
            raise OptionError(
                f"The executor must be a concurrent.futures.Executor or a Dask client, "
                f"not {executor!r}."
            )


class _DaskExecutor(futures.Executor):
    """Dask's own executor fails a finished task whose worker dies while its result is fetched."""

    def __init__(self, client: Any, options: dict[str, Any]) -> None:
        self._submit = partial(client.submit, **options | {"pure": False})

    def submit(self, function: Any, /, *arguments: Any, **keywords: Any) -> futures.Future[Any]:
        theirs, ours = self._submit(function, *arguments), futures.Future[Any]()

        def pass_on(done: Any) -> None:
            if ours.set_running_or_notify_cancel():
                try:
                    ours.set_result(done.result())  # which waits if it has to be run again
                except BaseException as error:
                    ours.set_exception(error)

        ours.add_done_callback(lambda _: theirs.cancel() if ours.cancelled() else None)
        theirs.add_done_callback(pass_on)
        return ours


def _dask_plugin(key: str, work: Callable[[T], R]) -> Any:
    """The scheduler gives a plugin to each worker that joins; scattered data dies with its own."""
    from distributed import WorkerPlugin

    class Delivery(WorkerPlugin):  # type: ignore[misc]
        def setup(self, worker: Any) -> None:
            _keep(key, work)

        def teardown(self, worker: Any) -> None:
            _forget(key)

    return Delivery()


# The plugin's class travels by value, with copies of the globals that it names: hence functions.
def _keep(key: str, work: Callable[[T], R]) -> None:
    _kept[key] = work


def _forget(key: str) -> None:
    _kept.pop(key, None)


def _distribute(
    pool: _Pool,
    work: Callable[[T], R],
    items: Sequence[T],
    finish: Callable[[int, Outcome[R]], None],
) -> None:
    """Keep each worker busy with one item.

    The first items take the work along. A worker that lacks it later says so, and as it is then
    the idle one, it gets the item again, with the work.
    """
    waiting = deque((i, i < pool.width and not pool.delivered) for i in range(len(items)))
    running: dict[futures.Future[Outcome[R] | None], int] = {}
    try:
        while waiting or running:
            while waiting and len(running) < pool.width:
                index, with_work = waiting.popleft()
                task = _Task(pool.key, pool.threads, work if with_work else None, items[index])
                try:
                    running[_submit(pool.executor, task)] = index
                except futures.BrokenExecutor as error:
                    finish(index, Outcome(error=error))
            for future in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
                index = running.pop(future)
                if (failure := future.exception()) is not None:
                    finish(index, Outcome(error=failure))
                elif (outcome := future.result()) is None:
                    waiting.appendleft((index, True))
                else:
                    finish(index, outcome)
    finally:
        for future in running:
            future.cancel()


class _Task(Generic[T, R]):
    """A plain class, since Dask looks into tuples and dataclasses for its own keys."""

    def __init__(self, key: str, threads: int, work: Callable[[T], R] | None, item: T) -> None:
        self.key, self.threads, self.work, self.item = key, threads, work, item


def _submit(executor: futures.Executor, task: _Task[T, R]) -> futures.Future[Outcome[R] | None]:
    if isinstance(executor, futures.ThreadPoolExecutor):  # Ctrl-C reaches it through the context
        return executor.submit(copy_context().run, partial(_run, task))
    return executor.submit(_run, task)


def _run(task: _Task[T, R]) -> Outcome[R] | None:
    """On a worker: return the item's outcome, or None if the work has not been here."""
    work = task.work or _kept.get(task.key)
    if work is None:
        return None
    if task.key not in _kept:
        _kept.clear()  # nobody can tell a pool's workers that an earlier job has ended
        _keep(task.key, work)
    if _threads.thread_count() != task.threads:
        _threads.set_threads(task.threads)
    with log.styled(log.Style(silent=True)):
        outcome = _attempt(work, task.item)
    if outcome.error is not None and not isinstance(outcome.error, PytmvaError):
        lines = traceback.format_tb(outcome.error.__traceback__)  # it would be lost on the way
        outcome.error.add_note("On the worker:\n" + "".join(lines))
    return outcome


def _attempt(work: Callable[[T], R], item: T) -> Outcome[R]:
    with holding_warnings() as messages:
        try:
            return Outcome(work(item), warnings=tuple(messages))
        except Exception as error:
            return Outcome(error=error, warnings=tuple(messages))
