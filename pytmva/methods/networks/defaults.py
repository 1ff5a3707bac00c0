"""What the size of the sample suggests, for options that are not given."""

import math
from typing import NamedTuple

from pytmva.data.sample import Task, TrainingData

_REFIT_BELOW, _OWN_SCHEDULE_REFIT_BELOW = 100_000, 10_000
_SMALL, _MEDIUM, _LARGE = 2000, 50_000, 400_000
_LEAST_STEPS = 6000


class Restraint(NamedTuple):
    weight_decay: float
    dropout: float
    epochs: int | None = None
    """Fewer than usual."""


OWN_LAYERS = Restraint(0.01, 0)
"""For layers that the user chose, which are mostly small enough to need little restraint."""

FEW_EVENTS = [Restraint(0.5, 0.5), Restraint(2, 0.5, 30)]
"""For ReLU nodes that train to the last epoch, where the sample `is_small`. The second suits a
simple truth among idle variables."""


def is_small(events: int, task: Task) -> bool:
    """A network then grows overconfident, which raises its loss, long before it separates best."""
    return task == "Classification" and events < _SMALL


def hidden_layers(events: int) -> tuple[int, ...]:
    return (128 if events < _LARGE else 256), 32


def rate(events: int) -> float:
    """Return Adam's, at the peak of its cycle."""
    return 0.01 if events < _LARGE else 0.005


def batch_size(events: int) -> int:
    return 128 if events < _MEDIUM else 256 if events < _LARGE else 512


def epochs(events: int, task: Task) -> int:
    if is_small(events, task):  # it would only learn them by heart
        return 100
    steps = max(1, events // batch_size(events))
    return min(max(math.ceil(_LEAST_STEPS / steps), 20 if events < _LARGE else 10), 1000)


def hold_out(events: int) -> float:
    return min(0.2, max(20_000 / events, 0.02))


def refit(data: TrainingData, own_schedule: bool, steady: bool = False) -> bool:
    """Tell whether the held-out events are worth a second training.

    Unless a schedule is `steady`, its best epoch is a lucky one, which would not come again.
    """
    if own_schedule and data.task == "Classification":
        return steady and len(data.training) < _OWN_SCHEDULE_REFIT_BELOW
    return len(data.training) < _REFIT_BELOW


def bfgs_restarts(data: TrainingData) -> int:
    """On a precise target, a run can rest on a plateau for long enough to be stopped there."""
    return 2 if data.task == "Regression" and len(data.training) < _MEDIUM else 0


def restraints(events: int, task: Task) -> list[Restraint]:
    """Return what is worth trying, the safest first. In a small sample the best varies widely."""
    if task == "Regression":  # a precise target bears hardly any
        if events >= _MEDIUM:
            return [Restraint(0.002, 0), *[Restraint(0.05, 0)] * (events < _LARGE)]
        return [Restraint(0.05, 0), Restraint(0.002, 0), Restraint(0.3, 0), Restraint(0.05, 0.2)]
    if events >= _LARGE:
        return [Restraint(round(30 / math.sqrt(events), 3), 0)]
    if events >= _MEDIUM:
        return [Restraint(0.1, 0), Restraint(0.02, 0)]
    return [Restraint(0.05, 0.2), Restraint(0.05, 0), Restraint(0.3, 0)]
