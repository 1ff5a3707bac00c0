"""A chain of fitted steps, and the kernels that apply and undo it.

A tree's cut is sensitive to the last bit, so the arithmetic follows TMVA's in type and in order.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from pytmva._arrays import Array, Float32s, Float64s, Integers, require
from pytmva._jit import inner, kernel
from pytmva._threads import parallel_map, slices
from pytmva.transforms.cumulative import (
    grid_table,
    invert_grid,
    invert_staircase,
    read_grid,
    read_staircase,
    staircase_table,
)
from pytmva.transforms.mixing import capped, mix, mix_table, unmix
from pytmva.transforms.steps import AnyStep, Flatten, Mix, Normalize

_NORMALIZE, _DIVIDE, _MIX, _GRID, _STAIRCASE = range(5)
_MAX_GRIDS = 5000  # each takes 80 kB, however short its text in a file
_VALUES_PER_TASK = 2**16


class PackedChain(NamedTuple):
    operations: Integers
    """Rows of kind, column, whether the result is Gaussian, and start and stop in `tables`."""
    tables: Float64s


class Chain(msgspec.Struct, frozen=True, eq=False, dict=True):
    """Steps that are applied in order. With none, it changes nothing."""

    n_inputs: int
    steps: tuple[AnyStep, ...] = ()

    def __post_init__(self) -> None:
        if not all(0 <= column < self.n_inputs for step in self.steps for column in step.columns):
            raise ValueError(f"a transformation takes a variable outside the {self.n_inputs} known")
        flattening = (step for step in self.steps if isinstance(step, Flatten))
        if sum(d.interpolated for step in flattening for d in step.distributions) > _MAX_GRIDS:
            raise ValueError(f"the transformations interpolate over {_MAX_GRIDS} distributions")

    @cached_property
    def packed(self) -> PackedChain:
        rows, tables, start = [], [np.empty(0)], 0
        for step in self.steps:
            for kind, column, gaussian, table in _operations(step):
                rows.append((kind, column, gaussian, start, start + len(table)))
                tables.append(table)
                start += len(table)
        return PackedChain(np.array(rows, np.int64).reshape(-1, 5), np.concatenate(tables))

    def apply(self, values: Array) -> Float32s:
        """Return a transformed copy of `values` (events, inputs)."""
        result = np.array(values, np.float32, order="C")
        require("values", result, np.float32, None, self.n_inputs)
        packed, size = self.packed, max(1, _VALUES_PER_TASK // self.n_inputs)

        def transform(rows: slice) -> None:
            _transform(packed, result[rows].reshape(-1), self.n_inputs)

        if len(result) <= size:
            transform(slice(None))
        else:
            parallel_map(transform, slices(len(result), size))
        return result


def _operations(step: AnyStep) -> Iterator[tuple[int, int, bool, Float64s]]:
    """Yield kind, column, whether Gaussian, and table. A mix gives its width as the column."""
    if isinstance(step, Normalize) and not step.shifts:
        for column, size in zip(step.columns, np.abs([step.low, step.high]).max(0), strict=True):
            yield _DIVIDE, column, False, np.array([size], np.float64)
    elif isinstance(step, Normalize):
        with np.errstate(all="ignore"):  # TMVA stores an empty range for a constant variable
            scales = np.float32(1) / (step.high - step.low)
        for column, low, scale in zip(step.columns, step.low, scales, strict=True):
            yield _NORMALIZE, column, False, np.array([low, scale], np.float64)
    elif isinstance(step, Mix):
        yield _MIX, len(step.columns), False, mix_table(step)
    else:
        for column, distribution in zip(step.columns, step.distributions, strict=True):
            if distribution.interpolated:
                yield _GRID, column, step.gaussian, grid_table(distribution)
            else:
                table = staircase_table(distribution, step.gaussian)
                yield _STAIRCASE, column, step.gaussian, table


@inner
def transform_event(chain: PackedChain, x: Float32s) -> None:
    """Transform one event in place. NaN stays NaN."""
    _transform(chain, x, len(x))


@inner
def restore_event(chain: PackedChain, out: Float64s) -> None:
    """Undo the chain in place, on the regression outputs of one event."""
    for i in range(len(chain.operations) - 1, -1, -1):
        kind, column, gaussian, start, stop = _operation(chain, i)
        table = chain.tables[start:stop]
        if kind == _MIX:
            unmix(table, column, out)
            continue
        y = np.float32(out[column])
        if kind == _NORMALIZE:
            out[column] = np.float32(table[0]) + (y + np.float32(1)) / np.float32(2 * table[1])
        elif kind == _DIVIDE:
            out[column] = y * np.float32(table[0])
        elif math.isnan(y):
            continue
        elif kind == _GRID:
            out[column] = invert_grid(table, np.float64(y), gaussian)
        else:
            out[column] = invert_staircase(table, np.float64(y), gaussian)


@kernel
def _transform(chain: PackedChain, values: Float32s, n_inputs: int) -> None:
    """Transform events that lie end to end. Each operation takes all in turn, to stay in cache."""
    for i in range(len(chain.operations)):
        kind, column, gaussian, start, stop = _operation(chain, i)
        table = chain.tables[start:stop]
        if kind == _MIX:
            mix(table, column, values, n_inputs)
            continue
        xs = values[column::n_inputs]
        if kind == _NORMALIZE:
            low, scale = np.float32(table[0]), np.float32(table[1])
            for j, x in enumerate(xs):
                xs[j] = capped((x - low) * scale * np.float32(2) - np.float32(1), x)
        elif kind == _DIVIDE:
            for j, x in enumerate(xs):
                xs[j] = capped(x / np.float32(table[0]), x)
        elif kind == _GRID:
            for j, x in enumerate(xs):
                xs[j] = x if math.isnan(x) else read_grid(table, np.float64(x), gaussian)
        else:
            read_staircase(table, xs)


@inner
def _operation(chain: PackedChain, index: int) -> tuple[int, int, bool, int, int]:
    row = chain.operations[index]
    return row[0], row[1], row[2] != 0, row[3], row[4]
