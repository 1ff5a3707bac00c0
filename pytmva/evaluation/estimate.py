"""A figure with its statistical uncertainty."""

import math
from typing import NamedTuple, Self

import numpy as np

from pytmva._arrays import Array, Float64s


class Estimate(NamedTuple):
    value: float
    error: float
    """One standard deviation."""

    @classmethod
    def of_mean(cls, values: Array, shares: Float64s) -> Self:
        """Return the mean of independent events, whose weights `shares` add up to 1."""
        mean = float(np.sum(shares * values))
        return cls(mean, math.sqrt(np.square(shares * (values - mean)).sum()))

    @property
    def digits(self) -> str:
        """The format that shows the digits that the error leaves meaningful, if it has a size."""
        if not 0 < self.error < math.inf:
            return ""
        finest = max(self.error, 1e-5 * abs(self.value))
        return f",.{max(0, 1 - math.floor(math.log10(finest)))}f"

    def __format__(self, spec: str) -> str:
        spec = spec or self.digits
        return f"{self.value:{spec or '.4g'}} ± {self.error:{spec.lstrip('+') or '.2g'}}"

    def __str__(self) -> str:
        return format(self)
