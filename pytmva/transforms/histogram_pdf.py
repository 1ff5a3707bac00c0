"""TMVA's ways from a histogram to a density: smoothing, splines and kernel estimates."""

import math
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pytmva._arrays import Array, Float32s, Float64s
from pytmva._jit import kernel
from pytmva.transforms.cumulative import GRID_BINS, Curve, on_grid, straight_lines

Interpolation = Literal["Spline0", "Spline1", "Spline2", "Spline3", "Spline5", "KDE"]
Border = Literal["None", "Renorm", "Mirror"]

MAX_SMOOTHING = 1000


class Recipe(NamedTuple):
    interpolation: Interpolation
    least_smoothing: int
    most_smoothing: int
    adaptive: bool
    border: Border
    width_factor: float


def density(edges: Float64s, counts: Array, recipe: Recipe, as_tmva: bool) -> Float32s:
    """Return heights, not normalised: on an even grid, or for Spline0 in the histogram's bins.

    `as_tmva` keeps the faults that a weight file's scores depend on: parabolas are expanded in
    float32, and a kernel estimate depends on units and leaves out the last bin.
    """
    heights = counts.astype(np.float64)
    if recipe.interpolation == "KDE":
        return _kernel_estimate(edges, heights, recipe, as_tmva).astype(np.float32)
    passes = _passes(heights, recipe.least_smoothing, recipe.most_smoothing)
    for repeats in passes if len(heights) >= 3 else ():
        heights = _smoothed(heights, repeats).astype(np.float32).astype(np.float64)
    if recipe.interpolation == "Spline0":
        return heights.astype(np.float32)
    if len(heights) < 3:
        return on_grid(edges, heights, lambda centres, y, x: np.interp(x, centres, y))
    curves: dict[str, Curve] = {
        "Spline1": straight_lines,
        "Spline2": partial(_parabolas, precision=np.float32 if as_tmva else np.float64),
        "Spline3": partial(_spline, degree=3),
        "Spline5": partial(_spline, degree=5),
    }
    return on_grid(edges, heights, curves[recipe.interpolation])


def effort(bins: int, recipe: Recipe) -> int:
    """Return about how many evaluations of a kernel a density takes as long as."""
    if recipe.interpolation == "KDE":
        return bins * (GRID_BINS + bins)
    varying = recipe.most_smoothing > recipe.least_smoothing
    passes = MAX_SMOOTHING if varying else max(recipe.least_smoothing, 0)
    return 20 * (GRID_BINS + passes * (bins + 1000))


def _passes(heights: Float64s, least: int, most: int) -> list[int]:
    """Return how often to smooth, in groups after each of which the bins are rounded to float32.

    Between `least` and `most`, TMVA gives each bin a level by its relative error. It then smooths
    the whole histogram once for each level and each run of bins that reach it, but the last.
    """
    if most <= least:
        return [least]
    filled = heights > 1
    levels = np.full(len(heights), most)
    errors = heights[filled] ** -0.5
    if len(errors) and errors.std() > 0:
        shares = (errors - errors.mean()) / (2 * errors.std()) + 0.5
        levels[filled] = least + np.trunc(shares * (most - least))
    reached = levels >= np.arange(least + 1, most + 1)[:, None]
    runs = np.count_nonzero(reached[:, :-2] & reached[:, 1:-1] & ~reached[:, 2:])
    return [1] * min(int(runs) + least + 1, MAX_SMOOTHING)


def _smoothed(heights: Float64s, repeats: int) -> Float64s:
    """Apply the smoother '353QH twice' (Friedman, 1974), as ROOT's TH1::Smooth does."""
    for _ in range(repeats):
        trend = _smooth_353qh(heights)
        result = trend + _smooth_353qh(heights - trend)
        heights = result if heights.min() < 0 else result.clip(min=0)
    return heights


def _smooth_353qh(y: Float64s) -> Float64s:
    y = _running_median(y, 3)
    for end, inward in (0, 1), (-1, -1):
        y[end] = sorted([y[end], y[end + inward], 3 * y[end + inward] - 2 * y[end + 2 * inward]])[1]
    y = _running_median(_running_median(y, 5), 3)

    # Medians flatten a peak into three equal bins, which a parabola rounds off again.
    curved = y.copy()
    for i in np.flatnonzero((y[1:-3] == y[2:-2]) & (y[2:-2] == y[3:-1])) + 2:
        if (y[i - 2] - y[i]) * (y[i + 2] - y[i]) > 0:
            side = -1 if abs(y[i + 2] - y[i]) > abs(y[i - 2] - y[i]) else 1
            curved[i] = -0.5 * y[i - 2 * side] + y[i] / 0.75 + y[i + 2 * side] / 6
            curved[i + side] = 0.5 * (y[i + 2 * side] - y[i - 2 * side]) + y[i]
    curved[1:-1] = 0.25 * curved[:-2] + 0.5 * curved[1:-1] + 0.25 * curved[2:]
    return curved


def _running_median(y: Float64s, width: int) -> Float64s:
    """The window narrows towards the ends."""
    result = y.copy()
    for half in range(1, min(width // 2, (len(y) - 1) // 2) + 1):
        result[half:-half] = np.sort(sliding_window_view(y, 2 * half + 1))[:, half]
    return result


def _parabolas(
    centres: Float64s, heights: Float64s, x: Float64s, precision: type[np.floating[Any]]
) -> Float64s:
    """Average the parabolas through the three bins on the left and on the right."""
    below = np.searchsorted(centres, x, "right") - 1
    at, places, sizes = (array.astype(precision) for array in (x, centres, heights))
    (p, q, r), (u, v, w) = ((array[:-2], array[1:-1], array[2:]) for array in (places, sizes))
    squares = u * (q - r) + v * (r - p) + w * (p - q)
    linears = u * (q * q - r * r) + v * (r * r - p * p) + w * (p * p - q * q)
    constants = u * (q - r) * q * r + v * (r - p) * r * p + w * (p - q) * p * q
    terms = np.array([squares, linears, constants, (q - r) * (r - p) * (p - q)])
    total = np.zeros_like(x)
    for first in below - 1, below:
        square, linear, constant, volume = terms.take(first, axis=1, mode="clip")
        total += np.where(volume != 0, (-square * at * at + linear * at - constant) / volume, 0)
    return total / 2


def _spline(centres: Float64s, heights: Float64s, x: Float64s, degree: int) -> Float64s:
    """ROOT's cubic spline is not-a-knot, and its quintic one is natural."""
    from scipy.interpolate import CubicSpline, make_interp_spline  # slow to import, seldom needed

    if degree == 3:
        return CubicSpline(centres, heights)(x)
    natural = [(3, 0.0), (4, 0.0)]
    return make_interp_spline(centres, heights, 5, bc_type=(natural, natural))(x)


def _kernel_estimate(edges: Float64s, counts: Float64s, recipe: Recipe, as_tmva: bool) -> Float64s:
    centres, total = (edges[:-1] + edges[1:]) / 2, counts.sum()
    if not total > 0:
        raise ValueError("the histogram of a kernel estimate is empty")
    spread = math.sqrt(abs(counts @ np.square(centres - counts @ centres / total) / total))
    spread = spread or edges[1] - edges[0]
    widths = np.full(len(counts), math.sqrt(2) * (4 / 3) ** 0.2 * spread * total**-0.2)
    if as_tmva:
        counts = np.append(counts[:-1], 0)

    def spread_over(bins: Float64s) -> Float64s:
        heights = _spread(bins, centres, counts, widths, recipe.border)
        return np.append(heights[:-1], 0) if as_tmva else heights

    if recipe.adaptive:
        pilot = spread_over(edges)
        pilot *= (1 if as_tmva else spread) / (pilot @ np.diff(edges))
        widths *= recipe.width_factor / np.sqrt(np.where(pilot > 0, pilot, 1))
    return spread_over(np.linspace(edges[0], edges[-1], GRID_BINS + 1))


def _spread(
    bins: Float64s, centres: Float64s, counts: Float64s, widths: Float64s, border: Border
) -> Float64s:
    """Return what falls into each bin of kernels that are shaped like exp(-(x / width)²)."""
    sources = np.column_stack([centres, counts, widths])
    if border == "Mirror":  # only the outer fifths are near enough to matter
        numbers = np.arange(1, len(counts) + 1)
        left, right = sources[numbers < len(counts) // 5], sources[numbers > 4 * len(counts) // 5]
        left[:, 0], right[:, 0] = 2 * bins[0] - left[:, 0], 2 * bins[-1] - right[:, 0]
        sources = np.concatenate([sources, left, right])
    heights = np.zeros(len(bins) - 1)
    _add_kernels(bins, sources[sources[:, 1] != 0], border == "Renorm", heights)
    return heights


@kernel
def _add_kernels(bins: Float64s, sources: Float64s, renormalise: bool, out: Float64s) -> None:
    for i in range(len(sources)):
        centre, count, width = sources[i, 0], sources[i, 1], sources[i, 2]
        below = math.erf((bins[0] - centre) / width)
        count /= math.erf((bins[-1] - centre) / width) - below if renormalise else 2
        for j in range(len(out)):
            above = math.erf((bins[j + 1] - centre) / width)
            out[j] += count * (above - below)
            below = above
