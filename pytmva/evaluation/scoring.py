"""The scores that a model is judged by."""

import numpy as np

from pytmva._arrays import Float64s
from pytmva.data.sample import Sample
from pytmva.model import Model
from pytmva.predictors.switch import NOWHERE


def sample_scores(model: Model, sample: Sample) -> Float64s:
    """An event in no category passes no cut, so it ranks lowest."""
    scores = model.predict(sample.values, spectators=sample.spectators)
    if model.switch and model.task == "Classification" and np.isfinite(scores).any():
        low, high = np.nanmin(scores), np.nanmax(scores)
        scores[model.switch.choose_among(sample) == NOWHERE] = low - 0.05 * (high - low or 1)
    return scores
