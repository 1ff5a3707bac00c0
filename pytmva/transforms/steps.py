"""The fitted steps that a chain is made of. Each is one that TMVA's XML can hold."""

import msgspec
import numpy as np

from pytmva._arrays import Float32s, Float64s, require_finite

MAX_STEPS = 100
MAX_MIXED = 1000
"""The most variables in one `Mix`, whose kernel keeps its sums on the stack."""


class Step(msgspec.Struct, frozen=True, eq=False, tag_field="kind"):
    """Replaces the values in `columns`. Its fields may come from a damaged file."""

    columns: tuple[int, ...]

    def __post_init__(self) -> None:
        if not self.columns or len(set(self.columns)) < len(self.columns):
            raise ValueError("a transformation takes no variable, or the same one twice")


class Normalize(Step, frozen=True, tag="normalize"):
    """Maps `low` to -1 and `high` to 1, linearly and in float32."""

    low: Float32s
    high: Float32s
    shifts: bool = True
    """If not, it only divides by the larger of the two in size, which keeps the sign."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_finite("low", self.low, np.float32, len(self.columns))
        require_finite("high", self.high, np.float32, len(self.columns))


class Mix(Step, frozen=True, tag="mix"):
    """`(x - centre) @ matrix` in float64: a decorrelation, or principal components."""

    centre: Float64s
    matrix: Float64s

    def __post_init__(self) -> None:
        super().__post_init__()
        count = len(self.columns)
        if count > MAX_MIXED:
            raise ValueError(f"a transformation mixes {count} variables; the limit is {MAX_MIXED}")
        require_finite("centre", self.centre, np.float64, count)
        require_finite("matrix", self.matrix, np.float64, count, count)


class Cumulative(msgspec.Struct, frozen=True, eq=False):
    """A cumulative distribution, as a histogram."""

    edges: Float64s
    heights: Float32s
    interpolated: bool
    """TMVA interpolates on an even grid, which one outlier can leave with no resolution. The
    distributions that we fit have fine bins instead, and are read as a staircase."""

    def __post_init__(self) -> None:
        require_finite("heights", self.heights, np.float32, None)
        require_finite("edges", self.edges, np.float64, len(self.heights) + 1)
        if len(self.heights) < 1 + self.interpolated:
            raise ValueError("a cumulative distribution has too few bins")
        if (self.edges[1:] < self.edges[:-1]).any():
            raise ValueError("the bin edges of a cumulative distribution are out of order")


class Flatten(Step, frozen=True, tag="flatten"):
    """Makes each column uniform between 0 and 1, or else a standard Gaussian."""

    distributions: tuple[Cumulative, ...]
    gaussian: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.distributions) != len(self.columns):
            raise ValueError("a transformation lacks one distribution for each variable")


AnyStep = Normalize | Mix | Flatten
