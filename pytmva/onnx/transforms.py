"""Transformations as ONNX nodes.

A tree's cut is sensitive to the last bit, so the arithmetic follows that of the kernels in
`pytmva.transforms`, in type and in order. Each node takes all columns of a step at once.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from pytmva._arrays import LARGEST, Float64s
from pytmva.onnx.functions import bisect, erf, inverse_erf
from pytmva.onnx.graph import Tensor
from pytmva.transforms.chain import Chain
from pytmva.transforms.cumulative import (
    GRID_BINS,
    LEAST_SHARE,
    ROOT_2,
    grid_table,
    staircase_table,
)
from pytmva.transforms.mixing import mix_inverse
from pytmva.transforms.steps import AnyStep, Cumulative, Flatten, Mix, Normalize


def transformed(chain: Chain, x: Tensor) -> Tensor:
    """Apply a chain to float32 variables."""
    for step in _uniform_steps(chain):
        x = _replaced(x, chain.n_inputs, step.columns, _forwards(step, x.columns(step.columns)))
    return x


def restored(chain: Chain, y: Tensor) -> Tensor:
    """Undo a chain on float64 outputs."""
    for step in reversed(list(_uniform_steps(chain))):
        part = _backwards(step, y.columns(step.columns)).astype(np.float64)
        y = _replaced(y, chain.n_inputs, step.columns, part)
    return y


def _uniform_steps(chain: Chain) -> Iterator[AnyStep]:
    """Yield the steps, split so that none has both staircases and interpolated distributions."""
    for step in chain.steps:
        if not isinstance(step, Flatten):
            yield step
            continue
        pairs = list(zip(step.columns, step.distributions, strict=True))
        for interpolated in False, True:
            if alike := {column: d for column, d in pairs if d.interpolated == interpolated}:
                yield Flatten(tuple(alike), tuple(alike.values()), step.gaussian)


def _replaced(x: Tensor, width: int, columns: tuple[int, ...], part: Tensor) -> Tensor:
    if columns == tuple(range(width)):
        return part
    sources = np.arange(width)
    sources[list(columns)] = width + np.arange(len(columns))
    return x.beside(part).columns(sources)


def _forwards(step: AnyStep, x: Tensor) -> Tensor:
    if isinstance(step, Normalize):
        y = (x - step.low) * _scales(step) * 2 - 1 if step.shifts else x / _sizes(step)
        return _capped(y, ~x.apply("IsInf"))
    if isinstance(step, Mix):
        y = (x.astype(np.float64) - step.centre) @ step.matrix
        return _capped(y, abs(y) < np.inf).astype(np.float32)
    read = _read_grids if step.distributions[0].interpolated else _read_staircases
    return read(step, x.astype(np.float64)).astype(np.float32).unless(x.apply("IsNaN"), x)


def _backwards(step: AnyStep, outputs: Tensor) -> Tensor:
    if isinstance(step, Mix):
        return outputs @ mix_inverse(step.matrix) + step.centre
    y = outputs.astype(np.float32)
    if isinstance(step, Normalize):
        return (y + 1) / (2 * _scales(step)) + step.low if step.shifts else y * _sizes(step)
    share = y.astype(np.float64)
    if step.gaussian:
        share = (erf(share / ROOT_2) + 1) / 2
    return _quantiles(step.distributions, share).unless(y.apply("IsNaN"), np.nan)


def _scales(step: Normalize) -> Float64s:
    with np.errstate(all="ignore"):  # TMVA stores an empty range for a constant variable
        return (np.float32(1) / (step.high - step.low)).astype(np.float64)


def _sizes(step: Normalize) -> Float64s:
    return np.abs([step.low, step.high]).max(axis=0)


def _capped(y: Tensor, was_finite: Tensor) -> Tensor:
    return y.unless((abs(y) > LARGEST) & was_finite, y.apply("Sign") * LARGEST)


def _read_staircases(step: Flatten, x: Tensor) -> Tensor:
    results = [staircase_table(d, step.gaussian)[-len(d.heights) :] for d in step.distributions]
    found = bisect([d.edges[:-1] for d in step.distributions], x)
    return found.look_up(np.concatenate(results), np.float32)


def _read_grids(step: Flatten, x: Tensor) -> Tensor:
    tables = np.array([grid_table(distribution) for distribution in step.distributions])
    low, high, last = tables[:, 0], tables[:, 1], GRID_BINS - 1
    width = (high - low) / GRID_BINS
    heights = x.graph.constant(tables[:, 2:].ravel(), np.float32)

    def point(index: Tensor) -> tuple[Tensor, Tensor]:
        height = heights.apply("Gather", index + GRID_BINS * np.arange(len(tables)))
        return index.astype(np.float64) * width + low + 0.5 * width, height.astype(np.float64)

    near = ((x - low) * GRID_BINS / (high - low)).clip(0, last).astype(np.int64)
    centre, height = point(near)
    forwards = (x > centre) & (near < last) | (near < 1)
    far_centre, far_height = point((near - 1).unless(forwards, near + 1))
    share = height + (x - centre) * (height - far_height) / (centre - far_centre)
    share = share.clip(LEAST_SHARE, 1 - LEAST_SHARE)
    if not step.gaussian:
        return share
    return inverse_erf((share * 2 - 1).clip(-0.99999999, 0.99999999)) * ROOT_2


def _quantiles(distributions: Sequence[Cumulative], share: Tensor) -> Tensor:
    tables = [_segments(distribution) for distribution in distributions]
    segment = bisect([table[0] for table in tables], share)
    low, high, start, stop = map(segment.look_up, np.concatenate(tables, axis=1))
    fraction = low.unless(high - low > 1e-10, (share - low) / (high - low))
    return start + (stop - start) * fraction


def _segments(distribution: Cumulative) -> Float64s:
    """Return the heights and then the places at both ends of each line between bin centres.

    The first starts in the underflow bin. TMVA takes the two outermost heights for 0.
    """
    edges, heights = distribution.edges, distribution.heights.astype(np.float64)
    if distribution.interpolated:
        edges = np.linspace(edges[0], edges[-1], GRID_BINS + 1)
        heights = grid_table(distribution)[2:]
    underflow = edges[0] - 0.5 * (edges[-1] - edges[0]) / len(heights)
    centres = np.append(underflow, (edges[:-1] + edges[1:]) / 2)
    heights = np.pad(heights[:-1], 1)
    return np.array([heights[:-1], heights[1:], centres[:-1], centres[1:]])
