"""What Fisher and LD share: all that they know of the classes is their means and covariances."""

from typing import NamedTuple

import numpy as np

from pytmva._arrays import Bools, Float64s
from pytmva.data.sample import TrainingData
from pytmva.numerics.statistics import Moments, class_moments
from pytmva.predictors.linear import Linear


class Classes(NamedTuple):
    signal: Moments
    background: Moments

    @classmethod
    def of(cls, data: TrainingData) -> "Classes":
        sample = data.training
        is_signal = sample.classes == data.signal_class
        return cls(*class_moments(sample.values, is_signal, sample.weights))

    @property
    def signal_share(self) -> float:
        return self.signal.total / (self.signal.total + self.background.total)

    @property
    def share_product(self) -> float:
        return (
            self.signal_share * self.background.total / (self.signal.total + self.background.total)
        )

    @property
    def difference(self) -> Float64s:
        return self.signal.mean - self.background.mean

    @property
    def mean(self) -> Float64s:
        return self.background.mean + self.signal_share * self.difference

    @property
    def between(self) -> Float64s:
        """The covariance of the two class means."""
        return self.share_product * np.outer(self.difference, self.difference)

    def differ_only_in_width(self, events: float) -> Bools:
        narrow, wide = np.sort(np.abs([self.signal.variance, self.background.variance]), axis=0)
        # The margins in 1 / events keep the fluctuations of a small sample out of both tests.
        same_mean = np.square(self.difference) < (narrow + wide) * (0.005 + 9 / events)
        return same_mean & (wide > narrow * (1.5 + 12 / np.sqrt(events)))


def plane(coefficients: Float64s, zero_at: Float64s) -> Linear:
    """Return the linear function with these slopes that is 0 at the point `zero_at`."""
    return Linear(len(coefficients), coefficients[None, :], np.array([-coefficients @ zero_at]))
