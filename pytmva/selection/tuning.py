"""The search for a method's best options. It is given no test events."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from pytmva import log
from pytmva._executors import Executor, Outcome, Round, rounds
from pytmva.data.sample import TrainingData
from pytmva.errors import OptionError, PytmvaError, warn
from pytmva.evaluation.given import whole_number
from pytmva.evaluation.merit import Merit
from pytmva.methods.base import Booking
from pytmva.selection.figures import HEADLINE, Figure
from pytmva.selection.folds import MAX_FOLDS
from pytmva.selection.judging import Judge
from pytmva.selection.proposing import key_of, proposals
from pytmva.selection.spaces import Space
from pytmva.selection.trial_file import TrialFile, digest_of
from pytmva.selection.trials import Point, Trial, Tuning

_MAX_TRIALS = 100_000

_Measured = Outcome[tuple[Merit, float]]


@dataclass(frozen=True, kw_only=True)
class Search:
    trials: int = 30
    folds: int | None = None
    figure: str = HEADLINE
    seed: int = 1
    at_once: int = 4
    """The trials of one round, which can run side by side."""

    def __post_init__(self) -> None:
        whole_number(self.trials, "trials", 1, _MAX_TRIALS)
        whole_number(self.at_once, "at_once", 1, _MAX_TRIALS)
        whole_number(self.seed, "seed", 0, 2**32 - 1)
        if self.folds is not None:
            whole_number(self.folds, "folds", 2, MAX_FOLDS)


def search_space(
    data: TrainingData,
    booking: Booking,
    space: Space,
    search: Search,
    file: Path | None = None,
    executor: Executor = None,
) -> Tuning:
    if data.task not in booking.method.tasks:
        raise OptionError(f"{booking.kind} does not do {data.task}.")
    judge = Judge.of(data, search.folds, search.seed, Figure.named(search.figure, data.task))
    store = TrialFile(file, _subject(booking, space, judge)) if file else None
    done = {key_of(trial.options): trial for trial in store.read()} if store else {}
    if done:
        log.info(f"Resuming from the {len(done)} trials in {file}")
    if store:
        store.write(done.values())  # so that a path that cannot be written shows at once

    first: list[Point] = [{}] if space.holds_booking else []
    wanted, order = search.trials - len(first), list[str]()
    width = judge.parts * (len(space.points(wanted) or ()) or search.at_once)
    with (
        closing(judge),
        rounds(Judge.measure, judge, executor, width) as run,
        log.progress(f"Tuning {booking.title}", search.trials) as advance,
    ):

        def keep(trial: Trial) -> None:
            done[key_of(trial.options)] = trial
            advance(1)
            if store:
                store.write(done.values())

        for points in chain([first], proposals(space, done, wanted, search.at_once, search.seed)):
            order += map(key_of, points)
            new = [point for point in points if key_of(point) not in done]
            advance(len(points) - len(new))
            _try(new, booking, space, judge.parts, run, keep)

    trials = [done[key] for key in dict.fromkeys([*order, *done])]
    tuning = Tuning(booking.title, str(judge), trials, space.given, space.fixed)
    _report_trouble(tuning)
    return tuning


def _subject(booking: Booking, space: Space, judge: Judge) -> dict[str, str]:
    data = judge.data
    return {
        "the method": f"{booking.kind} for {data.task} of {data.class_names}",
        "the fixed options": repr(booking.options.effective()),
        "the space": repr(sorted(space.ranges.items())),
        "the figure": repr(judge.figure),
        "the events": f"{digest_of(data.training)} {digest_of(data.validation)}",
        "the folds": judge.division(),
    }


def _try(
    points: Sequence[Point],
    booking: Booking,
    space: Space,
    parts: int,
    run: Round[tuple[Booking, int], tuple[Merit, float]],
    keep: Callable[[Trial], None],
) -> None:
    """Measure each point on every part, and keep its trial as soon as the last is in."""
    booked = []
    for point in points:
        try:
            options = space.options(point) if point else booking.options
            booked.append((point, booking._replace(options=options)))
        except OptionError as error:
            keep(Trial(point, None, str(error)))
    outcomes: list[dict[int, _Measured]] = [{} for _ in booked]

    def finish(index: int, outcome: _Measured) -> None:
        if isinstance(outcome.error, BrokenExecutor):  # which is no verdict on the options
            raise PytmvaError(f"The executor has broken down: {outcome.error}") from outcome.error
        place, part = divmod(index, parts)
        outcomes[place][part] = outcome
        if len(outcomes[place]) == parts:
            keep(_trial(booked[place][0], [outcomes[place][each] for each in range(parts)]))

    if booked:
        run([(each, part) for _, each in booked for part in range(parts)], finish)


def _trial(point: Point, outcomes: Sequence[_Measured]) -> Trial:
    warnings = tuple(dict.fromkeys(chain(*(each.warnings for each in outcomes))))
    for error in filter(None, (each.error for each in outcomes)):
        failure = str(error) if isinstance(error, PytmvaError) else repr(error)
        return Trial(point, None, failure, warnings)
    merits, seconds = zip(*(each.value for each in outcomes if each.value), strict=True)
    value = math.fsum(merit.value for merit in merits) / len(merits)
    spread = math.hypot(*(merit.error for merit in merits)) / len(merits)
    return Trial(point, merits[0]._replace(value=value, error=spread), "", warnings, sum(seconds))


def _report_trouble(tuning: Tuning) -> None:
    failed = [trial for trial in tuning.trials if not trial.merit]
    if failed:
        text = (
            f"{len(failed)} of the {len(tuning.trials)} trials of {tuning.title} failed. The "
            f"first, with the options {failed[0].options}: {failed[0].failure}"
        )
        if len(failed) == len(tuning.trials):
            raise PytmvaError(text)
        warn(text)
    for message in tuning.best.warnings:
        warn(f"In the best trial of {tuning.title}: {message}")
