"""Training on workers, which are sent the events only once and never send them back."""

import msgspec

from pytmva.methods.base import Booking, Fit
from pytmva.model import Model
from pytmva.predictors.calibration import settled
from pytmva.training import Trainer

Detached = tuple[Model, Fit, float]
"""A `Trained` without its events."""


def train_detached(trainer: Trainer, booking: Booking) -> Detached:
    trained = trainer.train(booking.kind, booking.title, booking.options)
    calibration = settled(trained.model.calibration)  # now, so that its warnings travel too
    model = msgspec.structs.replace(trained.model, calibration=calibration)
    return model, trained.fit, trained.seconds
