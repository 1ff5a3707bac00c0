"""What a score means: the probability of signal, and how much of each class lies below it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from pytmva._arrays import Float64s, require
from pytmva._jit import kernel
from pytmva.errors import OptionError
from pytmva.transforms.cumulative import last_at_or_below


class Calibration(msgspec.Struct, frozen=True, eq=False):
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
        if not 0 < signal_fraction < 1:
            raise OptionError(f"A signal fraction lies between 0 and 1, unlike {signal_fraction}.")
        given = np.array(scores, np.float64, order="C")
        densities = self.signal, self.background
        _to_probabilities(self.scores, *densities, float(signal_fraction), given.reshape(-1))
        return given[()]

    def rarity(self, scores: Any) -> Any:
        """Return the share of background with no higher score, which for background is uniform."""
        found = np.interp(scores, self.scores, self.background_below)
        # With one point, numpy gives its value even for NaN.
        return found if len(self.scores) > 1 else np.where(np.isnan(scores), np.nan, found)[()]


@kernel
def _to_probabilities(
    points: Float64s, signal: Float64s, background: Float64s, fraction: float, scores: Float64s
) -> None:
    """Replace each score. Both densities are interpolated as by numpy, but after one search."""
    for i, score in enumerate(scores):
        j = last_at_or_below(points, score)
        s, b = signal[j], background[j]
        if j + 1 < len(points) and score > points[j]:
            run, beyond = points[j + 1] - points[j], score - points[j]
            s += (signal[j + 1] - s) / run * beyond
            b += (background[j + 1] - b) / run * beyond
        if score == score:
            scores[i] = fraction * s / (fraction * s + (1 - fraction) * b)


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
