"""Which points of a space to try next. Optuna decides, unless there is time for all of them."""

from collections.abc import Iterator, Mapping

import optuna
from optuna.distributions import FloatDistribution
from optuna.trial import TrialState

from pytmva.selection.spaces import Space
from pytmva.selection.trials import Point, Trial

_RANDOM_TRIALS = 8  # before the results begin to guide the search
_ASKS_PER_TRIAL = 5  # after which a search that keeps repeating itself ends


def key_of(point: Point) -> str:
    return repr(sorted(point.items()))


def proposals(
    space: Space, done: Mapping[str, Trial], wanted: int, at_once: int, seed: int
) -> Iterator[list[Point]]:
    """Yield rounds of new points, `wanted` in all. Each must be in `done` before the next round.

    They depend on nothing but the seed and the earlier figures, so a resumed search retraces its
    steps, and the number of workers changes nothing.
    """
    if (every := space.points(wanted)) is not None:
        yield every
        return
    study, seen = _study(seed), set[str]()
    while len(seen) < wanted and len(study.get_trials(False)) < _ASKS_PER_TRIAL * wanted:
        asked = [study.ask(space.ranges) for _ in range(at_once)]
        points = [_tidied(each.params, space) for each in asked]
        new = {key: point for point in points if (key := key_of(point)) not in seen}
        yield list(new.values())[: wanted - len(seen)]
        seen |= new.keys()
        for each, point in zip(asked, points, strict=True):
            if (trial := done.get(key_of(point))) and trial.merit:
                study.tell(each, trial.merit.cost)
            else:  # unlike a failed trial, a pruned one teaches the sampler to keep away
                study.tell(each, state=TrialState.PRUNED)


def _study(seed: int) -> optuna.Study:
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS)
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)  # or it announces the study
    try:
        return optuna.create_study(sampler=sampler)
    finally:
        optuna.logging.set_verbosity(level)


def _tidied(point: Point, space: Space) -> Point:
    """Round real numbers to a thousandth of their range or so, since they will be typed back."""
    tidied = dict(point)
    for name, values in space.ranges.items():
        if isinstance(values, FloatDistribution) and values.step is None:
            exact, width = float(point[name]), values.high - values.low
            rounded = (float(f"{exact:.{digits}g}") for digits in range(3, 18))
            tidied[name] = next(
                each
                for each in rounded
                if values.low <= each <= values.high and abs(each - exact) <= 0.005 * width
            )
    return tidied
