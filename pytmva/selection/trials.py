"""What a tuning has tried, and what it found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import msgspec

from pytmva.evaluation.merit import Merit
from pytmva.selection.listing import Listed, Listing

Value = bool | int | float | str
Point = dict[str, Value]
"""Values by the names that users type."""

_TRIALS_LISTED = 10


class Trial(msgspec.Struct, frozen=True):
    options: Point
    """The point of the space. It is empty for the method as it was booked."""
    merit: Merit | None
    """The mean over the folds, or None if it failed."""
    failure: str = ""
    warnings: tuple[str, ...] = ()
    seconds: float = 0.0


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Listed):
    title: str
    judged_on: str
    trials: Sequence[Trial]
    """In the order of the search. One at least has a figure."""
    given: Mapping[str, Any]
    fixed: Mapping[str, Any]

    @property
    def ranked(self) -> list[tuple[int, Trial, Merit]]:
        """Each trial that has a figure, with its number; best first."""
        found = [(number, t, t.merit) for number, t in enumerate(self.trials) if t.merit]
        return sorted(found, key=lambda each: each[2].cost)

    @property
    def best(self) -> Trial:
        return self.ranked[0][1]

    @property
    def options(self) -> dict[str, Any]:
        """The keywords with which `BookMethod` trains what the best trial did."""
        return {**self.fixed, **self.best.options} if self.best.options else dict(self.given)

    def listing(self) -> Listing:
        ranked, names = self.ranked, list(dict.fromkeys(chain(*(t.options for t in self.trials))))
        rows = [
            [
                str(number) if trial.options else "as booked",
                str(merit.estimate),
                *(str(trial.options.get(name, "")) for name in names),
            ]
            for place, (number, trial, merit) in enumerate(ranked)
            if place < _TRIALS_LISTED or not trial.options
        ]
        failed = len(self.trials) - len(ranked)
        note = (
            f"The best of {len(self.trials)} trials{f', of which {failed} failed' * bool(failed)}, "
            f"judged on {self.judged_on}. The first owes some of its figure to luck, so quote that "
            "of the test sample."
        )
        return Listing(f"Tuning of {self.title}", ["Trial", ranked[0][2].name, *names], rows, note)
