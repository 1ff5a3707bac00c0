"""A ranking for any predictor: how much it suffers when one variable is shuffled among events."""

from functools import partial

import numpy as np

from pytmva.data.sample import TrainingData
from pytmva.methods.base import Ranking
from pytmva.methods.scoring import scores
from pytmva.numerics.importance import drawn_events, permutation_importance
from pytmva.predictors.base import Predictor

SHUFFLING = "ROC area lost by shuffling"

_EVENTS = 1000


def rank_by_shuffling(predictor: Predictor, data: TrainingData) -> Ranking:
    sample, predict = data.training, partial(scores, predictor)
    is_signal = sample.classes == data.signal_class
    rows, shares = drawn_events(is_signal, sample.weights, _EVENTS, np.random.default_rng(0))
    some = sample.values[rows], is_signal[rows], shares, 2 * len(rows)
    return Ranking(SHUFFLING, lambda: permutation_importance(predict, *some)[:, 0])
