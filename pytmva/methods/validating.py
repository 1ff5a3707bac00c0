"""The events that a method fits to, and those on which it judges its choices."""

from typing import NamedTuple

import numpy as np

from pytmva import log
from pytmva._arrays import Bools
from pytmva.data.sample import Sample, TrainingData
from pytmva.data.splits import held_out
from pytmva.errors import DataError


class Division(NamedTuple):
    """Neither sample has events of no weight."""

    training: Sample
    validation: Sample
    held: Bools | None
    """The training events that were taken for validation, if the user set none aside."""

    @classmethod
    def of(cls, data: TrainingData, fraction: float, seed: int) -> "Division":
        training, validation, held = data.training, data.validation, None
        if not len(validation):
            held = training.weights != 0
            held[held.copy()] = held_out(training[held], fraction, seed)
            training, validation = training[~held], training[held]
            log.info(f"{len(validation)} training events are held out for validation.")
        return cls(
            weighty(training, data, "training"), weighty(validation, data, "validation"), held
        )


def weighty(sample: Sample, data: TrainingData, name: str) -> Sample:
    """Return the events that have a weight, if they leave every class with some."""
    totals = np.bincount(sample.classes, sample.weights, len(data.class_names))
    if totals.min() <= 0:
        raise DataError(
            f"The weights of {data.class_names[totals.argmin()]} in the {name} events add up to "
            f"{totals.min():g}, once some are set aside for validation. Give more events."
        )
    return sample if sample.weights.all() else sample[sample.weights != 0]
