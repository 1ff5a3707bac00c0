"""Cancelling negative weights against positive ones nearby."""

import numpy as np

from pytmva._arrays import Array, Float32s


def cancel_negative_weights(values: Float32s, classes: Array, weights: Float32s) -> Float32s:
    """Return weights that are not negative, with the same sum in each small cell of a class.

    A cell is halved for as long as both halves keep a positive sum, on the variable where they
    differ most in the sign of their weights. It then shares its sum by the sizes of its weights.
    """
    result = weights.copy()
    cells = [np.flatnonzero((classes == each) & (weights != 0)) for each in np.unique(classes)]
    while cells:
        rows = cells.pop()
        own = weights[rows].astype(np.float64)
        total, size = own.sum(), np.abs(own).sum()
        if total == size:
            continue
        cell, middle = values[rows], len(rows) // 2
        below = cell < np.partition(cell, middle, axis=0)[middle]
        total_below, size_below = own @ below, np.abs(own) @ below
        allowed = (total_below > 1e-9 * size) & (total - total_below > 1e-9 * size)
        if allowed.any():
            difference = np.abs(total_below - size_below * total / size)
            half = below[:, np.argmax(np.where(allowed, difference, -1))]
            cells += [rows[half], rows[~half]]
        else:
            result[rows] = np.abs(own) * total / size
    return result
