"""Trees whose nodes may also cut on the Fisher discriminant of their own events."""

import numpy as np

from pytmva._arrays import Array, Bools, Float32s, Float64s, Integers
from pytmva._jit import compiled_for, kernel
from pytmva.methods.trees import growing
from pytmva.methods.trees.grower import Grower, Shape
from pytmva.methods.trees.histograms import DENSE_BINS
from pytmva.methods.trees.searching import search
from pytmva.methods.trees.separation import NEWTON, Criterion
from pytmva.methods.trees.workspace import Workspace
from pytmva.numerics.binning import Binned, column_edges
from pytmva.numerics.statistics import class_moments, solve
from pytmva.numerics.team import alone


class FisherGrower(Grower):
    """Adds one variable, and fills it anew with the discriminant before each node is split."""

    def __init__(
        self,
        binned: Binned,
        usable: Bools,
        shape: Shape,
        values: Float32s,
        is_signal: Bools,
        least_correlation: float,
        exclusive: bool,
    ) -> None:
        self._values, self._is_signal = values, is_signal
        self._least_correlation, self._exclusive = least_correlation, exclusive
        spare_edges = max(DENSE_BINS - binned.edges.shape[1], 0)
        extended = Binned(
            binned.by_row[:0],
            np.pad(binned.by_column, [(0, 1), (0, 0)]),
            np.pad(binned.edges, [(0, 1), (0, spare_edges)], constant_values=np.inf),
            np.append(binned.n_bins, DENSE_BINS),
        )
        super().__init__(extended, usable, shape, alone())
        self._split = compiled_for(_split, self.work, self.criterion(NEWTON, 1.0), 0, 0, 0)

    def grow(self, seed: int, criterion: Criterion) -> tuple[Array, Float64s | None]:
        work, width = self.work, self._values.shape[1]
        criterion = _plant(work, seed, criterion)
        place, n_nodes, planes = 0, 1, list[Float64s]()
        while place >= 0:
            node = work.nodes[work.waiting[place]]
            work.order[:] = np.arange(width + 1)
            tried = work.order[: _candidates(work, seed, criterion, place, width)].copy()
            if not len(tried):
                place -= 1
                continue
            start, stop = work.spans[place, 0, :2]
            plane = self._project(work.rows[start:stop], tried)
            if plane is not None:
                alone_too = plane[tried] == 0 if self._exclusive else slice(None)
                tried = np.append(tried[alone_too], width)
            work.order[: len(tried)] = tried
            place, n_nodes = self._split(work, criterion, place, n_nodes, len(tried))
            if plane is not None and node["variable"] == width:
                node["variable"] = width + len(planes)
                planes.append(plane)
        return work.nodes[:n_nodes].copy(), np.reshape(planes, (-1, width + 1))

    def _project(self, rows: Integers, tried: Integers) -> Float64s | None:
        """Bin the rows by their discriminant, and return its plane; None if there is none."""
        values, is_signal = self._values[rows][:, tried], self._is_signal[rows]
        weights = np.abs(self.pairs[2 * rows], dtype=np.float64)  # what boosting still has to mend
        if not (weights[is_signal].any() and weights[~is_signal].any()):
            return None
        signal, background = class_moments(values, is_signal, weights)
        chosen = np.flatnonzero(
            self._correlated(signal.covariance) | self._correlated(background.covariance)
        )
        if not len(chosen):
            return None
        within = (signal.covariance + background.covariance)[np.ix_(chosen, chosen)]
        midpoint = (signal.mean + background.mean)[chosen] / 2
        axis = solve(within, midpoint, (signal.mean - background.mean)[chosen])
        projected = ((values[:, chosen] - midpoint) @ axis).astype(np.float32)
        edges = column_edges(np.sort(projected), DENSE_BINS - 1)
        self.work.binned.edges[-1, : len(edges)] = edges
        self.work.binned.by_column[-1, rows] = edges.searchsorted(projected, "right")
        plane = np.zeros(self._values.shape[1] + 1)
        plane[tried[chosen]], plane[-1] = axis, -midpoint @ axis
        return plane

    def _correlated(self, covariance: Float64s) -> Bools:
        widths = np.sqrt(covariance.diagonal())
        strong = np.abs(covariance) > self._least_correlation * np.outer(widths, widths)
        np.fill_diagonal(strong, False)
        return strong.any(axis=1)


# The steps of `growing.grow`, for a team of one and no dense histograms.


@kernel
def _plant(work: Workspace, seed: int, criterion: Criterion) -> Criterion:
    growing.draw(0, work, seed, criterion.bits)
    return growing.plant(work, criterion)


@kernel
def _candidates(work: Workspace, seed: int, criterion: Criterion, place: int, size: int) -> int:
    """Return 0 for a node that may not be split."""
    index = work.waiting[place]
    if not growing.may_split(work.nodes[index], work.limits, criterion):
        return 0
    return growing.choose_candidates(work.order, work.limits, seed, index, size)


@kernel
def _split(
    work: Workspace, criterion: Criterion, place: int, n_nodes: int, candidates: int
) -> tuple[int, int]:
    """Split the node on top of the stack if that gains anything. Return the new top and size."""
    node = work.nodes[work.waiting[place]]
    search(0, work, criterion, place, candidates)
    n_nodes, goes_on = growing.fork(work, criterion, place, n_nodes)
    if not goes_on:
        return place - 1, n_nodes
    growing.partition(0, work, node, place)
    return place + 1, n_nodes
