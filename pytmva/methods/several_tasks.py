"""What the methods that fit any task with one engine share."""

from dataclasses import dataclass, replace
from typing import Self, get_args

import numpy as np

from pytmva._arrays import Array
from pytmva.data.sample import Sample, Task, TrainingData
from pytmva.methods.base import MethodOptions
from pytmva.options import option
from pytmva.transforms.requests import AUTOMATIC

ALL_TASKS: tuple[Task, ...] = get_args(Task)


@dataclass(frozen=True, kw_only=True)
class TaskOptions(MethodOptions):
    transformations: str = option(
        "VarTransform",
        "Auto",
        "Transform the variables first, with a chain such as G,D.",
        tmva="None",
    )

    def for_task(self, task: Task) -> Self:
        """Settle what follows from the task."""
        chain = AUTOMATIC.get(self.transformations) if task == "Classification" else None
        return replace(self, transformations=chain or self.transformations)


def ideal_outputs(data: TrainingData, sample: Sample) -> Array:
    """Return a row for each event: whether it is signal, whether of each class, or its targets."""
    if data.task == "Regression":
        return sample.targets
    numbers = np.arange(data.n_outputs) if data.task == "Multiclass" else [data.signal_class]
    return np.equal.outer(sample.classes, numbers)
