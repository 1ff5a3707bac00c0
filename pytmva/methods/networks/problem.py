"""The events that a network learns from: split, weighted and standardised."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pytmva._arrays import Array, Bools, Float32s, Float64s, Integers
from pytmva._threads import slices
from pytmva.data.sample import Sample, TrainingData
from pytmva.data.splits import held_out
from pytmva.methods.networks.architecture import event_table
from pytmva.numerics.statistics import effective_count
from pytmva.predictors.network import Scaling

_BLOCK = 4096  # events that are converted to float64 at a time
_LEAST_WIDTH = 1e-30  # a narrower variable would need weights beyond float32


@dataclass(frozen=True)
class Events:
    values: Float32s
    is_signal: Bools
    weights: Float64s
    """Their mean is 1."""

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def table(self) -> Float32s:
        return event_table(self.values, self.is_signal, self.weights)

    @cached_property
    def drawing_table(self) -> Float32s:
        """The table for rows from `draw`, which keep only the sign of their weight."""
        even = np.sign(self.weights) * abs(self.weights).mean()
        return event_table(self.values, self.is_signal, even)

    @cached_property
    def effective_count(self) -> float:
        return effective_count(self.weights)

    def draw(self, count: int, random: np.random.Generator) -> Integers:
        """Return rows in random order, each as often as the size of its weight says, to within 1.

        A batch of them varies much less than one with uneven weights. With even weights, drawing
        as many as there are is a plain shuffle.
        """
        drawn = (self._shares * count + random.uniform(0.001, 0.999)).astype(np.int64)
        rows = np.repeat(np.arange(len(self)), np.diff(drawn, prepend=0))
        random.shuffle(rows)
        return rows

    @cached_property
    def _shares(self) -> Float64s:
        sums = abs(self.weights).cumsum()
        return sums / sums[-1]


@dataclass(frozen=True)
class Problem:
    training: Events
    validation: Events | None
    scaling: Scaling
    """What standardised the values."""
    held: Bools | None = None
    """The training events that were taken for validation."""

    @property
    def n_inputs(self) -> int:
        return len(self.scaling.scale)

    @classmethod
    def of(cls, data: TrainingData, hold_out: float, balance: bool, seed: int) -> "Problem":
        """Without a validation sample, hold out this share of training, if the classes allow it."""
        training, validation, taken = data.training, data.validation, None
        if hold_out and not len(validation):
            held = held_out(training, hold_out, seed)
            if all(_has_both_classes(training, rows) for rows in (held, ~held)):
                training, validation, taken = training[~held], training[held], held

        def weights(sample: Sample) -> Float64s:
            exact = sample.weights.astype(np.float64)
            totals = np.bincount(sample.classes, exact)
            if balance and (totals > 0).all():
                exact /= totals[sample.classes]
            return exact / exact.mean()

        mean, scale = _standardisation(training.values, abs(weights(training)))

        def events(sample: Sample) -> Events:
            values = np.empty_like(sample.values)
            for rows in slices(len(values), _BLOCK):
                values[rows] = (sample.values[rows] - mean) * scale
            return Events(values, sample.classes == data.signal_class, weights(sample))

        return cls(
            events(training),
            events(validation) if len(validation) else None,
            Scaling(scale, -mean * scale),
            taken,
        )


def _has_both_classes(sample: Sample, rows: Bools) -> bool:
    return bool((np.bincount(sample.classes[rows], sample.weights[rows], 2) > 0).all())


def _standardisation(values: Float32s, weights: Array) -> tuple[Float64s, Float64s]:
    """Return each column's mean, and the inverse of its width; or 0 for a constant."""
    shares, origin = weights / weights.sum(), values[weights.argmax()].astype(np.float64)
    blocks = slices(len(values), _BLOCK)
    mean = origin + sum(shares[rows] @ (values[rows] - origin) for rows in blocks)
    width = np.sqrt(sum(shares[rows] @ np.square(values[rows] - mean) for rows in blocks))
    return mean, np.divide(1, width, out=np.zeros_like(width), where=width > _LEAST_WIDTH)
