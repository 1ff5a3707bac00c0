"""Whether two weighted samples come from one distribution."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pytmva._arrays import Float32s
from pytmva.numerics.roc import CutScan, Passing

_LEVELS = np.linspace(0, 1, 65)[1:-1]
_TRIALS = 4000
_ROUNDING = 1e-9


class Agreement(NamedTuple):
    """A Kolmogorov-Smirnov test, at 63 quantiles of each sample.

    Kolmogorov's own p-value fails for tied values, and for weights that depend on the value. So the
    distance is compared with those of simulated pairs of samples that fluctuate as these do.
    """

    distance: float
    """The largest difference between the shares that pass a cut."""
    p_value: float
    """At least 1/4001."""

    @classmethod
    def of(cls, *samples: tuple[CutScan, Passing]) -> "Agreement":
        """Compare two samples, each of them one class of a scan."""
        one, other = _under_the_same_cuts(samples)
        distance = float(np.abs(one.share - other.share).max())
        if distance < _ROUNDING:
            return cls(0.0, 1.0)
        precisions = [1 / one.squares[-1], 1 / other.squares[-1]]
        pooled = np.average([one.share, other.share], axis=0, weights=precisions)
        steps = np.sqrt(np.diff(one.squares + other.squares, prepend=0)).astype(np.float32)
        larger = int(np.count_nonzero(_simulated(steps, pooled.astype(np.float32)) >= distance))
        return cls(distance, (larger + 1) / (_TRIALS + 1))

    @property
    def p_text(self) -> str:
        return "<0.001" if self.p_value < 0.001 else f"{self.p_value:.3f}"

    @property
    def differs(self) -> bool:
        return self.p_value < 0.01


def _under_the_same_cuts(samples: Sequence[tuple[CutScan, Passing]]) -> Iterator[Passing]:
    quantiles = [
        scan.thresholds[np.maximum.accumulate(passing.share).searchsorted(_LEVELS)]
        for scan, passing in samples
    ]
    cuts = np.unique(np.concatenate([*quantiles, [-np.inf]]))[::-1]
    for scan, passing in samples:
        at = scan.places(cuts)
        yield Passing(passing.share[at], passing.squares[at])


def _simulated(steps: Float32s, shares: Float32s) -> Float32s:
    """Return the distance of each trial. Taken cut by cut, the walks stay in the cache."""
    noise, (walks, distances) = _noise()[: len(steps)], np.zeros((2, _TRIALS), np.float32)
    ends = np.einsum("i,ij", steps, noise)
    for step, draws, share in zip(steps, noise, shares, strict=True):
        walks += step * draws
        np.maximum(distances, abs(walks - share * ends), out=distances)  # each sample sums to 1
    return distances


@functools.cache
def _noise() -> Float32s:
    return np.random.default_rng(0).standard_normal((2 * len(_LEVELS) + 1, _TRIALS), np.float32)
