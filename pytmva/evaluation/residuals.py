"""How a regression's deviations change along some quantity."""

from typing import NamedTuple, Self

import numpy as np

from pytmva._arrays import Array, Float64s
from pytmva.data.subsets import some_weighty_rows
from pytmva.errors import DataError
from pytmva.evaluation.equal_bins import EqualBins
from pytmva.evaluation.regression import Deviations
from pytmva.numerics.statistics import effective_count

_MOST_BINS = 20
_MOST_EVENTS = 100_000


class Residuals(NamedTuple):
    """One entry for each of up to 20 bins of equal weight."""

    label: str
    centres: Float64s
    """The median of the quantity in the bin."""
    bias: Float64s
    bias_errors: Float64s
    rms: Float64s
    """About the bin's own bias."""
    rms_errors: Float64s

    @classmethod
    def of(cls, label: str, column: Array, found: Deviations) -> Self:
        """Use up to 100,000 of the events for which the quantity is finite."""
        rows = some_weighty_rows(np.isfinite(column), found.weights, _MOST_EVENTS)
        x, some = column[rows].astype(np.float64), found[rows]
        if not some.weights.sum(dtype=np.float64) > 0:
            raise DataError(f"No weight is left in the events where {label} is finite.")
        places = EqualBins.of(x, some.shares, _MOST_BINS, effective_count(some.shares)).places(x)
        filled = np.flatnonzero(np.bincount(places, some.shares) > 0)
        parts = ((np.median(x[places == n]), some[places == n]) for n in filled)
        return cls(label, *np.transpose([(at, *part.bias, *part.rms) for at, part in parts]))
