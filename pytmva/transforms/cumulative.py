"""Reading a cumulative distribution forwards and backwards, to the last bit as TMVA does."""

import math
from collections.abc import Callable

import numpy as np

from pytmva._arrays import Float32s, Float64s
from pytmva._jit import inlined, inner, kernel
from pytmva.numerics.intrinsics import either, stack_space
from pytmva.transforms.steps import Cumulative

Curve = Callable[[Float64s, Float64s, Float64s], Float64s]
"""Takes the centres and heights of bins, and the places at which to interpolate them."""

GRID_BINS = 10_000
_LEAST_HEIGHT = 1e-12
_SEEKERS = 8
LEAST_SHARE = 1e-9
ROOT_2 = 1.414213562  # to the digits that TMVA has


def grid_table(distribution: Cumulative) -> Float64s:
    """Return the lowest and highest edge, then the heights on an even grid between them."""
    edges, heights = distribution.edges, distribution.heights.astype(np.float64)
    return np.concatenate([edges[[0, -1]], on_grid(edges, heights, straight_lines)])


def on_grid(edges: Float64s, heights: Float64s, curve: Curve) -> Float32s:
    """Draw a curve through a histogram's bins. Where it is not positive, take the bin itself."""
    with np.errstate(all="ignore"):  # edges can repeat
        width = (edges[-1] - edges[0]) / GRID_BINS
        x = edges[0] + np.arange(GRID_BINS) * width + 0.5 * width
        y = curve(edges[:-1] + 0.5 * np.diff(edges), heights, x)
        own_bin = (np.searchsorted(edges, x, "right") - 1).clip(0, len(heights) - 1)
        y = np.fmax(np.where(y <= _LEAST_HEIGHT, heights[own_bin], y), _LEAST_HEIGHT)
        return y.astype(np.float32)


def straight_lines(centres: Float64s, heights: Float64s, x: Float64s) -> Float64s:
    near = np.searchsorted(centres, x)
    near -= centres[np.minimum(near, len(centres) - 1)] != x
    near = near.clip(0, len(centres) - 1)
    forwards = (x > centres[near]) & (near < len(centres) - 1) | (near == 0)
    far = np.where(forwards, near + 1, near - 1)
    rise, run = heights[near] - heights[far], centres[near] - centres[far]
    return heights[near] + (x - centres[near]) * rise / run


def staircase_table(distribution: Cumulative, gaussian: bool) -> Float64s:
    """Return the edges, then each bin's height, then each bin's finished result."""
    results = distribution.heights.astype(np.float64)
    _finish_all(results, gaussian)
    return np.concatenate([distribution.edges, distribution.heights, results])


@inner
def read_grid(table: Float64s, x: float, gaussian: bool) -> float:
    return _finish(grid_height(table, x), gaussian)


@inlined
def grid_height(table: Float64s, x: float) -> float:
    low, high, heights = table[0], table[1], table[2:]
    place = len(heights) * (x - low) / (high - low)
    near = int(min(place, len(heights) - 1)) if place > 0 else 0
    centre = _grid_centre(table, near)
    far = near - 1 + 2 * (((x > centre) & (near < len(heights) - 1)) | (near == 0))
    rise, run = heights[near] - heights[far], centre - _grid_centre(table, far)
    return heights[near] + (x - centre) * rise / run


@inner
def read_staircase(table: Float64s, xs: Float32s) -> None:
    """Replace values by their results. Several are sought in step, so that their waits overlap."""
    bins, together = len(table) // 3, len(xs) - len(xs) % _SEEKERS
    results = table[2 * bins + 1 :]
    places, values = stack_space(_SEEKERS, np.int64), stack_space(_SEEKERS, np.float64)
    for first in range(0, together, _SEEKERS):
        for k in range(_SEEKERS):
            places[k], values[k] = 0, xs[np.uint64(first + k)]
        count = bins
        while count > 1:
            half = count >> 1
            for k in range(_SEEKERS):
                middle = places[k] + half
                places[k] = either(table[np.uint64(middle)] <= values[k], middle, places[k])
            count -= half
        for k in range(_SEEKERS):
            if not math.isnan(values[k]):
                xs[np.uint64(first + k)] = results[np.uint64(places[k])]
    for j in range(together, len(xs)):
        if not math.isnan(xs[j]):
            xs[j] = results[last_at_or_below(table[:bins], np.float64(xs[j]))]


@inner
def invert_grid(table: Float64s, y: float, gaussian: bool) -> float:
    below, above, fraction = _bracket(table[2:], y, gaussian)
    start = _grid_centre(table, below)
    return start + (_grid_centre(table, above) - start) * fraction


@inner
def invert_staircase(table: Float64s, y: float, gaussian: bool) -> float:
    bins = len(table) // 3
    below, above, fraction = _bracket(table[bins + 1 : 2 * bins + 1], y, gaussian)
    if below < 0:  # ROOT gives the underflow bin the mean width
        start = table[0] - 0.5 * (table[bins] - table[0]) / bins
    else:
        start = 0.5 * (table[below] + table[below + 1])
    return start + (0.5 * (table[above] + table[above + 1]) - start) * fraction


@inner
def _grid_centre(table: Float64s, index: int) -> float:
    width = (table[1] - table[0]) / (len(table) - 2)
    return table[0] + index * width + 0.5 * width


@inner
def last_at_or_below(ascending: Float64s, x: float) -> int:
    """Search by quarters: LLVM would turn the choice between halves into a mispredicted branch."""
    first, count = 0, len(ascending)
    while count >= 4:
        quarter, passed = count >> 2, 0
        for k in range(1, 4):
            passed += ascending[np.uint64(first + k * quarter)] <= x
        first += passed * quarter
        count -= 3 * quarter
    passed = 0
    for k in range(1, count):
        passed += ascending[np.uint64(first + k)] <= x
    return first + passed


@inner
def _bracket(heights: Float64s, y: float, gaussian: bool) -> tuple[int, int, float]:
    """Return the bins on either side of a result (-1 is underflow), and its place between them."""
    share = (math.erf(y / ROOT_2) + 1) / 2 if gaussian else y
    below, above = -1, len(heights) - 1
    low = high = 0.0  # TMVA never looks at the two outermost heights
    while above - below > 1:
        middle = (below + above) // 2
        if share < heights[middle]:
            above, high = middle, heights[middle]
        else:
            below, low = middle, heights[middle]
    return below, above, (share - low) / (high - low) if high - low > 1e-10 else low


@kernel
def _finish_all(shares: Float64s, gaussian: bool) -> None:
    for i in range(len(shares)):
        shares[i] = _finish(shares[i], gaussian)


@inner
def _finish(share: float, gaussian: bool) -> float:
    """Turn a share of the distribution into the result. A share of NaN counts as the least."""
    share = min(share, 1 - LEAST_SHARE) if share > LEAST_SHARE else LEAST_SHARE
    if not gaussian:
        return share
    return ROOT_2 * _inverse_erf(min(max(2 * share - 1, -0.99999999), 0.99999999))


@inner
def _inverse_erf(y: float) -> float:
    """Take Winitzki's approximation, good to 0.2%, and refine it by Halley's method."""
    logarithm = math.log1p(-y * y) / 0.147
    middle = 2 / (math.pi * 0.147) + 0.147 / 2 * logarithm
    x = math.copysign(math.sqrt(-logarithm / (math.sqrt(middle**2 - logarithm) + middle)), y)
    for _ in range(2):
        step = (math.erf(x) - y) * math.exp(x * x) * (math.sqrt(math.pi) / 2)
        x -= step / (1 + x * step)
    return x
