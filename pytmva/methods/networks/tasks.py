"""What a network is fitted to, and how it ends, in each task."""

from typing import get_args

import numpy as np

from pytmva._arrays import Array
from pytmva.data.sample import Sample, Task, TrainingData
from pytmva.methods.networks.architecture import Loss
from pytmva.predictors.network import Output

ALL_TASKS: tuple[Task, ...] = get_args(Task)


def ideal_outputs(data: TrainingData, sample: Sample) -> Array:
    """Return a row for each event: whether it is signal, whether of each class, or its targets."""
    if data.task == "Regression":
        return sample.targets
    numbers = np.arange(data.n_outputs) if data.task == "Multiclass" else [data.signal_class]
    return np.equal.outer(sample.classes, numbers)


def ending(task: Task, entropy: bool, two_class_output: Output) -> tuple[Loss, Output]:
    """Return the loss, which is the cross-entropy or the squared error, and the output function."""
    if task == "Regression":
        return "squared error", "identity"
    if task == "Multiclass":
        return "softmax cross-entropy" if entropy else "softmax squared error", "softmax"
    return "cross-entropy" if entropy else "squared error", two_class_output
