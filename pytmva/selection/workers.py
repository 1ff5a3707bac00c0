"""Training on workers, which are sent the events only once and never send them back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TypeVar

import msgspec

from pytmva._executors import Executor, Outcome, _distribute, _prepared, run_each
from pytmva.methods.base import Booking, Fit
from pytmva.model import Model
from pytmva.predictors.calibration import settled
from pytmva.training import Trainer

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")

Round = Callable[[Sequence[T], Callable[[int, Outcome[R]], None]], object]
"""It takes items, and the function that is told each one's index and outcome."""

Detached = tuple[Model, Fit, float]
"""A `Trained` without its events."""


def train_detached(trainer: Trainer, booking: Booking) -> Detached:
    trained = trainer.train(booking.kind, booking.title, booking.options)
    calibration = settled(trained.model.calibration)  # now, so that its warnings travel too
    model = msgspec.structs.replace(trained.model, calibration=calibration)
    return model, trained.fit, trained.seconds


@contextmanager
def rounds(
    function: Callable[[S, T], R], shared: S, executor: Executor, most: int
) -> Iterator[Round[T, R]]:
    """As `run_each`, for items that depend on the earlier ones. A round has `most` at most."""
    if executor is None:
        yield lambda items, done: run_each(function, shared, items, None, done)
        return
    work = partial(function, shared)
    with _prepared(executor, work, most) as pool:

        def run(items: Sequence[T], done: Callable[[int, Outcome[R]], None]) -> None:
            nonlocal pool
            _distribute(pool, work, list(items), done)
            pool = replace(pool, delivered=True)  # a worker that still lacks it will say so

        yield run
