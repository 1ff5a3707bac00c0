"""The one figure by which methods are ordered, cross-validated and tuned."""

from typing import NamedTuple

from pytmva.evaluation.estimate import Estimate


class Merit(NamedTuple):
    name: str
    value: float
    error: float
    """The standard error that the size of the sample causes."""
    higher_is_better: bool

    @property
    def cost(self) -> float:
        """The value, with the sign that makes less better."""
        return -self.value if self.higher_is_better else self.value

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.value, self.error)

    def __str__(self) -> str:
        return f"{self.name} {self.estimate}"
