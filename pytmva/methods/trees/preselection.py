"""Cuts that are applied before any tree: the ends of a variable's range that hold one class."""

import numpy as np

from pytmva._arrays import Bools, Float32s
from pytmva.predictors.forest import Preselection

_LEAST_SHARE = 0.05  # of the class's weight
_MARGIN = 0.01  # of the variable's range, since a larger sample would reach further


def find_preselections(
    values: Float32s, is_signal: Bools, weights: Float32s
) -> tuple[Preselection, ...]:
    found = []
    used = weights != 0
    for j, column in enumerate(values.T):
        # Quantiles rather than extremes, so that one outlier does not widen the margin.
        margin = _MARGIN * float(np.ptp(np.quantile(column[used], [0.001, 0.999])))
        for side in (-1, 1):
            for response, members in (-1.0, used & ~is_signal), (1.0, used & is_signal):
                outward = side * column.astype(np.float64)
                limit = float(outward[used & ~members].max()) + margin
                if (
                    weights[members & (outward > limit)].sum()
                    > _LEAST_SHARE * weights[members].sum()
                ):
                    low, high = (None, limit) if side > 0 else (-limit, None)
                    found.append(Preselection(j, low, high, response))
    return tuple(found)


def preselected(preselections: tuple[Preselection, ...], values: Float32s) -> Bools:
    decided = np.zeros(len(values), bool)
    for cut in preselections:
        column = values[:, cut.variable].astype(np.float64)
        if cut.low is not None:
            decided |= column < cut.low
        if cut.high is not None:
            decided |= column > cut.high
    return decided
