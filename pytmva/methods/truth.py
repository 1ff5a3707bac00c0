"""What a model's outputs should ideally be."""

import numpy as np

from pytmva._arrays import Float64s
from pytmva.data.sample import Sample, TrainingData


def truth_of(data: TrainingData, sample: Sample) -> Float64s:
    """Return, in the shape (events, outputs), the targets, or 1 for an event's class and else 0."""
    if data.task == "Regression":
        return sample.targets.astype(np.float64)
    numbers = np.arange(data.n_outputs) if data.task == "Multiclass" else [data.signal_class]
    return (sample.classes[:, None] == numbers).astype(np.float64)
