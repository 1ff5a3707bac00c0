"""What a model's outputs should ideally be."""

import numpy as np

from pytmva._arrays import Array
from pytmva.data.sample import Sample, TrainingData


def ideal_outputs(data: TrainingData, sample: Sample) -> Array:
    """Return a row for each event: whether it is signal, whether of each class, or its targets."""
    if data.task == "Regression":
        return sample.targets
    numbers = np.arange(data.n_outputs) if data.task == "Multiclass" else [data.signal_class]
    return np.equal.outer(sample.classes, numbers)
