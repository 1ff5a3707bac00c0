"""What a score means: the probability of signal, and how much of each class lies below it."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from pytmva._arrays import Float64s, Integers, require
from pytmva._jit import kernel
from pytmva.errors import OptionError
from pytmva.transforms.cumulative import last_at_or_below

_CELLS = 4096
_LARGEST = np.finfo(float).max


class Calibration(msgspec.Struct, frozen=True, eq=False, dict=True):
    """Values at some scores, joined by straight lines, and level beyond the ends.

    A fitted probability never falls as the score rises. One from TMVA's densities can.
    """

    scores: Float64s
    signal: Float64s
    """The density, times any factor that it shares with that of the background."""
    background: Float64s
    signal_below: Float64s
    background_below: Float64s
    events: float | None = None
    """How many unweighted events, half of them signal, it is worth; if that is known."""

    def __post_init__(self) -> None:
        require("scores", self.scores, np.float64, None)
        if not (len(self.scores) and np.isfinite(self.scores).all()):
            raise ValueError("a calibration has no scores, or one that is not finite")
        if (self.scores[1:] <= self.scores[:-1]).any():
            raise ValueError("the scores of a calibration are out of order")
        if self.events is not None and not self.events > 0:
            raise ValueError("a calibration is worth no events")
        for name in "signal", "background", "signal_below", "background_below":
            shares = getattr(self, name)
            require(name, shares, np.float64, len(self.scores))
            if not ((shares >= 0) & (shares <= 1)).all():
                raise ValueError(f"'{name}' of a calibration is not from 0 to 1")
        if not (self.signal + self.background).all():
            raise ValueError("a calibration has neither class at some score")

    def __repr__(self) -> str:
        return f"<Calibration of scores from {self.scores[0]:.4g} to {self.scores[-1]:.4g}>"

    def probability(self, scores: ArrayLike, signal_fraction: float = 0.5) -> Any:
        """Return the chance of being signal, in a sample with this share of it."""
        given = np.asarray(scores, np.float64, order="C")
        return self._chances(given.reshape(-1), signal_fraction, 1).reshape(given.shape)[()]

    def both_chances(self, scores: Float64s, signal_fraction: float) -> Float64s:
        """Return a column for the background and one for the signal."""
        return self._chances(scores, signal_fraction, 2)

    def rarity(self, scores: Any) -> Any:
        """Return the share of background with no higher score, which for background is uniform."""
        found = np.interp(scores, self.scores, self.background_below)
        # With one point, numpy gives its value even for NaN.
        return found if len(self.scores) > 1 else np.where(np.isnan(scores), np.nan, found)[()]

    def _chances(self, scores: Float64s, signal_fraction: float, columns: int) -> Float64s:
        if not 0 < signal_fraction < 1:
            raise OptionError(f"A signal fraction lies between 0 and 1, unlike {signal_fraction}.")
        chances = np.empty((len(scores), columns))
        _look_up(*self._tables, float(signal_fraction), scores, chances)
        return chances

    @cached_property
    def _tables(self) -> tuple[Float64s, Float64s, Integers]:
        """The scores and infinity; the densities and their slopes; the score before each cell."""
        points, lines = self.scores, np.zeros((len(self.scores), 4))
        lines[:, 0], lines[:, 1] = self.signal, self.background
        with np.errstate(all="ignore"):
            slopes = (lines[1:, :2] - lines[:-1, :2]) / (points[1:] - points[:-1])[:, None]
            cells = np.fmax((points - points[0]) * (_CELLS / (points[-1] - points[0])), 0)
        lines[:-1, 2:] = np.minimum(np.maximum(slopes, -_LARGEST), _LARGEST)
        counts = np.bincount(np.fmin(cells[1:], _CELLS).astype(int) + 1, minlength=_CELLS + 2)
        return np.concatenate([points, [np.inf]]), lines, counts.cumsum().astype(np.uint32)


@kernel
def _look_up(
    points: Float64s,
    lines: Float64s,
    below: Integers,
    fraction: float,
    scores: Float64s,
    out: Float64s,
) -> None:
    """An even grid of cells spares most scores a search."""
    low, high, one = points[0], points[-2], np.uint64(1)
    scale, signal_column = _CELLS / (high - low), np.uint64(out.shape[1] - 1)
    for i in range(len(scores)):
        score = min(max(scores[i], low), high)
        place = (score - low) * scale
        cell = np.uint32(min(place, _CELLS) if place > 0 else 0)
        j, last = np.uint64(below[cell]), np.uint64(below[cell + one])
        if last > j + one:
            j += np.uint64(last_at_or_below(points[j : last + one], score))
        j += np.uint64(points[j + one] <= score)
        beyond = score - points[j]
        signal = fraction * (lines[j, 0] + lines[j, 2] * beyond)
        chance = signal / (signal + (1 - fraction) * (lines[j, 1] + lines[j, 3] * beyond))
        chance = chance if scores[i] == scores[i] else np.nan
        out[i, 0] = 1 - chance
        out[i, signal_column] = chance


class Pending:
    """A calibration that is worked out on first use, since that can take another training."""

    def __init__(self, make: Callable[[], Calibration | None]) -> None:
        self._make = make

    def result(self) -> Calibration | None:
        result = self._make()
        self._make = lambda: result  # which also lets go of the training events
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of a model, such as one sent to a worker, holds the result and not the events."""
        return settled, (self.result(),)


def settled(calibration: Calibration | Pending | None) -> Calibration | None:
    return calibration.result() if isinstance(calibration, Pending) else calibration


if TYPE_CHECKING:
    AnyCalibration: TypeAlias = Calibration | Pending
else:  # msgspec reads this to decode a file, which never holds a pending one
    AnyCalibration = Calibration
