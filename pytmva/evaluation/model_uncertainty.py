"""How much a model owes to the luck of its training sample, and what that does to a selection."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pytmva import log
from pytmva._arrays import Array, Bools, Float64s
from pytmva._memory import bytes_in, require_memory
from pytmva.data.sample import Sample
from pytmva.errors import OptionError
from pytmva.evaluation.given import (
    Booked,
    Labelled,
    is_booked,
    numbers,
    on_test_sample,
    require_task,
    whole_number,
)
from pytmva.model import Model

_MOST_MEMBERS = 10_000


@dataclass(frozen=True)
class Bootstrap:
    """A method, trained again on resamples of its training events."""

    method: Booked
    members: tuple[Model, ...] = field(repr=False)

    def predict(self, events: Any, *, spectators: Any = None) -> Float64s:
        """Return the scores of the method's own model."""
        return self.method.trained.model.predict(events, spectators=spectators)

    def predict_members(self, events: Any, *, spectators: Any = None) -> Float64s:
        """Return scores of shape (events, members), or (events, members, outputs)."""
        each = [member.predict(events, spectators=spectators) for member in self.members]
        return np.stack(each, axis=1)

    def predict_spread(self, events: Any, *, spectators: Any = None) -> Float64s:
        """Return the standard deviation of each event's scores among the members."""
        return self.predict_members(events, spectators=spectators).std(axis=1, ddof=1)


def bootstrap(method: Booked, members: int = 20, *, seed: int = 0) -> Bootstrap:
    """Train a booked method `members` more times, with its options, each on a resample."""
    if not is_booked(method):
        raise OptionError(f"bootstrap takes what BookMethod returned, not {type(method).__name__}.")
    count = whole_number(members, "members", 2, _MOST_MEMBERS)
    random = np.random.default_rng(whole_number(seed, "seed", 0, 2**63 - 1))
    trained, models = method.trained, []
    size = count * bytes_in(trained.model.predictor)
    require_memory(size, f"{count:,} models like {trained.model.title}", "Ask for fewer members.")
    with log.progress("Training on resamples", count) as advance:
        for _ in range(count):
            data = trained.dataset.data
            models.append(
                trained.retrain(replace(data, training=_resampled(data.training, random)))
            )
            advance(1)
    return Bootstrap(method, tuple(models))


def _resampled(sample: Sample, random: np.random.Generator) -> Sample:
    """Draw whole entries within each class. Copies share a number, so no hold-out parts them."""
    _, first_rows, entry_of_row = np.unique(sample.entries, return_index=True, return_inverse=True)
    copies = np.zeros(len(first_rows), int)
    for number in np.unique(sample.classes):
        own = np.flatnonzero(sample.classes[first_rows] == number)
        copies += np.bincount(random.choice(own, len(own)), minlength=len(copies))
    return sample[np.repeat(np.arange(len(sample)), copies[entry_of_row])]


class Uncertain(NamedTuple):
    value: float
    statistical: float
    """The error from the size of the sample that the cut is applied to."""
    model: float
    """The standard deviation among the members."""
    members: Float64s

    @property
    def error(self) -> float:
        return math.hypot(self.statistical, self.model)

    def __repr__(self) -> str:
        return f"{self.value:.4g} ± {self.statistical:.2g} (statistical) ± {self.model:.2g} (model)"


class UncertainSelection(NamedTuple):
    """The events with a score of at least `cut`."""

    cut: float
    signal_efficiency: Uncertain
    background_efficiency: Uncertain
    signal: Uncertain
    background: Uncertain
    significance: Uncertain
    """S / sqrt(B), in which much of the model's uncertainty cancels; NaN with no background."""


def cut_uncertainty(
    ensemble: Any,
    cut: float,
    events: Any = None,
    is_signal: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    *,
    yields: tuple[float, float] | None = None,
) -> UncertainSelection:
    """Apply one cut with every member of an ensemble.

    `ensemble` is a bootstrap or a booked BNN, whose test sample is used unless events are given;
    or a BNN's model, with events; or scores of shape (events, members), with only `is_signal`.
    `yields` are of signal and background before the cut, by default the sums of their weights.
    """
    if not math.isfinite(cut):
        raise OptionError(f"The cut must be a finite number, not {cut}.")
    known = _scores(ensemble, events, is_signal, weights)
    totals = [known.weights[members].sum() for members in known.classes]
    totals = totals if yields is None else list(numbers(yields, "the yields", 2))
    if min(totals) <= 0:
        raise OptionError(f"The yields of signal and background must be above 0, not {yields}.")

    efficiencies = [_efficiency(known.values[m] >= cut, known.weights[m]) for m in known.classes]
    (s, s_error), (b, b_error) = counts = [
        (total * values, total * error)
        for total, (values, error) in zip(totals, efficiencies, strict=True)
    ]
    root = np.sqrt(np.where(b > 0, b, np.nan))
    significance = s / root, math.hypot(s_error, s[0] * b_error / (2 * root[0] ** 2)) / root[0]
    figures = (_uncertain(*figure) for figure in (*efficiencies, *counts, significance))
    return UncertainSelection(cut, *figures)


def _scores(ensemble: Any, events: Any, is_signal: Any, weights: Any) -> Labelled:
    """Return the model's own scores in the first column, and then those of its members."""
    method = ensemble.method if isinstance(ensemble, Bootstrap) else ensemble
    source = ensemble.trained.model if is_booked(ensemble) else ensemble
    if not isinstance(source, Bootstrap | Model):
        members = numbers(source, "the members' scores", dimensions=2)
        if members.shape[1] < 2 or events is not None or is_signal is None:
            raise OptionError("Give the scores of two members or more with is_signal=, not events.")
        return Labelled.checked(
            np.column_stack([members.mean(axis=1), members]), is_signal, weights
        )

    model = source.members[0] if isinstance(source, Bootstrap) else source
    require_task(model.task, "Classification", "cut_uncertainty", model.title)

    def scored(given: Any, **more: Any) -> Array:
        both = np.column_stack(
            [source.predict(given, **more), source.predict_members(given, **more)]
        )
        return numbers(both, "the scores", dimensions=2)

    if events is not None and is_signal is not None:
        return Labelled.checked(scored(events), is_signal, weights)
    if is_booked(method) and events is is_signal is weights is None:
        test = method.trained.dataset.test
        more = {"spectators": test.spectators} if model.needed_spectators else {}
        return on_test_sample(method, test.values)._replace(values=scored(test.values, **more))
    raise OptionError(
        "Give a bootstrap or a booked method alone, or both the events and is_signal."
    )


def _efficiency(passed: Bools, weights: Float64s) -> tuple[Float64s, float]:
    shares = weights / weights.sum()
    efficiencies = np.einsum("i,ij->j", shares, passed)
    return efficiencies, math.sqrt(np.square(shares * (passed[:, 0] - efficiencies[0])).sum())


def _uncertain(values: Float64s, error: float) -> Uncertain:
    return Uncertain(float(values[0]), float(error), float(values[1:].std(ddof=1)), values[1:])
