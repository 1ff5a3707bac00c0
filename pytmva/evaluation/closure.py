"""Closure: whether two weighted sets of events agree along each axis and along random rays."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import hist
import numpy as np
from scipy.special import chdtrc

from pytmva._arrays import Array, Bools, Float64s
from pytmva._threads import parallel_map, serial_blas
from pytmva.evaluation.equal_bins import EqualBins, edges_for, filled

_BINS = 10
_DRAWN_BINS = 30
_DRAWN_RANGE = (0.001, 0.999)
_EVENTS_FOR_BINS = 20_000
_BLOCKS = 500
_TRIALS = 1999


class Comparison(NamedTuple):
    """Events, each with what it adds to the observed and to the expected distribution."""

    values: Float64s
    observed: Float64s
    expected: Float64s
    groups: tuple[Bools, ...]
    """Each group's `shares` were scaled to add up to 1, which takes away some of the noise."""
    shares: Float64s
    variances: Float64s
    """In proportion to what each event should add to the noise. The bins hold equal sums of it."""
    events: float
    """How many unweighted events the rarer side is worth, where both sides matter."""

    @property
    def residuals(self) -> Float64s:
        return self.observed - self.expected


@dataclass(frozen=True)
class Projection:
    label: str
    direction: Float64s = field(repr=False)
    """The histograms are of `events @ direction`."""
    p_value: float
    """Of this projection alone."""
    observed: hist.Hist[Any] = field(repr=False)
    expected: hist.Hist[Any] = field(repr=False)


@dataclass(frozen=True)
class Closure:
    p_value: float
    """That the worst projection is this bad by chance. The least that it can be is 0.0005."""
    worst: Projection
    projections: dict[str, Projection] = field(repr=False)
    """By label: the axes, and then the rays."""


def closure(comparison: Comparison, labels: Sequence[str], rays: int, seed: int) -> Closure:
    """Find each projection's chi-square, and how it is distributed by flipping residuals' signs.

    That keeps the correlations among bins and among projections, and holds for any weights.
    """
    random, values = np.random.default_rng(seed), comparison.values
    directions = dict(zip(labels, np.eye(len(labels)), strict=True))
    if len(labels) > 1:
        widths = values.std(axis=0)
        for number in range(1, rays + 1):  # isotropic in units of each variable's width
            ray = random.normal(size=len(labels))
            directions[f"ray {number}"] = (
                ray / np.linalg.norm(ray) / np.where(widths, widths, np.inf)
            )
    order = random.permutation(len(values))
    blocks, some = order % _BLOCKS, order < _EVENTS_FOR_BINS
    signs = random.choice(np.array([-1, 1], np.float32), (_TRIALS, blocks.max() + 1))

    def project(label: str) -> tuple[Projection, Float64s]:
        x = values @ directions[label]
        binning = EqualBins.of(x[some], comparison.variances[some], _BINS, comparison.events)
        noise = _noise(comparison, binning.places(x), binning.size, blocks)
        errors = np.sqrt(np.square(noise).sum(axis=0)) + 1e-12
        residuals = binning.sums(x, comparison.residuals)
        pulls = np.vstack([residuals / errors, signs @ (noise / errors).astype(np.float32)])
        tails = chdtrc(binning.size, np.square(pulls).sum(axis=1))
        edges = edges_for(np.quantile(x[some], _DRAWN_RANGE), _DRAWN_BINS)
        sides = (filled(edges, label, x, w) for w in (comparison.observed, comparison.expected))
        return Projection(label, directions[label], _rank(tails), *sides), tails

    with serial_blas():
        projections, tails = zip(*parallel_map(project, directions), strict=True)
    worst = projections[np.argmin([trials[0] for trials in tails])]
    return Closure(
        _rank(np.min(tails, axis=0)), worst, dict(zip(directions, projections, strict=True))
    )


def _noise(comparison: Comparison, places: Array, size: int, blocks: Array) -> Float64s:
    """Return the residuals summed by block and bin, less each block's part of the real sums."""
    count, residuals = blocks.max() + 1, comparison.residuals
    sums = np.bincount(blocks * size + places, residuals, count * size).reshape(count, size)
    for members in comparison.groups:
        parts = np.bincount(blocks, comparison.shares * members, count)
        sums = sums - np.outer(parts, np.bincount(places, residuals * members, size))
    return sums.astype(np.float64)


def _rank(tails: Float64s) -> float:
    """Return the share of the trials that are as bad as the first, which is the real one."""
    return float(np.mean(tails <= tails[0]))
