"""What the size of the sample suggests, for options that are not given."""

import math
from typing import NamedTuple

RATE = 0.01
"""Adam's, at the peak of one cycle."""
REFIT_BELOW = 100_000

_SEARCH_BELOW = 200_000
_LEAST_STEPS = 6000


class Restraint(NamedTuple):
    weight_decay: float
    dropout: float


OWN_LAYERS = Restraint(0.01, 0)
"""For layers that the user chose, which are mostly small enough to need little restraint."""


def hidden_layers(events: int) -> tuple[int, ...]:
    return (64, 64) if events < 50_000 else (128, 64) if events < 400_000 else (256, 64)


def batch_size(events: int) -> int:
    return 128 if events < 100_000 else 256 if events < 400_000 else 512


def epochs(events: int) -> int:
    steps = max(1, events // batch_size(events))
    return min(max(math.ceil(_LEAST_STEPS / steps), 15), 1000)


def hold_out(events: int) -> float:
    return min(0.2, max(20_000 / events, 0.02))


def restraints(events: int) -> list[Restraint]:
    """Return what is worth trying, the safest first. In a small sample the best varies widely."""
    if events >= _SEARCH_BELOW:
        return [Restraint(0.03, 0)]
    return [Restraint(0.05, 0.2), Restraint(0.05, 0), Restraint(0.3, 0)]
