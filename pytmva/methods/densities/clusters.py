"""Rough clusters of standardised events, from which the fit of a mixture starts."""

import numpy as np

from pytmva._arrays import Float32s, Float64s, Integers, aligned_zeros
from pytmva._jit import kernel
from pytmva.numerics.leaves import LEAF, plain_distances

_STEPS = 10
_LEAST_SIZE = 1e-6  # of a cluster, below which its sums may be mere rounding


class Clustering:
    def __init__(self, points: Float32s, sizes: Float64s) -> None:
        self._points, self._sizes = points, sizes
        whole, rest = divmod(len(points), LEAF)
        self._blocks = aligned_zeros((whole + 1, points.shape[1], LEAF), np.float32)
        rows = self._blocks.swapaxes(1, 2)
        rows[:whole] = points[: whole * LEAF].reshape(rows[:whole].shape)
        rows[whole, :rest] = points[whole * LEAF :]

    def seeds(self, count: int, random: np.random.Generator) -> Float32s:
        """Draw distinct events, each likelier the further it lies from those drawn before."""
        points, chosen = self._points, list[int]()
        nearest = np.full(len(points), 4.0 * points.shape[1])  # the cap is for outliers
        while len(chosen) < count and (chances := self._sizes * nearest).any():
            chosen.append(random.choice(len(points), p=chances / chances.sum()))
            nearest = np.minimum(nearest, self._distances(points[chosen[-1:]])[0])
        return points[chosen]

    def k_means(self, count: int, random: np.random.Generator) -> Float32s:
        """Take some steps, and return the events' squared distances, with a row for each centre."""
        distances = self._distances(centres := self.seeds(count, random))
        sums = np.zeros((len(centres) + 1, centres.shape[1]))  # the last is for unassigned events
        clusters = np.full(len(self._points), len(centres))
        for _ in range(_STEPS):
            earlier, clusters = clusters, distances.argmin(axis=0)
            if np.array_equal(clusters, earlier):
                break
            _move(self._points, self._sizes, earlier, clusters, sums)
            totals = np.bincount(clusters, self._sizes, len(centres))[:, None]
            np.divide(sums[:-1], totals, out=centres, where=totals > _LEAST_SIZE)
            distances = self._distances(centres)
        return distances

    def _distances(self, centres: Float32s) -> Float32s:
        distances = np.empty((len(centres), len(self._blocks) * LEAF), np.float32)
        _fill_distances(self._blocks, centres, distances)
        return distances[:, : len(self._points)]


@kernel
def _fill_distances(blocks: Float32s, centres: Float32s, out: Float32s) -> None:
    for number, block in enumerate(blocks):
        for k, centre in enumerate(centres):
            plain_distances(block, len(centre), centre, out[k, number * LEAF :])


@kernel
def _move(points: Float32s, sizes: Float64s, old: Integers, new: Integers, sums: Float64s) -> None:
    for i, point in enumerate(points):
        source, target, size = sums[old[i]], sums[new[i]], sizes[i]
        for j in range(len(point) if old[i] != new[i] else 0):
            source[j] -= size * point[j]
            target[j] += size * point[j]
