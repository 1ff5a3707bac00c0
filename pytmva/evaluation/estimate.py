"""A figure with its statistical uncertainty."""

import math
from typing import NamedTuple


class Estimate(NamedTuple):
    value: float
    error: float
    """One standard deviation."""

    def __format__(self, spec: str) -> str:
        """With no format given, show the digits that the error leaves meaningful."""
        if not spec and 0 < self.error < math.inf:
            finest = max(self.error, 1e-5 * abs(self.value))
            spec = f",.{max(0, 1 - math.floor(math.log10(finest)))}f"
        return f"{self.value:{spec or '.4g'}} ± {self.error:{spec.lstrip('+') or '.2g'}}"

    def __str__(self) -> str:
        return format(self)
