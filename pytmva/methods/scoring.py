"""A predictor's outputs for events that a method judges it on."""

import numpy as np

from pytmva._arrays import Float32s, Float64s
from pytmva._threads import parallel_map, slices
from pytmva.predictors.base import Predictor

_EVENTS_PER_TASK = 256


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
