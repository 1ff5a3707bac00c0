"""Boosting or bagging any method, which the option Boost_Num asks for."""

import math
from dataclasses import replace

import numpy as np

from pytmva import log
from pytmva._arrays import Array, Bools, Float64s
from pytmva._memory import bytes_in, require_memory
from pytmva.data.sample import Sample, TrainingData
from pytmva.errors import DataError, OptionError
from pytmva.methods.base import Booking, Fit, MethodOptions, Ranking, quietly, report_idle
from pytmva.methods.overshoot import overshoots
from pytmva.model import Model
from pytmva.numerics.roc import RocCurve
from pytmva.parts.part import Blend

_LEAST_ERROR = 1e-6
_PURITY_BINS = 50


def boosted(booking: Booking, data: TrainingData) -> Fit:
    """Train the method again and again, each time on events that are weighted anew."""
    kind, method, title, given = booking
    if kind in ("Cuts", "Category"):
        raise OptionError(f"Boost_Num cannot be given to {kind}.")
    options = _completed(given, data)
    count, beta = options.boost_count or 1, options.boost_beta or 1.0
    random = np.random.default_rng(options.boost_seed)
    rankings, parts, ballots, errors, now = [], [], [], [], data
    is_real, warned = options.boost_kind == "RealAdaBoost", False
    with log.progress("Boosting", count) as done:
        for step in range(count):
            if options.boost_kind == "Bagging":
                now = _bagged(data, options.boost_fraction or 1, random)
            with quietly(step > 0):
                fit = method.fit(now, given)
            size = count * bytes_in(fit.predictor)
            require_memory(size, f"{count:,} members", "Lower Boost_Num.")
            model = Model(kind, f"{title}_B{step:04}", data.variables, fit.predictor)
            ballot = 1.0, 0.0, 1.0
            if data.task == "Classification":
                judge = _Judge(model, now, is_real)
                ballot = 1.0, judge.cut, judge.side
            if options.boost_kind != "Bagging":
                if judge.error >= 0.5 and step:
                    break
                error = min(max(judge.error, _LEAST_ERROR), 0.5 - _LEAST_ERROR)
                ballot = beta * math.log(1 / error - 1), *ballot[1:]
                errors.append(judge.error)
                now, growth = judge.reweighted(ballot[0])
                warned = warned or overshoots("Boost_AdaBoostBeta", beta, not is_real, growth)
            if fit.ranking:  # now, since a ranking that waits holds on to its events
                rankings.append(Ranking(fit.ranking.measure, fit.ranking.scores))
            parts.append(model.as_part())
            ballots.append(ballot)
            done(1)
            if errors and errors[-1] < _LEAST_ERROR:
                break
    if len(parts) < count:
        log.info(f"Boosting ended after {len(parts)} steps, as a further one would add nothing.")

    table = np.array(ballots)
    table[:, 0] /= table[:, 0].sum()
    ranking = None
    if rankings:
        ranking = Ranking(rankings[0].measure, table[:, 0] @ [each.scores for each in rankings])
    history = {"step": np.arange(1.0, len(errors) + 1), "training error": np.array(errors)}
    blend = Blend(len(data.variables), tuple(parts), table, options.boost_vote or "linear")
    return Fit(blend, options, ranking, history if errors else {})


def _completed(options: MethodOptions, data: TrainingData) -> MethodOptions:
    classifies = data.task == "Classification"
    kind = options.boost_kind or ("AdaBoost" if classifies else "Bagging")
    vote = options.boost_vote or ("step" if classifies else "linear")
    if not classifies and (kind, vote) != ("Bagging", "linear"):
        raise OptionError(f"{data.task} takes only Boost_Type=Bagging:Boost_Transform=linear.")
    options = replace(options, boost_kind=kind, boost_vote=vote)
    if kind == "Bagging":
        fraction, seed = options.boost_fraction or 0.6, options.boost_seed or 0
        used = replace(options, boost_fraction=fraction, boost_seed=seed, boost_beta=None)
    else:
        beta = options.boost_beta or 1.0
        used = replace(options, boost_fraction=None, boost_seed=None, boost_beta=beta)
    report_idle(name for name in options.effective() if name not in used.effective())
    return used


def _bagged(data: TrainingData, fraction: float, random: np.random.Generator) -> TrainingData:
    sample = data.training
    entries, entry_of_row = np.unique(sample.entries, return_inverse=True)
    counts = random.poisson(fraction, len(entries))[entry_of_row]
    bag = replace(sample, weights=(sample.weights * counts).astype(np.float32))[counts > 0]
    totals = np.bincount(bag.classes, bag.weights, len(data.class_names))
    if data.task == "Regression":
        totals = totals.sum(keepdims=True)
    if not totals.min() > 0:
        raise DataError(
            f"Bagging drew events of {data.class_names[totals.argmin()]} whose weights add up to "
            f"{totals.min():g}. Raise Boost_BaggedSampleFraction, which is {fraction:g}."
        )
    return replace(data, training=bag)


class _Judge:
    """Turns a member's scores into verdicts, from -1 for background to 1 for signal."""

    def __init__(self, model: Model, data: TrainingData, is_real: bool) -> None:
        self._model, self._data, self._is_real = model, data, is_real
        sample = data.training
        scores, is_signal = model.predict(sample.values), sample.classes == data.signal_class
        self.cut, self.side = _best_cut(scores, is_signal, sample.weights)
        if is_real:
            self._edges = np.unique(np.quantile(scores, np.linspace(0, 1, _PURITY_BINS + 1)[1:-1]))
            bins, size = self._edges.searchsorted(scores), len(self._edges) + 1
            signal, background = (
                np.bincount(bins, sample.weights * members, size).clip(0) + 0.5
                for members in (is_signal, ~is_signal)
            )
            self._balances = (signal - background) / (signal + background)
        self._merits = self._merits_of(sample, scores)
        self.error = float(np.average((1 - self._merits) / 2, weights=sample.weights))

    def reweighted(self, strength: float) -> tuple[TrainingData, float]:
        """Raise the weights of the events that it got wrong, keeping each sample's total.

        Also return the factor by which the training total would have grown.
        """

        def boost(sample: Sample, merits: Float64s) -> tuple[Sample, float]:
            exponents = -strength * (merits if self._is_real else (merits - 1) / 2)
            weights = sample.weights * np.exp(exponents * np.sign(sample.weights))
            growth = float(weights.sum() / sample.weights.sum())
            return replace(sample, weights=(weights / growth).astype(np.float32)), growth

        data, held = self._data, self._data.validation
        if len(held):
            held, _ = boost(held, self._merits_of(held, self._model.predict(held.values)))
        training, growth = boost(data.training, self._merits)
        return replace(data, training=training, validation=held), growth

    def _merits_of(self, sample: Sample, scores: Float64s) -> Float64s:
        """Return how right each verdict is, from -1 to 1."""
        if self._is_real:
            verdicts = self._balances[self._edges.searchsorted(scores)]
        else:
            verdicts = np.where((scores - self.cut) * self.side > 0, 1.0, -1.0)
        return np.where(sample.classes == self._data.signal_class, verdicts, -verdicts)


def _best_cut(scores: Float64s, is_signal: Bools, weights: Array) -> tuple[float, float]:
    """Return the cut that lowers the Gini index most, and on which side of it signal lies.

    If one class prevails on both sides, the cut moves below every score: a vote for that class.
    """
    thresholds, *efficiencies = RocCurve.of(scores, is_signal, weights)
    totals = np.array([[weights[is_signal].sum()], [weights[~is_signal].sum()]], np.float64)
    above = totals * np.array(efficiencies)[:, 1:]
    sides = above.clip(0), (totals - above).clip(0)
    best = np.argmin(sum(side.prod(axis=0) / side.sum(axis=0).clip(1e-300) for side in sides))
    upper, lower = (1.0 if side[0, best] >= side[1, best] else -1.0 for side in sides)
    if upper == lower or best == len(thresholds) - 2:
        return thresholds[-1] - (np.ptp(scores) or 1), upper
    return thresholds[best + 1 : best + 3].mean(), upper
