"""A classifier's figures of merit on the test and training samples, and how they compare."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import kolmogorov

from pytmva._arrays import Array, Bools
from pytmva.evaluation.separation import separations, significance
from pytmva.numerics.roc import RocCurve, largest_differences
from pytmva.numerics.statistics import effective_count

BACKGROUND_EFFICIENCIES = (0.01, 0.1, 0.3)


class Scored(NamedTuple):
    """A sample with finite scores, in which each class's weights have a positive sum."""

    scores: Array
    is_signal: Bools
    weights: Array
    working_points: RocCurve | None = None
    """The curve to report, for a method whose selections are not cuts on its scores."""


@dataclass(frozen=True)
class Performance:
    """How well a classifier does on one sample."""

    roc_area: float
    efficiencies: dict[float, float]
    """The signal efficiency at each of `BACKGROUND_EFFICIENCIES`."""
    separation: float
    significance: float
    roc: RocCurve = field(repr=False)

    @classmethod
    def of(cls, sample: Scored) -> "Performance":
        scores, is_signal, weights, working_points = sample
        roc = working_points or RocCurve.of(scores, is_signal, weights)
        return cls(
            roc.area(),
            {level: roc.signal_efficiency_at(level) for level in BACKGROUND_EFFICIENCIES},
            separations(scores[:, None], is_signal, weights).item(),
            significance(scores, is_signal, weights),
            roc,
        )


class Agreement(NamedTuple):
    """A Kolmogorov-Smirnov test of one class's training scores against its test scores."""

    distance: float
    p_value: float
    """A small value points to overtraining."""

    @classmethod
    def of(cls, distance: float, weights: Array, other_weights: Array) -> "Agreement":
        events = 1 / (1 / effective_count(weights) + 1 / effective_count(other_weights))
        return cls(distance, float(kolmogorov(np.sqrt(events) * distance)))


@dataclass(frozen=True)
class Evaluation:
    test: Performance
    training: Performance
    signal_agreement: Agreement
    background_agreement: Agreement


def evaluate(test: Scored, training: Scored) -> Evaluation:
    on_test, on_training = Performance.of(test), Performance.of(training)
    of_scores = (
        RocCurve.of(*sample[:3]) if sample.working_points else performance.roc
        for sample, performance in [(test, on_test), (training, on_training)]
    )
    signal, background = largest_differences(*of_scores)
    return Evaluation(
        on_test,
        on_training,
        Agreement.of(signal, test.weights[test.is_signal], training.weights[training.is_signal]),
        Agreement.of(
            background, test.weights[~test.is_signal], training.weights[~training.is_signal]
        ),
    )
