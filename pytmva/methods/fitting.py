"""From a booking and events to a model, with what the options of every method ask for."""

from dataclasses import replace

import numpy as np

from pytmva._threads import serial_blas
from pytmva.data.sample import TrainingData
from pytmva.errors import OptionError
from pytmva.methods.base import Booking, Fit, quietly, report_idle
from pytmva.methods.boost import boosted
from pytmva.model import Model
from pytmva.options import declarations
from pytmva.transforms.chain import Chain
from pytmva.transforms.fitting import fit_chain, fit_target_chain


def fit_model(booking: Booking, data: TrainingData) -> tuple[Model, Fit]:
    """Return a model with no calibration, and all else that the method found."""
    kind, method, title, options = booking
    if data.task not in method.tasks:
        raise OptionError(f"{kind} does {' and '.join(method.tasks)}, but not {data.task}.")
    data, chain = _reweighted(data, options.ignore_negative_weights), None
    with serial_blas():
        if method.mixes_within != "each":
            in_signal = method.mixes_within == "signal" and data.task == "Classification"
            within = data.class_names[data.signal_class] if in_signal else None
            chain = fit_chain(options.transformations, data, within)
        of_targets = fit_target_chain(options.transformations, data)
        seen = _transformed(_transformed(data, "values", chain), "targets", of_targets)
        fit = boosted(booking, seen) if options.boost_count else method.fit(seen, options)
    if not options.boost_count:
        for_boosting = (each for each in declarations(type(options)) if each.boosting)
        report_idle(d.name for d in for_boosting if getattr(options, d.attribute) is not None)
    model = Model(
        "Boost" if options.boost_count else kind,
        title,
        data.variables,
        fit.predictor,
        spectators=data.spectators,
        targets=data.targets if data.task == "Regression" else (),
        classes=data.class_names,
        transforms=chain,
        target_transforms=of_targets,
        options=fit.options.effective(),
    )
    return model, fit


def fit_quietly(booking: Booking, data: TrainingData) -> Model:
    with quietly():
        return fit_model(booking, data)[0]


def _reweighted(data: TrainingData, drop_negative: bool) -> TrainingData:
    """Scale the weights to a mean of 1 in training, so that no method sees a common factor."""
    training, validation = (
        sample[sample.weights >= 0] if drop_negative and (sample.weights < 0).any() else sample
        for sample in (data.training, data.validation)
    )
    mean = training.weights.mean(dtype=np.float64)
    training, validation = (
        replace(sample, weights=(sample.weights / mean).astype(np.float32)) if mean != 1 else sample
        for sample in (training, validation)
    )
    return replace(data, training=training, validation=validation)


def _transformed(data: TrainingData, field: str, chain: Chain | None) -> TrainingData:
    if not chain:
        return data
    training, validation = (
        replace(sample, **{field: chain.apply(getattr(sample, field))})  # type: ignore[arg-type]
        for sample in (data.training, data.validation)
    )
    return replace(data, training=training, validation=validation)
