"""The events that a network learns from: split, weighted and standardised."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pytmva._arrays import Array, Bools, Float32s, Float64s, Integers
from pytmva._threads import slices
from pytmva.data.sample import Sample, TrainingData
from pytmva.data.splits import held_out
from pytmva.methods.networks.architecture import event_table
from pytmva.methods.truth import ideal_outputs
from pytmva.numerics.statistics import effective_count
from pytmva.predictors.network import Dense, Network, Output, Scaling, folded

_VALUES_IN_CACHE = 2**15
_LEAST_WIDTH = 1e-30  # a narrower variable would need weights beyond float32


@dataclass(frozen=True)
class Events:
    values: Float32s
    targets: Array
    """What the outputs should be, as `event_table` takes it."""
    weights: Float64s
    """Their mean is 1."""

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def table(self) -> Float32s:
        return event_table(self.values, self.targets, self.weights)

    @cached_property
    def drawing_table(self) -> Float32s:
        """The table for rows from `draw`, which keep only the sign of their weight."""
        even = np.sign(self.weights) * abs(self.weights).mean()
        return event_table(self.values, self.targets, even)

    @cached_property
    def effective_count(self) -> float:
        return effective_count(self.weights)

    def draw(self, count: int, random: np.random.Generator) -> Integers:
        """Return rows in random order, each as often as the size of its weight says, to within 1.

        A batch of them varies much less than one with uneven weights. With even weights, drawing
        as many as there are is a plain shuffle.
        """
        drawn = (self._shares * count + random.uniform(0.001, 0.999)).astype(np.int64)
        rows = np.arange(len(self)).repeat(drawn[1:] - drawn[:-1])
        random.shuffle(rows)
        return rows

    @cached_property
    def _shares(self) -> Float64s:
        sums = np.r_[0, abs(self.weights).cumsum()]
        return sums / sums[-1]


@dataclass(frozen=True)
class Problem:
    training: Events
    validation: Events | None
    scaling: Scaling
    """What standardised the values."""
    held: Bools | None = None
    """The training events that were taken for validation."""
    restoring: Scaling | None = None
    """What turns standardised targets back, if there are any."""

    @property
    def n_inputs(self) -> int:
        return len(self.scaling.scale)

    @classmethod
    def of(
        cls,
        data: TrainingData,
        hold_out: float,
        balance: bool | None,
        seed: int,
        scale_targets: bool = True,
    ) -> "Problem":
        """Without a validation sample, hold out this share of training, if the classes allow it."""
        training, validation, taken = data.training, data.validation, None
        if hold_out and not len(validation):
            held = held_out(training, hold_out, seed)
            if all(_has_every_class(data, rows) for rows in (held, ~held)):
                training, validation, taken = training[~held], training[held], held

        def weights(sample: Sample) -> Float64s:
            exact = sample.weights.astype(np.float64)
            totals = np.bincount(sample.classes, exact)
            if balance and (totals > 0).all():
                exact /= totals[sample.classes]
            return exact / exact.mean()

        sizes, restoring = abs(weights(training)), None
        mean, scale = _standardisation(training.values, sizes)
        if data.task == "Regression" and scale_targets:
            centre, factor = _standardisation(training.targets, sizes)
            restoring = Scaling(1 / np.where(factor > 0, factor, np.inf), centre)

        def events(sample: Sample) -> Events:
            targets = _standardised(sample.targets, centre, factor) if restoring else None
            return Events(
                _standardised(sample.values, mean, scale),
                ideal_outputs(data, sample) if targets is None else targets,
                weights(sample),
            )

        return cls(
            events(training),
            events(validation) if len(validation) else None,
            Scaling(scale, -mean * scale),
            taken,
            restoring,
        )

    def reunited(self, data: TrainingData) -> "Problem":
        """Put the held-out events of a regression back, and keep the standardisation."""
        assert self.held is not None
        assert self.validation is not None
        parts, weights = (self.training, self.validation), data.training.weights.astype(np.float64)
        whole = Events(
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.targets for part in parts]),
            np.concatenate([weights[~self.held], weights[self.held]]) / weights.mean(),
        )
        return replace(self, training=whole, validation=None, held=None)

    def predictor(self, layers: Sequence[Dense], output: Output) -> Network:
        """Return the network of these layers, in the units of the variables and of the targets."""
        *earlier, last = folded([self.scaling, *layers])
        if self.restoring:
            matrix = last.weights * self.restoring.scale[:, None]
            matrix[:, -1] += self.restoring.shift
            last = Dense(matrix.astype(np.float32), last.activation)
        return Network(self.n_inputs, (*earlier, last), output)


def _has_every_class(data: TrainingData, rows: Bools) -> bool:
    sample = data.training
    totals = np.bincount(sample.classes[rows], sample.weights[rows], len(data.class_names))
    return bool(np.all((totals.sum() if data.task == "Regression" else totals) > 0))


def _blocks(values: Float32s) -> list[slice]:
    return slices(len(values), max(1, _VALUES_IN_CACHE // values.shape[1]))


def _standardised(values: Float32s, mean: Float64s, scale: Float64s) -> Float32s:
    result = np.empty_like(values)
    for rows in _blocks(values):
        result[rows] = (values[rows] - mean) * scale
    return result


def _standardisation(values: Float32s, weights: Array) -> tuple[Float64s, Float64s]:
    """Return each column's mean, and the inverse of its width; or 0 for a constant."""
    shares, origin = weights / weights.sum(), values[weights.argmax()].astype(np.float64)
    blocks = _blocks(values)
    mean = origin + sum(shares[rows] @ (values[rows] - origin) for rows in blocks)
    width = np.sqrt(sum(shares[rows] @ np.square(values[rows] - mean) for rows in blocks))
    return mean, np.divide(1, width, out=np.zeros_like(width), where=width > _LEAST_WIDTH)
