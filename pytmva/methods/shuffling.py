"""A ranking for any predictor: how much it suffers when one variable is shuffled among events."""

from functools import partial

import numpy as np

from pytmva._arrays import Float32s, Float64s
from pytmva._threads import parallel_map, slices
from pytmva.data.sample import TrainingData
from pytmva.methods.base import Ranking
from pytmva.numerics.importance import drawn_events, permutation_importance
from pytmva.predictors.base import Predictor

SHUFFLING = "ROC area lost by shuffling"

_EVENTS = 1000
_EVENTS_PER_TASK = 256


def rank_by_shuffling(predictor: Predictor, data: TrainingData) -> Ranking:
    sample, predict = data.training, partial(scores, predictor)
    is_signal = sample.classes == data.signal_class
    rows, shares = drawn_events(is_signal, sample.weights, _EVENTS, np.random.default_rng(0))
    some = sample.values[rows], is_signal[rows], shares, 2 * len(rows)
    return Ranking(SHUFFLING, lambda: permutation_importance(predict, *some)[:, 0])


def scores(predictor: Predictor, values: Float32s) -> Float64s:
    """Return a predictor's one output."""
    return outputs(predictor, values)[:, 0]


def outputs(predictor: Predictor, values: Float32s) -> Float64s:
    """Return a row for each event, using every thread."""
    out = np.empty((len(values), predictor.n_outputs))
    predictor.packed  # noqa: B018  (built once, before the threads need it)
    parallel_map(
        lambda rows: predictor.score(values[rows], out[rows]), slices(len(values), _EVENTS_PER_TASK)
    )
    return out
