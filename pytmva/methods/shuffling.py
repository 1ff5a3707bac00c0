"""A ranking for any predictor: how much it suffers when one variable is shuffled among events."""

import numpy as np

from pytmva._arrays import Float32s
from pytmva.data.sample import TrainingData
from pytmva.methods.base import Ranking
from pytmva.numerics.roc import RocCurve
from pytmva.predictors.base import Predictor

_EVENTS_PER_CLASS = 500


def rank_by_shuffling(predictor: Predictor, data: TrainingData) -> Ranking:
    """Draw events in proportion to their weights, so that few of them are enough."""
    sample, random = data.training, np.random.default_rng(0)
    drawn = []
    for members in sample.classes == data.signal_class, sample.classes != data.signal_class:
        sizes = np.cumsum(abs(sample.weights) * members, dtype=np.float64)
        steps = (np.arange(_EVENTS_PER_CLASS) + 0.5) / _EVENTS_PER_CLASS
        drawn.append(sizes.searchsorted(steps * sizes[-1]))
    events = sample[np.concatenate(drawn)]
    is_signal, signs = events.classes == data.signal_class, np.sign(events.weights)
    if min(signs[is_signal].sum(), signs[~is_signal].sum()) <= 0:  # they all but cancel
        signs = abs(signs)

    def area(values: Float32s) -> float:
        scores = np.empty((len(values), 1))
        predictor.score(values, scores)
        return RocCurve.of(scores[:, 0], is_signal, signs).area()

    order, areas = random.permutation(len(events)), []
    for j in range(predictor.n_inputs):
        shuffled = events.values.copy()
        shuffled[:, j] = shuffled[order, j]
        areas.append(area(shuffled))
    return Ranking("ROC area lost by shuffling", area(events.values) - np.array(areas))
